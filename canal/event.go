package canal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

const (
	packetHeaderSize = 4
	headerSize       = replication.EventHeaderSize
	checksumSize     = replication.BinlogChecksumLength
	firstOffset      = 4       // of the first event in a file
	maxEventSize     = 1 << 30 // the server's own limit
	flagIgnorable    = 0x80
)

var (
	errChecksum   = fmt.Errorf("%w: its checksum is wrong", errBrokenEvent)
	errLinkFailed = errors.New("the connection failed within an event")
)

// event is one binlog event. It is valid until the next is read.
type event struct {
	header []byte
	body   []byte
	// rest replaces body for a compressed transaction too large to hold. Its
	// checksum is verified when it is read to its end.
	rest io.Reader
}

func (e *event) timestamp() uint32           { return binary.LittleEndian.Uint32(e.header) }
func (e *event) kind() replication.EventType { return replication.EventType(e.header[4]) }
func (e *event) serverID() uint32            { return binary.LittleEndian.Uint32(e.header[5:]) }
func (e *event) size() int                   { return int(binary.LittleEndian.Uint32(e.header[9:])) }
func (e *event) end() uint32                 { return binary.LittleEndian.Uint32(e.header[13:]) }
func (e *event) flags() uint16               { return binary.LittleEndian.Uint16(e.header[17:]) }

// eventReader cuts a dump into events and verifies them.
type eventReader struct {
	in        *bufio.Reader
	checksums bool   // as the last format description says
	verified  []byte // events not yet returned, each after its gap
	event     event
	large     bytes.Buffer
}

// drained reports whether the next read may have to wait for the server.
func (r *eventReader) drained() bool { return len(r.verified)+r.in.Buffered() == 0 }

func (r *eventReader) next() (*event, error) {
	if len(r.verified) == 0 {
		header, err := r.in.Peek(packetHeaderSize)
		if err != nil {
			return nil, err
		}
		size := packetHeaderSize + packetSize(header)
		if size > r.in.Size() {
			return r.nextLarge()
		}
		packet, err := r.in.Peek(size)
		if err != nil {
			return nil, err
		}
		if err := r.verifyBuffered(); err != nil {
			return nil, err
		}
		if len(r.verified) == 0 {
			_, _ = r.in.Discard(size) // it is all buffered
			return r.parse(packet[packetHeaderSize:])
		}
	}
	e := &r.event
	e.header, e.rest = r.verified[gapSize:gapSize+headerSize], nil
	end := gapSize + e.size()
	e.body, r.verified = r.verified[gapSize+headerSize:end-checksumSize], r.verified[end:]
	return e, nil
}

// Events are small, and a CRC is several times faster over one long stretch.
// The CRC of an event together with its own checksum is always residue. With
// restart written over the gap after it, the CRC is back at its starting value
// where the next event begins. So a run of whole events also gives residue.
const (
	gapSize = packetHeaderSize + 1
	residue = 0x2144df1c
	restart = "\x00\x80\xfd\xfb\xab"
)

// verifyBuffered verifies the ordinary events in the buffer, and leaves any other packet to parse.
func (r *eventReader) verifyBuffered() error {
	buffered, _ := r.in.Peek(r.in.Buffered()) // it is all there
	rest := buffered
	for r.checksums && len(rest) >= gapSize+headerSize {
		size, e := packetHeaderSize+packetSize(rest), event{header: rest[gapSize:]}
		if size > len(rest) || rest[packetHeaderSize] != mysql.OK_HEADER || e.size() != size-gapSize ||
			e.size() < headerSize+checksumSize || e.kind() == replication.FORMAT_DESCRIPTION_EVENT {
			break
		}
		copy(rest, restart)
		rest = rest[size:]
	}
	events := buffered[:len(buffered)-len(rest)]
	if len(events) > 0 && crc32.ChecksumIEEE(events[gapSize:]) != residue {
		return errChecksum
	}
	r.verified = events
	_, _ = r.in.Discard(len(events)) // they stay in place until the next read
	return nil
}

func packetSize(header []byte) int {
	return int(binary.LittleEndian.Uint32(header)) & mysql.MaxPayloadLen
}

func (r *eventReader) parse(packet []byte) (*event, error) {
	if len(packet) <= headerSize || packet[0] != mysql.OK_HEADER {
		return nil, packetError(packet)
	}
	raw := packet[1:]
	e := &r.event
	e.header, e.body, e.rest = raw[:headerSize], raw[headerSize:], nil
	if e.size() != len(raw) {
		return nil, fmt.Errorf("%w: it has %d bytes and claims %d", errBrokenEvent, len(raw), e.size())
	}
	if e.kind() == replication.FORMAT_DESCRIPTION_EVENT && len(e.body) > checksumSize {
		r.checksums = raw[len(raw)-checksumSize-1] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	}
	if r.checksums {
		end := len(raw) - checksumSize
		if end < headerSize || crc32.ChecksumIEEE(raw[:end]) != binary.LittleEndian.Uint32(raw[end:]) {
			return nil, errChecksum
		}
		e.body = raw[headerSize:end]
	}
	return e, nil
}

func packetError(packet []byte) error {
	const messageAt = 9 // after the marker, the number and the SQL state
	switch {
	case len(packet) >= messageAt && packet[0] == mysql.ERR_HEADER:
		return &mysql.MyError{Code: binary.LittleEndian.Uint16(packet[1:]), Message: string(packet[messageAt:])}
	case len(packet) > 0 && packet[0] == mysql.EOF_HEADER:
		return errors.New("the server ended the stream")
	}
	return fmt.Errorf("%w: the packet holds no event", errBrokenEvent)
}

func (r *eventReader) nextLarge() (*event, error) {
	packet := &packetReader{in: r.in, continues: true}
	resetBuffer(&r.large)
	if _, err := io.CopyN(&r.large, packet, 1+headerSize); err != nil {
		return nil, err
	}
	r.event = event{header: r.large.Bytes()[1:]}
	if r.large.Bytes()[0] == mysql.OK_HEADER && r.event.kind() == replication.TRANSACTION_PAYLOAD_EVENT {
		r.event.rest = packet
		if r.checksums {
			body := io.LimitReader(packet, int64(r.event.size()-headerSize-checksumSize))
			r.event.rest = &verifyingReader{body: body, packet: packet, sum: crc32.ChecksumIEEE(r.event.header)}
		}
		return &r.event, nil
	}
	r.large.Grow(min(r.event.size(), maxEventSize) + bytes.MinRead)
	if _, err := r.large.ReadFrom(packet); err != nil {
		return nil, err
	}
	return r.parse(r.large.Bytes())
}

// resetBuffer empties b, and gives back the memory of a rare, huge event.
func resetBuffer(b *bytes.Buffer) {
	const keep = 8 << 20
	if b.Reset(); b.Cap() > keep {
		*b = bytes.Buffer{}
	}
}

// packetReader reads one message, which from 16 MiB on spans several packets.
type packetReader struct {
	in        *bufio.Reader
	left      int
	continues bool
}

func (r *packetReader) Read(p []byte) (n int, err error) {
	for r.left == 0 {
		if !r.continues {
			return 0, io.EOF
		}
		var header [packetHeaderSize]byte
		if _, err := io.ReadFull(r.in, header[:]); err != nil {
			return 0, cutShort(err)
		}
		r.left = packetSize(header[:])
		r.continues = r.left == mysql.MaxPayloadLen
	}
	n, err = r.in.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, cutShort(err)
}

// cutShort keeps the end of the connection from passing for the end of a message, or for damage.
func cutShort(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %v", errLinkFailed, err) //nolint:errorlint // io.EOF must not show through
}

// verifyingReader reads an event's body, and ends with an error if the checksum after it is wrong.
type verifyingReader struct {
	body, packet io.Reader
	sum          uint32
	verified     bool
}

func (r *verifyingReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.sum = crc32.Update(r.sum, crc32.IEEETable, p[:n])
	if !errors.Is(err, io.EOF) || r.verified {
		return n, err
	}
	trailer, err := io.ReadAll(r.packet)
	if err != nil {
		return n, err
	}
	if len(trailer) != checksumSize || binary.LittleEndian.Uint32(trailer) != r.sum {
		return n, errChecksum
	}
	r.verified = true
	return n, io.EOF
}
