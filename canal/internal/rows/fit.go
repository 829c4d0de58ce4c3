package rows

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/change"
)

// Fits reports whether rows of this map could have the layout columns, given
// that servers add columns which information_schema does not show.
func (m *Map) Fits(columns []change.Column) bool {
	_, fits := m.align(columns)
	return fits
}

// align finds the field that holds the first of columns.
func (m *Map) align(columns []change.Column) (first int, fits bool) {
	// Where columns match at both places, the extra field may as well be a new last column.
	if !m.holdsFrom(0, columns) {
		return 1, m.mayHaveGeneratedKey() && len(m.fields) == 1+len(columns) && m.holdsFrom(1, columns)
	}
	return 0, !slices.ContainsFunc(m.fields[len(columns):], func(f field) bool { return !m.mayBeHidden(&f) })
}

func (m *Map) holdsFrom(first int, columns []change.Column) bool {
	if len(columns) == 0 || first+len(columns) > len(m.fields) {
		return false
	}
	for i, column := range columns {
		if !m.holds(&m.fields[first+i], column) {
			return false
		}
	}
	return true
}

// mayHaveGeneratedKey reports whether the first field could be MySQL's generated invisible primary key.
func (m *Map) mayHaveGeneratedKey() bool {
	f := &m.fields[0]
	return !m.mariadb && f.typ == mysql.MYSQL_TYPE_LONGLONG && f.unsigned && !f.nullable &&
		(!m.hasNames || f.name == "my_row_id")
}

// mayBeHidden reports whether MariaDB could have put f after the user's columns.
// MySQL keeps the hidden columns of its functional indexes out of the binlog.
func (m *Map) mayBeHidden(f *field) bool {
	isHash := f.typ == mysql.MYSQL_TYPE_LONGLONG && (!m.hasNames || strings.HasPrefix(f.name, "DB_ROW_HASH_"))
	isPeriod := f.mayBoundVersion() && (!m.hasNames || f.name == "row_start" || f.name == "row_end")
	return m.mariadb && (isHash || isPeriod)
}

// mayBoundVersion reports whether f could be the start or end of a row's life
// in one of MariaDB's system-versioned tables.
func (f *field) mayBoundVersion() bool {
	return f.typ == mysql.MYSQL_TYPE_TIMESTAMP2 && f.meta == maxFractionDigits && !f.nullable
}

func (m *Map) holds(f *field, column change.Column) bool {
	switch {
	case m.hasNames && !strings.EqualFold(f.name, column.Name):
		return false
	case column.Type == "":
		return !m.mariadb || !f.isOldTime() // whose width only the layout tells
	case !f.stores(column.Type):
		return false
	case f.isNumber():
		return !m.hasSigns || f.unsigned == column.Unsigned
	case f.hasFraction():
		return int(f.meta) == scaleOf(column)
	case f.hasLabels():
		return f.holdsLabels(column)
	}
	return true
}

// addressSizes are the sizes of the types that MariaDB logs as BINARY.
var addressSizes = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}

var geometries = []string{
	"point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection",
}

func (f *field) stores(dataType string) bool {
	mayBeText, mayBeBytes := f.collation != binaryCollation, f.collation == binaryCollation || f.collation == 0
	switch {
	case mayBeText && dataType == f.dataType(false), mayBeBytes && dataType == f.dataType(true):
		return true
	case f.typ == mysql.MYSQL_TYPE_GEOMETRY:
		return slices.Contains(geometries, dataType)
	case dataType == "vector": // as MariaDB logs it
		return mayBeBytes && f.typ == mysql.MYSQL_TYPE_VARCHAR
	}
	size, isAddress := addressSizes[dataType]
	return isAddress && mayBeBytes && f.capacity == size
}

func (f *field) holdsLabels(column change.Column) bool {
	if f.labels != nil {
		return slices.EqualFunc(decodeLabels(f.labels, column.Charset), column.Labels, func(a, b string) bool {
			return a == b || isGarbled(a) || isGarbled(b)
		})
	}
	count := len(column.Labels)
	switch {
	case f.typ == mysql.MYSQL_TYPE_ENUM:
		return f.width == prefixFor(count)
	case count > 32:
		return f.width == 8
	default:
		return f.width == bitmapSize(count)
	}
}

func scaleOf(column change.Column) int {
	if column.Scale == nil {
		return 0
	}
	return *column.Scale
}
