// Package randomsql makes seeded random tables, values and ALTERs for tests
// against real servers. Every value is one that unstale must spell exactly.
package randomsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"unstale/internal/testserver"
)

// Session prepares a connection for the statements: zero dates are allowed, and wide rows.
const Session = "SET SESSION sql_mode = '', innodb_strict_mode = OFF"

// Column is a column of a Table.
type Column struct {
	Name string
	columnType
	notNull bool
}

// text is an expression that SELECT spells as a key does.
func (c Column) text() string {
	if c.asNumber {
		return "CAST(" + c.Name + " AS DECIMAL(20))"
	}
	return c.Name
}

// MakesKeys reports whether a rule may use the column.
func (c Column) MakesKeys() bool {
	return c.sql != "POINT" && c.sql != "GEOMETRY" && !strings.HasPrefix(c.sql, "VECTOR")
}

func (c Column) definition() string {
	if c.notNull {
		return c.Name + " " + c.sql + " NOT NULL"
	}
	return c.Name + " " + c.sql + " NULL"
}

// Table has an INT primary key called id, somewhere among random columns.
// Its methods return statements, which the caller must run in order.
type Table struct {
	Name    string
	Columns []Column // without id, in no particular order

	generator
	named int // how many names have been given out
}

// NewTable plans a table with count columns, id included.
func NewTable(name string, count int, version testserver.MySQLVersion, seed uint64) *Table {
	t := &Table{Name: name, generator: generator{rand.New(rand.NewPCG(seed, 0)), version}}
	for range count - 1 {
		t.Columns = append(t.Columns, t.newColumn())
	}
	return t
}

func (t *Table) newColumn() Column {
	t.named++
	return Column{Name: fmt.Sprint("c", t.named), columnType: t.columnType(), notNull: t.IntN(4) == 0}
}

// Create makes the table.
func (t *Table) Create() string {
	definitions := each(t.Columns, Column.definition)
	definitions = slices.Insert(definitions, t.IntN(len(definitions)+1), "id INT PRIMARY KEY")
	return fmt.Sprintf("CREATE TABLE %s (%s)", t.Name, strings.Join(definitions, ", "))
}

// Insert adds a row. Half of the rows have no NULL.
func (t *Table) Insert(id int) string {
	return fmt.Sprintf("INSERT INTO %s SET %s", t.Name, t.assignments(t.Columns, id))
}

// Update changes the id of a row and some of its other columns.
func (t *Table) Update(id, newID int) string {
	some := slices.DeleteFunc(slices.Clone(t.Columns), func(Column) bool { return t.IntN(2) == 0 })
	return fmt.Sprintf("UPDATE %s SET %s WHERE id = %d", t.Name, t.assignments(some, newID), id)
}

// Delete removes a row.
func (t *Table) Delete(id int) string { return fmt.Sprintf("DELETE FROM %s WHERE id = %d", t.Name, id) }

func (t *Table) assignments(columns []Column, id int) string {
	withNulls := t.IntN(2) == 0
	assignments := each(columns, func(c Column) string {
		if withNulls && !c.notNull && t.IntN(3) == 0 {
			return c.Name + " = NULL"
		}
		return c.Name + " = " + c.value()
	})
	return strings.Join(append(assignments, fmt.Sprint("id = ", id)), ", ")
}

// Alter adds, moves or drops a column, or adds an index. The first kept of Columns stay.
func (t *Table) Alter(kept int) string {
	place := pick(t.generator, "FIRST", "AFTER id")
	var clause string
	switch choice := t.IntN(5); {
	case choice == 0 && len(t.Columns) > kept:
		clause = "DROP " + t.Columns[len(t.Columns)-1].Name
		t.Columns = t.Columns[:len(t.Columns)-1]
	case choice == 1 && len(t.Columns) > 0:
		clause = "MODIFY " + pick(t.generator, t.Columns...).definition() + " " + place
	case choice == 2 && t.version != testserver.MySQL57 && t.version != testserver.MariaDB:
		t.named++
		clause = fmt.Sprintf("ADD INDEX i%d ((id + %[1]d))", t.named)
	default:
		column := t.newColumn()
		column.notNull = false
		clause = "ADD " + column.definition() + " " + place
		t.Columns = append(t.Columns, column)
	}
	return "ALTER TABLE " + t.Name + " " + clause
}

func each[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return texts
}
