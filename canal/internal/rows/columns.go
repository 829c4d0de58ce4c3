package rows

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/change"
)

// Columns describes the table from its map alone, or returns nil if the map has no names.
//
// Even a full map does not tell FLOAT(M,D) from FLOAT, ZEROFILL from UNSIGNED
// or MariaDB's UUID from BINARY(16). Such a column is taken from known, if that
// has one which fits. Otherwise it has no Type, and its values are Unknown.
func (m *Map) Columns(charsetOf func(collation uint64) string, known ...change.Column) []change.Column {
	if !m.hasNames {
		return nil
	}
	fields := m.fields
	for len(fields) > 1 && m.mayBeHidden(&fields[len(fields)-1]) && change.IndexOf(known, fields[len(fields)-1].name) < 0 {
		fields = fields[:len(fields)-1]
	}
	columns := make([]change.Column, len(fields))
	for i := range fields {
		f := &fields[i]
		if !m.isAmbiguous(f) {
			columns[i] = f.column(charsetOf)
		} else if at := change.IndexOf(known, f.name); at >= 0 && m.holds(f, known[at]) {
			columns[i] = known[at]
		}
		columns[i].Name = f.name
	}
	return columns
}

func (m *Map) isAmbiguous(f *field) bool {
	switch f.typ {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return true
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return f.unsigned
	}
	return m.mariadb && (f.isOldTime() || f.stores("uuid") || f.stores("inet4"))
}

func (f *field) column(charsetOf func(collation uint64) string) change.Column {
	binary := f.collation == binaryCollation
	column := change.Column{Type: f.dataType(binary), Unsigned: f.unsigned && f.isNumber()}
	if f.collation != 0 && (!binary || f.hasLabels()) {
		column.Charset = charsetOf(f.collation)
	}
	if f.hasFraction() && f.meta > 0 {
		column.Scale = new(int(f.meta))
	}
	if f.hasLabels() {
		column.Labels = decodeLabels(f.labels, column.Charset)
	}
	return column
}

// lastArgument finds the D of "float(M,D)" and the N of "time(N)".
var lastArgument = regexp.MustCompile(`^(?:(?:float|double)\(\d+,|(?:time|datetime|timestamp)\()(\d+)\)`)

// Describe makes a column from a row of information_schema.COLUMNS.
func Describe(name, dataType, columnType, charset string) change.Column {
	column := change.Column{Name: name, Type: strings.ToLower(dataType), Charset: charset}
	if column.Type == "enum" || column.Type == "set" {
		column.Labels = parseLabels(columnType, charset)
		return column
	}
	columnType = strings.ToLower(columnType)
	if columnType == "year(2)" { // nothing else in a Column tells that it is printed short
		return change.Column{Name: name}
	}
	words := strings.Fields(columnType)
	column.Unsigned = slices.Contains(words, "unsigned")
	column.Zerofill = slices.Contains(words, "zerofill")
	if match := lastArgument.FindStringSubmatch(columnType); match != nil {
		if scale, err := strconv.Atoi(match[1]); err == nil {
			column.Scale = &scale
		}
	}
	return column
}
