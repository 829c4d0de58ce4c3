// Package statement tells which tables a logged SQL statement can touch. It has
// no grammar: the server accepted the statement, so a few keywords suffice.
package statement

import (
	"unicode/utf8"

	"unstale/canal/internal/charset"
	"unstale/internal/change"
)

// Options are the settings under which a statement ran.
type Options struct {
	Database string // the default one
	SQLMode  uint64
	Charset  string // character_set_client; UTF-8 if empty
	FoldCase bool   // the server ignores the case of table names
	MariaDB  bool
}

// Kind is what a statement means to a reader of the binlog.
type Kind uint8

// The kinds of Statement.
const (
	Harmless Kind = iota // changes no table's rows or columns
	Begin
	End // COMMIT or ROLLBACK
	XAStart
	XAEnd
	XACommit
	XARollback
	DDL
	Write
	Unknown // not understood, so it may have changed anything
)

// Statement is what a statement can touch. No list holds a table twice.
type Statement struct {
	Kind Kind
	// XID names an XA transaction: gtrid and bqual in lower-case hex and the format id, joined by commas.
	XID string

	// Reshaped tables came, went, or may have other columns now.
	Reshaped []change.Table
	// Rekeyed tables have the same columns, with other indexes, constraints, partitions or options.
	Rekeyed []change.Table
	// Replaced tables gained or lost rows that the binlog does not show.
	Replaced        []change.Table
	DroppedDatabase string

	// Written holds at least the tables that a Write names and changes.
	Written []change.Table
	// InsertOnly is set if they only gain rows, so that nothing cascades.
	InsertOnly bool
	// Calls are the names that may be stored functions, in a Write or a CREATE TABLE ... SELECT.
	Calls []change.Table
}

// Classify reads the statement of a query event.
func Classify(sql []byte, o Options) Statement {
	switch string(sql) {
	case "BEGIN":
		return Statement{Kind: Begin}
	case "COMMIT":
		return Statement{Kind: End}
	}
	s := parse(sql, o, (*parser).statement)
	if o.Charset == "" || charset.IsUTF8(o.Charset) || charset.IsASCII(sql) || !utf8.Valid(sql) {
		return s
	}
	// What the server writes itself, such as the definition for a CREATE TABLE ... SELECT, is in UTF-8 whatever the client uses.
	o.Charset = ""
	return either(s, parse(sql, o, (*parser).statement))
}

// Writes reads the body of a trigger or function. The result is a Write that
// covers all its statements, or Unknown if it calls a procedure.
func Writes(body []byte, o Options) Statement { return parse(body, o, (*parser).writes) }

// either covers two readings of one statement.
func either(a, b Statement) Statement {
	if a.Kind == Unknown {
		return b
	}
	a.Reshaped = union(a.Reshaped, b.Reshaped)
	a.Rekeyed = union(a.Rekeyed, b.Rekeyed)
	a.Replaced = union(a.Replaced, b.Replaced)
	a.Written = union(a.Written, b.Written)
	a.Calls = union(a.Calls, b.Calls)
	return a
}

func union(a, b []change.Table) []change.Table {
	var set tableSet
	set.add(a...)
	set.add(b...)
	return set.list
}

// tableSet keeps tables in the order of their first mention.
type tableSet struct {
	list []change.Table
	seen map[change.Table]bool
}

func (s *tableSet) add(tables ...change.Table) {
	for _, table := range tables {
		if s.seen == nil {
			s.seen = map[change.Table]bool{}
		}
		if !s.seen[table] {
			s.seen[table], s.list = true, append(s.list, table)
		}
	}
}
