package rows

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

// sample is a column with one value, as a server would log them.
type sample struct {
	column    change.Column
	typ       byte
	meta, raw string
}

var (
	idSample        = sample{Describe("id", "bigint", "bigint unsigned", ""), mysql.MYSQL_TYPE_LONGLONG, "", "\x40\xe2\x01\x00\x00\x00\x00\x00"}
	intSample       = sample{Describe("n", "int", "int", ""), mysql.MYSQL_TYPE_LONG, "", "\xfe\xff\xff\xff"}
	varcharSample   = sample{Describe("s", "varchar", "varchar(100)", "utf8mb4"), mysql.MYSQL_TYPE_VARCHAR, "\x90\x01", "\x09\x00some-slug"}
	latin1Sample    = sample{Describe("l", "varchar", "varchar(9)", "latin1"), mysql.MYSQL_TYPE_VARCHAR, "\x09\x00", "\x04caf\xe9"}
	gbkSample       = sample{Describe("g", "varchar", "varchar(9)", "gbk"), mysql.MYSQL_TYPE_VARCHAR, "\x12\x00", "\x02\xc9\xcc"}
	binarySample    = sample{Describe("b", "binary", "binary(3)", ""), mysql.MYSQL_TYPE_STRING, "\xfe\x03", "\x01a"}
	decimalSample   = sample{Describe("d", "decimal", "decimal(10,2)", ""), mysql.MYSQL_TYPE_NEWDECIMAL, "\x0a\x02", "\x80\x00\x00\x09\x63"}
	doubleSample    = sample{Describe("f", "double", "double", ""), mysql.MYSQL_TYPE_DOUBLE, "\x08", "\x00\x00\x00\x00\x00\x00\xf8\x3f"}
	enumSample      = sample{Describe("e", "enum", "enum('a','it''s')", "utf8mb4"), mysql.MYSQL_TYPE_STRING, "\xf7\x01", "\x02"}
	jsonSample      = sample{Describe("j", "json", "json", ""), mysql.MYSQL_TYPE_JSON, "\x04", "\x0d\x00\x00\x00\x00\x01\x00\x0c\x00\x0b\x00\x01\x00\x05\x01\x00a"}
	textSample      = sample{Describe("t", "text", "text", "utf8mb4"), mysql.MYSQL_TYPE_BLOB, "\x02", "\xf0\x00" + strings.Repeat("x", 240)}
	datetimeSample  = sample{Describe("dt", "datetime", "datetime", ""), mysql.MYSQL_TYPE_DATETIME2, "\x00", "\x99\xb2\x86\x41\x46"}
	timestampSample = sample{Describe("ts", "timestamp", "timestamp(3)", ""), mysql.MYSQL_TYPE_TIMESTAMP2, "\x03", "\x00\x01\x51\x80\x04\xce"}

	productTable = []sample{
		idSample, varcharSample, varcharSample, intSample, intSample, decimalSample, enumSample, jsonSample, textSample, datetimeSample, timestampSample,
	}
)

// update makes an event whose rows have the same values before and after.
func update(table []sample, rows int) (logged, []change.Column) {
	var columns []change.Column
	var types, meta []byte
	image := slices.Repeat([]byte{0}, bitmapSize(len(table))) // no NULLs
	for _, s := range table {
		columns, types, meta, image = append(columns, s.column), append(types, s.typ), append(meta, s.meta...), append(image, s.raw...)
	}
	head, count := make([]byte, tableIDSize+flagsSize), mysql.PutLengthEncodedInt(uint64(len(table)))
	all := slices.Repeat([]byte{0xff}, bitmapSize(len(table)))
	return logged{
		tableMap: slices.Concat(head, []byte("\x01d\x00\x01t\x00"), count, types, mysql.PutLengthEncodedString(meta), all),
		kind:     replication.UPDATE_ROWS_EVENTv2,
		body:     slices.Concat(binary.LittleEndian.AppendUint16(head, 2), count, all, all, slices.Repeat(image, 2*rows)),
	}, columns
}

func ignore(*change.Row) {}

func TestTableName(t *testing.T) {
	event, _ := update(productTable, 1)
	database, name, err := TableName(event.tableMap)
	require.NoError(t, err)
	require.Equal(t, "d.t", string(database)+"."+string(name))
	_, _, err = TableName(event.tableMap[:12])
	require.ErrorIs(t, err, ErrBroken)
}

func TestSpelling(t *testing.T) {
	event, columns := update(productTable, 2)
	want := []string{
		"123456", "some-slug", "some-slug", "-2", "-2", "9.99", "it's", `{"a": 1}`, strings.Repeat("x", 240),
		"2024-02-03 04:05:06", "1970-01-02 05:45:00.123",
	}
	row := speltRow{want, want, make([]bool, len(want))}
	require.Equal(t, []speltRow{row, row}, event.walk(t, columns, everything(columns)))
}

func TestFormatsOfMySQL55(t *testing.T) {
	event, columns := update([]sample{
		{Describe("a", "time", "time", ""), mysql.MYSQL_TYPE_TIME, "", "\x25\xd8\xff"},
		{Describe("b", "datetime", "datetime", ""), mysql.MYSQL_TYPE_DATETIME, "", string(binary.LittleEndian.AppendUint64(nil, 20240203040506))},
		{Describe("c", "timestamp", "timestamp", ""), mysql.MYSQL_TYPE_TIMESTAMP, "", "\x80\x51\x01\x00"},
	}, 1)
	require.Equal(t, []string{"-01:02:03", "2024-02-03 04:05:06", "1970-01-02 05:45:00"}, event.walk(t, columns, everything(columns))[0].after)
}

func TestAllChangesCoversColumnsThatAreNotSpelt(t *testing.T) {
	event, columns := update([]sample{idSample, intSample}, 1)
	event.body[len(event.body)-1]--
	row := event.walk(t, columns, change.Needs{Columns: []int{0}, AllChanges: true})[0]
	require.Equal(t, []bool{false, true}, row.changed)
}

func TestLayoutThatDoesNotFitGivesNoValues(t *testing.T) {
	event, _ := update([]sample{idSample, varcharSample, timestampSample}, 1)
	m := event.parseMap(t)
	for _, columns := range [][]change.Column{
		nil,
		{idSample.column, varcharSample.column},
		{varcharSample.column, idSample.column, timestampSample.column},
		{idSample.column, varcharSample.column, Describe("ts", "timestamp", "timestamp(4)", "")},
		{idSample.column, varcharSample.column, timestampSample.column, intSample.column},
	} {
		require.False(t, m.Fits(columns))
		require.NoError(t, NewWalker(m, columns, everything(columns), eastOfGreenwich).Walk(event.kind, event.body, func(row *change.Row) {
			require.Equal(t, make([]change.Value, len(columns)), row.After)
			require.NotContains(t, row.Changed, false)
		}))
	}
}

func TestErrors(t *testing.T) {
	event, columns := update(productTable, 1)
	m := event.parseMap(t)
	walker := NewWalker(m, columns, everything(columns), eastOfGreenwich)
	empty, _ := update(productTable, 0)
	for size := range len(event.body) {
		if size != len(empty.body) {
			require.ErrorIs(t, walker.Walk(event.kind, event.body[:size:size], ignore), ErrBroken, size)
		}
	}
	require.ErrorIs(t, walker.Walk(replication.QUERY_EVENT, event.body, ignore), ErrBroken)

	noZone := errors.New("no zone")
	walker = NewWalker(m, columns, everything(columns), func(int64) (int, error) { return 0, noZone })
	require.Equal(t, noZone, walker.Walk(event.kind, event.body, ignore))
}

func TestWalkDoesNotAllocate(t *testing.T) {
	event, columns := update([]sample{
		idSample, intSample, varcharSample, latin1Sample, gbkSample, binarySample, enumSample, textSample, doubleSample, timestampSample,
	}, 10)
	walker := NewWalker(event.parseMap(t), columns, everything(columns), eastOfGreenwich)
	var err error
	require.Zero(t, testing.AllocsPerRun(10, func() { err = walker.Walk(event.kind, event.body, ignore) }))
	require.NoError(t, err)
}

func BenchmarkWalk(b *testing.B) {
	const rows = 10
	wide := slices.Repeat([]sample{idSample, varcharSample, intSample, decimalSample}, 50)
	for _, c := range []struct {
		name  string
		table []sample
		needs change.Needs
	}{
		{"products", productTable, change.Needs{Columns: []int{0}}},
		{"products/all-changes", productTable, change.Needs{Columns: []int{0}, AllChanges: true}},
		{"products/json", productTable, change.Needs{Columns: []int{7}}},
		{"200-columns", wide, change.Needs{Columns: []int{0, 197}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			event, columns := update(c.table, rows)
			m, err := ParseMap(event.tableMap, false)
			require.NoError(b, err)
			walker := NewWalker(m, columns, c.needs, eastOfGreenwich)
			b.ReportAllocs()
			for b.Loop() {
				err = walker.Walk(event.kind, event.body, ignore)
			}
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}

// The corpus in testdata holds events from real servers.
func FuzzWalk(f *testing.F) {
	event, _ := update(productTable, 1)
	f.Add(event.tableMap, uint8(event.kind), event.body, false)
	f.Fuzz(func(t *testing.T, tableMap []byte, kind uint8, body []byte, mariadb bool) {
		m, err := ParseMap(tableMap, mariadb)
		if err != nil {
			require.ErrorIs(t, err, ErrBroken)
			return
		}
		charsetOf := func(id uint64) string { return []string{"utf8mb4", "latin1", "sjis", "utf16"}[id%4] }
		m.Columns(charsetOf)
		columns := make([]change.Column, len(m.fields))
		for i := range m.fields {
			columns[i] = m.fields[i].column(charsetOf)
			columns[i].Name = m.fields[i].name
		}
		for _, needs := range []change.Needs{everything(columns), {Columns: []int{len(columns) / 2}}} {
			if err := NewWalker(m, columns, needs, eastOfGreenwich).Walk(replication.EventType(kind), body, ignore); err != nil {
				require.ErrorIs(t, err, ErrBroken)
			}
		}
	})
}
