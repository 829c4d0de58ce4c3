// Package change holds the few types that canal, mapping, sink and checkpoint
// share: tables and their rows on the way in, invalidations on the way out.
package change

import (
	"slices"
	"strings"
)

// Table names a table. On a server that ignores the case of table names, both
// parts are in lower case.
type Table struct {
	Database string `json:"database"`
	Name     string `json:"name"`
}

func (t Table) String() string { return t.Database + "." + t.Name }

// SQL returns the name quoted for use in a statement.
func (t Table) SQL() string { return QuoteName(t.Database) + "." + QuoteName(t.Name) }

// QuoteName quotes an identifier for use in a statement.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Column describes a column in the words of information_schema.
type Column struct {
	Name string `json:"name"`
	// Type is DATA_TYPE in lower case, such as "bigint" or "varchar". It is
	// empty where it is not known, and the column then counts as text.
	Type     string `json:"type,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
	Zerofill bool   `json:"zerofill,omitempty"`
	// Virtual says that the column is computed and not stored, so a partial row image may not show its change.
	Virtual bool `json:"virtual,omitempty"`
	// Scale is the D of FLOAT(M,D) and DOUBLE(M,D), and the fractional digits of a time.
	Scale *int `json:"scale,omitempty"`
	// Charset is empty for all but text, ENUM and SET columns.
	Charset string `json:"charset,omitempty"`
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels []string `json:"labels,omitempty"`
}

// IndexOf finds a column whatever the case of its name, or returns -1.
func IndexOf(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Layout is what is known of a table. It is never modified once shared.
type Layout struct {
	// Columns are in table order. There are none once the table is dropped.
	Columns []Column `json:"columns,omitempty"`
	// Former are dropped and renamed columns. Keys made from them may still be
	// cached, and a sweep needs their shape.
	Former []Column `json:"former,omitempty"`
	// Unique lists the columns of each unique key, the primary key first.
	Unique [][]string `json:"unique,omitempty"`
	// Cascades are the foreign keys through which a change to another table
	// changes this one, on most servers with no trace in the binlog.
	Cascades []ForeignKey `json:"cascades,omitempty"`
}

// ForeignKey is a constraint as seen from its child table.
type ForeignKey struct {
	Columns       []string `json:"columns"`
	Parent        Table    `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      Effect   `json:"on_delete,omitempty"`
	OnUpdate      Effect   `json:"on_update,omitempty"`
}

// Effect is what a foreign key does to child rows. It is empty if it does nothing.
type Effect string

// The effects that change rows.
const (
	Cascade Effect = "CASCADE"
	SetNull Effect = "SET NULL"
)

// Schema holds the watched tables and every table that cascades into one.
// It is never modified once shared.
type Schema map[Table]*Layout
