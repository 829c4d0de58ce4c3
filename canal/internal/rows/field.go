package rows

import "github.com/go-mysql-org/go-mysql/mysql"

// field is a column as a table map describes it.
type field struct {
	typ  byte // ENUM and SET are told from CHAR
	meta uint16

	// A value either has a fixed width, or follows a prefix that gives its length.
	width, prefix int
	capacity      int // of a CHAR or BINARY, in bytes

	nullable   bool
	compressed bool

	// Optional metadata.
	name      string
	unsigned  bool
	collation uint64
	labels    [][]byte // in the column's character set
}

const (
	maxFractionDigits = 6
	maxDecimalDigits  = 65
)

var fixedWidths = map[byte]int{
	mysql.MYSQL_TYPE_TINY:       1,
	mysql.MYSQL_TYPE_SHORT:      2,
	mysql.MYSQL_TYPE_INT24:      3,
	mysql.MYSQL_TYPE_LONG:       4,
	mysql.MYSQL_TYPE_LONGLONG:   8,
	mysql.MYSQL_TYPE_FLOAT:      4,
	mysql.MYSQL_TYPE_DOUBLE:     8,
	mysql.MYSQL_TYPE_YEAR:       1,
	mysql.MYSQL_TYPE_DATE:       3,
	mysql.MYSQL_TYPE_TIME:       3,
	mysql.MYSQL_TYPE_TIMESTAMP:  4,
	mysql.MYSQL_TYPE_DATETIME:   8,
	mysql.MYSQL_TYPE_TIME2:      3,
	mysql.MYSQL_TYPE_TIMESTAMP2: 4,
	mysql.MYSQL_TYPE_DATETIME2:  5,
}

// measure works out how values lie in a row. It reports whether typ and meta make sense.
func (f *field) measure(typ byte, meta uint16) bool {
	f.typ, f.meta, f.width = typ, meta, fixedWidths[typ]
	high, low := int(meta>>8), int(meta&0xff)
	switch typ {
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		f.width += (low + 1) / 2
		return low <= maxFractionDigits
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		f.width = decimalWidth(high-low) + decimalWidth(low)
		return 0 < high && high <= maxDecimalDigits && low <= high
	case mysql.MYSQL_TYPE_BIT:
		f.width = high + bitmapSize(low)
	case mysql.MYSQL_TYPE_VARCHAR:
		f.prefix = prefixFor(int(meta))
		return true
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_VECTOR:
		f.prefix = low
		return 1 <= low && low <= 4
	case mysql.MYSQL_TYPE_STRING:
		// The high byte is the real type, with two bits borrowed and inverted for the length.
		const borrowed = 0x30
		if f.typ = byte(high | borrowed); !f.hasLabels() {
			f.capacity = (^high&borrowed)<<4 | low
			f.prefix = prefixFor(f.capacity)
			return f.typ == mysql.MYSQL_TYPE_STRING
		}
		f.width = low
	}
	return 1 <= f.width && f.width <= 8
}

func prefixFor(capacity int) int {
	if capacity > 0xff {
		return 2
	}
	return 1
}

// decimalWidth is the size of one side of a DECIMAL: nine digits take four bytes.
func decimalWidth(digits int) int { return digits/9*4 + (digits%9+1)/2 }

func (f *field) hasLabels() bool {
	return f.typ == mysql.MYSQL_TYPE_ENUM || f.typ == mysql.MYSQL_TYPE_SET
}

func (f *field) isNumber() bool {
	switch f.typ {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG,
		mysql.MYSQL_TYPE_NEWDECIMAL, mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return true
	}
	return false
}

// hasFraction reports whether meta is the number of a time's fractional digits.
func (f *field) hasFraction() bool {
	return f.typ == mysql.MYSQL_TYPE_TIME2 || f.typ == mysql.MYSQL_TYPE_TIMESTAMP2 || f.typ == mysql.MYSQL_TYPE_DATETIME2
}

// isOldTime reports whether the field is a time in the format from before MySQL 5.6.
func (f *field) isOldTime() bool {
	return f.typ == mysql.MYSQL_TYPE_TIME || f.typ == mysql.MYSQL_TYPE_TIMESTAMP || f.typ == mysql.MYSQL_TYPE_DATETIME
}

var typeNames = map[byte]string{
	mysql.MYSQL_TYPE_TINY:       "tinyint",
	mysql.MYSQL_TYPE_SHORT:      "smallint",
	mysql.MYSQL_TYPE_INT24:      "mediumint",
	mysql.MYSQL_TYPE_LONG:       "int",
	mysql.MYSQL_TYPE_LONGLONG:   "bigint",
	mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_FLOAT:      "float",
	mysql.MYSQL_TYPE_DOUBLE:     "double",
	mysql.MYSQL_TYPE_BIT:        "bit",
	mysql.MYSQL_TYPE_YEAR:       "year",
	mysql.MYSQL_TYPE_DATE:       "date",
	mysql.MYSQL_TYPE_TIME:       "time",
	mysql.MYSQL_TYPE_TIME2:      "time",
	mysql.MYSQL_TYPE_TIMESTAMP:  "timestamp",
	mysql.MYSQL_TYPE_TIMESTAMP2: "timestamp",
	mysql.MYSQL_TYPE_DATETIME:   "datetime",
	mysql.MYSQL_TYPE_DATETIME2:  "datetime",
	mysql.MYSQL_TYPE_ENUM:       "enum",
	mysql.MYSQL_TYPE_SET:        "set",
	mysql.MYSQL_TYPE_JSON:       "json",
	mysql.MYSQL_TYPE_GEOMETRY:   "geometry",
	mysql.MYSQL_TYPE_VECTOR:     "vector",
}

// dataType names the field's type as information_schema does. Text and bytes lie alike in a row.
func (f *field) dataType(binary bool) string {
	var text, bytes string
	switch f.typ {
	case mysql.MYSQL_TYPE_STRING:
		text, bytes = "char", "binary"
	case mysql.MYSQL_TYPE_VARCHAR:
		text, bytes = "varchar", "varbinary"
	case mysql.MYSQL_TYPE_BLOB:
		size := [...]string{1: "tiny", 3: "medium", 4: "long"}[f.prefix]
		text, bytes = size+"text", size+"blob"
	default:
		return typeNames[f.typ]
	}
	if binary {
		return bytes
	}
	return text
}
