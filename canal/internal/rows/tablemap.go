// Package rows steps over the row images of a binlog and spells their values
// as SELECT does. Event bodies exclude the common header and the checksum.
package rows

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// ErrBroken is wrapped by every error about the bytes of an event.
var ErrBroken = errors.New("broken binlog event")

const (
	tableIDSize = 6
	flagsSize   = 2

	binaryCollation = 63

	// MariaDB's column types that go-mysql does not know.
	typeCompressedBlob    = 140
	typeCompressedVarchar = 141
)

// Map is a table map: how the columns of a table lie in the rows that follow it.
type Map struct {
	fields  []field
	mariadb bool
	// Servers log these only in some versions and settings.
	hasNames, hasSigns bool
}

// TableName reads the names in a table map. They alias body.
func TableName(body []byte) (database, name []byte, err error) {
	c := cursor{rest: body}
	database, name = c.tableName()
	if c.short {
		return nil, nil, fmt.Errorf("%w: a table map ends within its names", ErrBroken)
	}
	return database, name, nil
}

// ParseMap reads a table map. It keeps no reference to body.
func ParseMap(body []byte, mariadb bool) (*Map, error) {
	body = bytes.Clone(body)
	c := cursor{rest: body}
	c.tableName()
	types := c.take(c.packedInt())
	if c.short || len(types) == 0 {
		return nil, fmt.Errorf("%w: a table map has no columns", ErrBroken)
	}
	m := &Map{fields: make([]field, len(types)), mariadb: mariadb}
	for i, t := range types {
		switch t {
		case typeCompressedBlob:
			types[i], m.fields[i].compressed = mysql.MYSQL_TYPE_BLOB, true
		case typeCompressedVarchar:
			types[i], m.fields[i].compressed = mysql.MYSQL_TYPE_VARCHAR, true
		}
	}

	// An event that no parser made expects no table id.
	var event replication.TableMapEvent
	if err := event.Decode(body[tableIDSize:]); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	for i := range m.fields {
		f := &m.fields[i]
		f.nullable = bit(event.NullBitmap, i)
		if !f.measure(types[i], event.ColumnMeta[i]) {
			return nil, fmt.Errorf("%w: column %d of a table map has the unknown type %d (%d)",
				ErrBroken, i+1, types[i], event.ColumnMeta[i])
		}
	}
	m.readNames(event.ColumnName)
	m.readSigns(event.SignednessBitmap)
	readCollations(m.where(m.hasCollation), event.DefaultCharset, event.ColumnCharset)
	readCollations(m.where((*field).hasLabels), event.EnumSetDefaultCharset, event.EnumSetColumnCharset)
	readLabels(m.where(ofType(mysql.MYSQL_TYPE_ENUM)), event.EnumStrValue)
	readLabels(m.where(ofType(mysql.MYSQL_TYPE_SET)), event.SetStrValue)
	return m, nil
}

// mayBeFromMySQL5 reports whether the map lacks the metadata that MySQL 8 gives every number and text.
func (m *Map) mayBeFromMySQL5() bool {
	return len(m.where(func(f *field) bool { return f.isNumber() && m.hasSigns || f.collation != 0 })) == 0
}

// where selects fields. Each list of optional metadata covers only the columns of some types.
func (m *Map) where(wanted func(*field) bool) []*field {
	var fields []*field
	for i := range m.fields {
		if wanted(&m.fields[i]) {
			fields = append(fields, &m.fields[i])
		}
	}
	return fields
}

func ofType(t byte) func(*field) bool {
	return func(f *field) bool { return f.typ == t }
}

func (m *Map) hasCollation(f *field) bool {
	switch f.typ {
	case mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_VECTOR:
		return true
	case mysql.MYSQL_TYPE_GEOMETRY:
		return m.mariadb
	}
	return false
}

func (m *Map) readNames(names [][]byte) {
	if m.hasNames = len(names) == len(m.fields); m.hasNames {
		for i, name := range names {
			m.fields[i].name = string(name)
		}
	}
}

func (m *Map) readSigns(unsigned []byte) {
	numbers := m.where(func(f *field) bool { return f.isNumber() || f.typ == mysql.MYSQL_TYPE_YEAR })
	if m.hasSigns = len(unsigned) == bitmapSize(len(numbers)); m.hasSigns {
		for i, f := range numbers {
			f.unsigned = unsigned[i/8]&(0x80>>(i%8)) != 0
		}
	}
}

// readCollations takes either of a map's two forms: the usual collation
// followed by pairs of a position and its exception, or one for each field.
func readCollations(fields []*field, usual, each []uint64) {
	if len(usual) > 0 {
		for _, f := range fields {
			f.collation = usual[0]
		}
		for pairs := usual[1:]; len(pairs) >= 2 && pairs[0] < uint64(len(fields)); pairs = pairs[2:] {
			fields[pairs[0]].collation = pairs[1]
		}
	} else if len(each) == len(fields) {
		for i, f := range fields {
			f.collation = each[i]
		}
	}
}

func readLabels(fields []*field, labels [][][]byte) {
	if len(labels) == len(fields) {
		for i, f := range fields {
			f.labels = labels[i]
		}
	}
}
