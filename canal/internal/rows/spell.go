package rows

import (
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/canal/internal/charset"
	"unstale/internal/change"
)

// speller appends to dst the text of a value, given its bytes without their length prefix.
type speller func(dst, raw []byte) ([]byte, error)

// errUncertain makes a value Unknown.
var errUncertain = errors.New("the value cannot be spelt with certainty")

// spelling is how one column's values become text.
type spelling struct {
	verbatim func(raw []byte) bool // if set, tells the values that are their own text
	spell    speller
}

func (m *Map) spellingOf(f *field, column change.Column, zone Zone) spelling {
	if column.Type == "" {
		return spelling{spell: spellNothing}
	}
	if f.prefix == 0 {
		return spelling{spell: fixedSpeller(f, column, zone)}
	}
	s := m.sizedSpelling(f, column)
	if f.compressed {
		return spelling{spell: inflating(s.spell)}
	}
	return s
}

func fixedSpeller(f *field, column change.Column, zone Zone) speller {
	switch column.Type {
	case "decimal":
		return decimalSpeller(f, column.Zerofill)
	case "float", "double":
		return floatSpeller(column)
	case "bit":
		return spellBits
	case "enum":
		return enumSpeller(column.Labels)
	case "set":
		return setSpeller(column.Labels)
	case "year":
		return spellYear
	case "date":
		return spellDate
	case "time", "datetime":
		return clockSpeller(f, scaleOf(column))
	case "timestamp":
		return timestampSpeller(f, scaleOf(column), zone)
	}
	if column.Unsigned {
		return spellUnsigned
	}
	return spellSigned
}

func (m *Map) sizedSpelling(f *field, column change.Column) spelling {
	switch {
	case f.typ == mysql.MYSQL_TYPE_JSON:
		return spelling{spell: jsonSpeller(m.mayBeFromMySQL5())}
	case addressSizes[column.Type] > 0:
		return spelling{spell: addressSpeller(column.Type)}
	case column.Type == "binary":
		// The binlog leaves out trailing zeros.
		return spelling{spell: func(dst, raw []byte) ([]byte, error) {
			return append(append(dst, raw...), make([]byte, max(0, f.capacity-len(raw)))...), nil
		}}
	case column.Type != f.dataType(false), f.typ == mysql.MYSQL_TYPE_GEOMETRY, f.typ == mysql.MYSQL_TYPE_VECTOR,
		charset.IsUTF8(column.Charset):
		return spelling{
			verbatim: func([]byte) bool { return true },
			spell:    func(dst, raw []byte) ([]byte, error) { return append(dst, raw...), nil },
		}
	}
	decoder := charset.NewDecoder(column.Charset)
	return spelling{verbatim: decoder.Verbatim, spell: func(dst, raw []byte) ([]byte, error) {
		dst, certain := decoder.Append(dst, raw)
		if !certain {
			return dst, errUncertain
		}
		return dst, nil
	}}
}

func spellNothing(dst, _ []byte) ([]byte, error) { return dst, errUncertain }
