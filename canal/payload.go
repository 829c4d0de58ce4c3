package canal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// inflater reads the events of a compressed transaction one at a time, so that
// its size does not matter.
type inflater struct {
	whole      bytes.Reader
	compressed *bufio.Reader
	decoder    *zstd.Decoder
	event      event
	buffer     []byte
}

func (f *inflater) each(payload *event, handle func(*event) error) (err error) {
	if f.decoder == nil {
		f.compressed = bufio.NewReader(nil)
		// With no concurrency the decoder starts no goroutine, and needs no Close.
		if f.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	if payload.rest != nil {
		f.compressed.Reset(payload.rest)
	} else {
		f.whole.Reset(payload.body)
		f.compressed.Reset(&f.whole)
	}
	events, err := f.open()
	for err == nil {
		if err = f.read(events); errors.Is(err, io.EOF) {
			// Reading to the end verifies the checksum.
			_, err = io.Copy(io.Discard, f.compressed)
			return err
		} else if err == nil {
			if err := handle(&f.event); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, errLinkFailed) {
		return err
	}
	return fmt.Errorf("%w: in a compressed transaction: %w", errBrokenEvent, err)
}

// open steps over the fields that come before the events. Each is a type, a
// length and a value, and types and lengths fit in a byte.
func (f *inflater) open() (io.Reader, error) {
	compressed := true
	for {
		field, err := f.compressed.Peek(3)
		if err != nil {
			return nil, err
		}
		if field[0] == replication.OTW_PAYLOAD_HEADER_END_MARK {
			_, _ = f.compressed.Discard(1) // it is buffered
			break
		}
		if field[0] == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compressed = field[2] == replication.ZSTD
		}
		if _, err := f.compressed.Discard(2 + int(field[1])); err != nil {
			return nil, err
		}
	}
	if !compressed {
		return f.compressed, nil
	}
	return f.decoder, f.decoder.Reset(f.compressed)
}

func (f *inflater) read(events io.Reader) error {
	const usual = 64 << 10
	if cap(f.buffer) < usual || cap(f.buffer) > 128*usual {
		f.buffer = make([]byte, usual)
	}
	f.event.header = f.buffer[:headerSize]
	if _, err := io.ReadFull(events, f.event.header); err != nil {
		return err
	}
	size := f.event.size()
	if size < headerSize || size > maxEventSize {
		return fmt.Errorf("an event claims %d bytes", size)
	}
	if size > cap(f.buffer) {
		f.buffer = make([]byte, size)
	}
	f.event.body = f.buffer[headerSize:size]
	_, err := io.ReadFull(events, f.event.body)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
