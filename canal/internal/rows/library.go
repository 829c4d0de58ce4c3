package rows

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// libraryDecoder has go-mysql decode values of f, as the only column of a made-up row.
func libraryDecoder(f *field) func(raw []byte) (string, error) {
	return decoderOn(&replication.RowsEvent{}, f)
}

func decoderOn(event *replication.RowsEvent, f *field) func(raw []byte) (string, error) {
	event.ColumnCount, event.ColumnBitmap1 = 1, []byte{1}
	event.Table = &replication.TableMapEvent{ColumnCount: 1, ColumnType: []byte{f.typ}, ColumnMeta: []uint16{f.meta}}
	const notNull = 0
	var row []byte
	return func(raw []byte) (string, error) {
		row = binary.LittleEndian.AppendUint32(append(row[:0], notNull), uint32(len(raw)))
		row = append(row[:1+f.prefix], raw...)
		if err := event.DecodeData(0, row); err != nil {
			return "", errUncertain
		}
		text, isText := event.Rows[0][0].(string)
		if !isText {
			return "", errUncertain
		}
		return text, nil
	}
}

// jsonTextEvent returns an event that keeps the order of a JSON object's keys
// and the form of its numbers. Only a parser can turn that on, so one is shown
// the least that makes it hand out an event.
func jsonTextEvent() (*replication.RowsEvent, error) {
	parser := replication.NewBinlogParser()
	parser.SetRenderJSONAsMySQLText(true)
	parser.SetRowsEventDecodeFunc(func(*replication.RowsEvent, []byte) error { return nil })
	parse := func(t replication.EventType, body []byte) (*replication.BinlogEvent, error) {
		header := make([]byte, replication.EventHeaderSize)
		header[4] = byte(t)
		binary.LittleEndian.PutUint32(header[9:], uint32(len(header)+len(body)))
		return parser.Parse(slices.Concat(header, body))
	}
	const headerSizeAt = 56
	format := make([]byte, 2*headerSizeAt)
	format[headerSizeAt] = replication.EventHeaderSize
	if _, err := parse(replication.FORMAT_DESCRIPTION_EVENT, format); err != nil {
		return nil, fmt.Errorf("prepare go-mysql to decode JSON: %w", err)
	}
	parsed, err := parse(replication.WRITE_ROWS_EVENTv1, []byte{0})
	if err != nil {
		return nil, fmt.Errorf("prepare go-mysql to decode JSON: %w", err)
	}
	event, _ := parsed.Event.(*replication.RowsEvent)
	return event, nil
}
