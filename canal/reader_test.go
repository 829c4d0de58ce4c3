package canal

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

// These tests feed the reader events that a real server is not easily brought to send.

const someUUID = "01010101-0101-0101-0101-010101010101"

// recorder watches no table, and notes what it is told.
type recorder struct {
	causes []Cause
	last   Progress
}

func (*recorder) Watches(change.Table) bool        { return false }
func (*recorder) WatchesDatabase(string) bool      { return false }
func (*recorder) Tables() ([]change.Table, bool)   { return nil, false }
func (*recorder) XA(XAStep, string, change.Schema) {}
func (*recorder) Full() bool                       { return false }
func (r *recorder) Widen(w Widening)               { r.causes = append(r.causes, w.Cause) }
func (r *recorder) Flush(p Progress) error         { r.last = p; return nil }
func (*recorder) Bind(change.Table, []change.Column, change.Schema) (change.Needs, func(*change.Row)) {
	return change.Needs{}, nil
}

func rawEvent(kind replication.EventType, end uint32, flags uint16, body []byte, checksum bool) []byte {
	size := headerSize + len(body)
	if checksum {
		size += checksumSize
	}
	le := binary.LittleEndian
	raw := le.AppendUint32(append(le.AppendUint32(nil, 1), byte(kind)), 1)
	raw = append(le.AppendUint16(le.AppendUint32(le.AppendUint32(raw, uint32(size)), end), flags), body...)
	if checksum {
		raw = le.AppendUint32(raw, crc32.ChecksumIEEE(raw))
	}
	return raw
}

// sent is an event as it crosses the wire.
func sent(kind replication.EventType, end uint32, flags uint16, body []byte) (wire []byte) {
	message := append([]byte{mysql.OK_HEADER}, rawEvent(kind, end, flags, body, true)...)
	for more := true; more; {
		n := min(len(message), mysql.MaxPayloadLen)
		wire = append(binary.LittleEndian.AppendUint32(wire, uint32(n)), message[:n]...)
		message, more = message[n:], n == mysql.MaxPayloadLen
	}
	return wire
}

func gtidEvent(number uint64, end uint32) []byte {
	return sent(replication.GTID_EVENT, end, 0, binary.LittleEndian.AppendUint64(bytes.Repeat([]byte{1}, gtidNumberAt), number))
}

func commitEvent(end uint32) []byte { return sent(replication.XID_EVENT, end, 0, make([]byte, 8)) }

func payloadEvent(tb testing.TB, end uint32, filler []byte) []byte {
	tb.Helper()
	encoder, err := zstd.NewWriter(nil)
	require.NoError(tb, err)
	events := slices.Concat(rawEvent(replication.ROWS_QUERY_EVENT, 0, 0, filler, false), rawEvent(replication.XID_EVENT, 0, 0, nil, false))
	return sent(replication.TRANSACTION_PAYLOAD_EVENT, end, 0, encoder.EncodeAll(events, []byte{2, 1, 0, 0}))
}

// play reads a dump that starts at offset 100, with no server to ask.
func play(tb testing.TB, wire ...[]byte) (*recorder, error) {
	tb.Helper()
	source, err := Open(Options{})
	require.NoError(tb, err)
	require.NoError(tb, source.Close())
	start, err := PositionOf(change.Bookmark{File: "binlog.999999", Offset: 100, GTID: new("")})
	require.NoError(tb, err)

	h := &recorder{}
	from := State{start, &change.Layouts{}}
	h.last.Done = from
	r := newReader(context.Background(), source, &Server{head: head{Position: start}}, from, h, h)
	r.tables.charsets.names = map[uint64]string{}
	in := bufio.NewReaderSize(bytes.NewReader(slices.Concat(wire...)), 4096)
	return h, r.consume(context.Background(), &eventReader{in: in, checksums: true})
}

func requireDone(t *testing.T, h *recorder, place, gtid string) {
	t.Helper()
	require.Equal(t, place, h.last.Done.Position.String())
	require.Equal(t, gtid, *h.last.Done.Position.Bookmark().GTID)
}

func TestUnfinishedTransactionIsNotDone(t *testing.T) {
	h, err := play(t, gtidEvent(1, 200), commitEvent(300), gtidEvent(2, 400))
	require.ErrorIs(t, err, io.EOF)
	requireDone(t, h, "binlog.999999:300", someUUID+":1")
}

func TestOffsetsPast4GiB(t *testing.T) {
	huge := [][]byte{gtidEvent(1, 200), sent(replication.ROWS_QUERY_EVENT, math.MaxUint32-5, 0, nil), commitEvent(500)}
	h, _ := play(t, huge...)
	requireDone(t, h, "binlog.999999:100", "") // no dump could start at its end, nor may one start at 500

	rotate := sent(replication.ROTATE_EVENT, 550, 0, append(binary.LittleEndian.AppendUint64(nil, 4), "binlog.1000000"...))
	h, _ = play(t, append(huge, rotate)...)
	requireDone(t, h, "binlog.1000000:4", someUUID+":1")
	require.True(t, h.last.Done.Position.place.reached(place{"binlog.999999", 1 << 33}))
}

func TestStrangeEvents(t *testing.T) {
	const unheardOf = replication.EventType(100)
	tests := map[string]struct {
		event []byte
		want  []Cause
	}{
		"incident":          {sent(replication.INCIDENT_EVENT, 200, 0, []byte{1, 0}), []Cause{CauseEvent}},
		"unknown":           {sent(unheardOf, 200, 0, nil), []Cause{CauseEvent}},
		"unknown ignorable": {sent(unheardOf, 200, flagIgnorable, nil), nil},
		"rows with no map":  {sent(replication.WRITE_ROWS_EVENTv2, 200, 0, make([]byte, 20)), []Cause{CauseLayout}},
	}
	for name, test := range tests {
		h, _ := play(t, test.event)
		require.Equal(t, test.want, h.causes, name)
		requireDone(t, h, "binlog.999999:200", "")
	}
}

func TestEventsThatSpanPackets(t *testing.T) {
	const fills = mysql.MaxPayloadLen - 1 - headerSize - checksumSize
	for _, size := range []int{fills - 1, fills, fills + 1} {
		h, _ := play(t, gtidEvent(1, 200), sent(replication.ROWS_QUERY_EVENT, 300, 0, make([]byte, size)), commitEvent(400))
		requireDone(t, h, "binlog.999999:400", someUUID+":1")
	}
}

func TestDamageLosesNothing(t *testing.T) {
	noise := make([]byte, 6000) // which does not compress, so that the payload is streamed
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, last := range [][]byte{commitEvent(500), payloadEvent(t, 500, nil), payloadEvent(t, 500, noise)} {
		before := [][]byte{gtidEvent(1, 200), commitEvent(300), gtidEvent(2, 400)}
		h, _ := play(t, append(before, last)...)
		requireDone(t, h, "binlog.999999:500", someUUID+":1-2")

		for i := packetHeaderSize; i < len(last); i += 1 + len(last)/100 {
			flipped := slices.Clone(last)
			flipped[i] ^= 0x10
			h, err := play(t, append(before, flipped)...)
			require.ErrorIs(t, err, errBrokenEvent, "byte %d", i)
			// Events that arrive together are verified together.
			require.Contains(t, []string{"binlog.999999:100", "binlog.999999:300"}, h.last.Done.Position.String())

			h, _ = play(t, append(before, last[:i])...)
			requireDone(t, h, "binlog.999999:300", someUUID+":1")
		}
	}
}

func TestCutLinkIsNoDamage(t *testing.T) {
	noise := make([]byte, 6000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, err := play(t, gtidEvent(1, 200), payloadEvent(t, 500, noise)[:5000])
	require.Error(t, err)
	require.NotErrorIs(t, err, errBrokenEvent) // three of those would be taken for a damaged file
}

func FuzzReader(f *testing.F) {
	for kind := range 45 {
		f.Add(byte(kind), make([]byte, 30))
	}
	f.Add(byte(replication.MARIADB_GTID_EVENT), make([]byte, 19))
	f.Add(byte(replication.QUERY_EVENT), append(make([]byte, 14), "XA COMMIT X'78',X'',1"...))
	f.Add(byte(replication.TRANSACTION_PAYLOAD_EVENT), payloadEvent(f, 0, nil)[packetHeaderSize+1+headerSize:])
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		h, err := play(t, gtidEvent(1, 200), sent(replication.EventType(kind), 300, 0, body))
		if errors.Is(err, errBrokenEvent) {
			requireDone(t, h, "binlog.999999:100", "")
		}
		_, err = play(t, body)
		require.Error(t, err)
	})
}
