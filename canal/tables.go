package canal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/replication"

	"unstale/canal/internal/rows"
	"unstale/internal/change"
)

const (
	tableMapAt = 8 // in a table map or a rows event, after the id and the flags
	// maxTables bounds the caches: a server gives a table a new id whenever it reopens it.
	maxTables = 50_000
)

// table is what to do with the rows that follow one table map.
type table struct {
	name     change.Table
	tableMap string
	walker   *rows.Walker // nil if the rows are skipped, or unreadable
	each     func(*change.Row)
	// unreadable says that the rows matter, and that their layout is not known.
	unreadable bool
}

// tables turns table maps and rows events into calls of the handler.
type tables struct {
	layouts  *layouts
	handler  Handler
	zone     rows.Zone
	charsets *charsets

	byID   map[uint64]*table
	byMap  map[string]*table
	last   *table // most transactions are on the same table as the one before
	lastID uint64
}

func newTables(l *layouts, h Handler, zone rows.Zone) *tables {
	return &tables{
		layouts: l, handler: h, zone: zone, charsets: &charsets{source: l.source},
		byID: map[uint64]*table{}, byMap: map[string]*table{},
	}
}

// forget drops what was derived from the layouts. Call it between statements.
func (t *tables) forget() {
	clear(t.byID)
	clear(t.byMap)
	t.last = nil
}

func tableID(body []byte) (uint64, error) {
	if len(body) < tableMapAt {
		return 0, fmt.Errorf("%w: it has no table id", errBrokenEvent)
	}
	return binary.LittleEndian.Uint64(body) & (1<<48 - 1), nil
}

// define handles a table map. An id proves nothing, since ids are reused, so the bytes are compared.
func (t *tables) define(ctx context.Context, body []byte, at place) error {
	id, err := tableID(body)
	if err != nil || t.last != nil && t.lastID == id && t.last.tableMap == string(body[tableMapAt:]) {
		return err
	}
	found := t.byMap[string(body[tableMapAt:])]
	if found == nil {
		if found, err = t.bind(ctx, body, at); err != nil {
			return err
		}
		t.byMap[found.tableMap] = found
	}
	t.byID[id], t.last, t.lastID = found, found, id
	return nil
}

func (t *tables) bind(ctx context.Context, body []byte, at place) (*table, error) {
	database, name, err := rows.TableName(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBrokenEvent, err)
	}
	bound := &table{name: t.layouts.server.Table(string(database), string(name)), tableMap: string(body[tableMapAt:])}
	if !t.layouts.follows(bound.name) {
		return bound, nil
	}
	m, err := rows.ParseMap(body, t.layouts.server.head.version.mariadb())
	if err != nil {
		bound.unreadable = true
		return bound, nil // a type from a newer server: its rows widen
	}
	columns, err := t.columns(ctx, bound.name, m, at)
	if bound.unreadable = columns == nil; bound.unreadable {
		return bound, err
	}
	needs, each := t.handler.Bind(bound.name, columns, t.schemaFor(bound.name))
	if each != nil {
		bound.walker, bound.each = rows.NewWalker(m, columns, needs, t.zone), each
	}
	return bound, nil
}

// schemaFor hides the foreign keys where the server logs their rows. They then matter only to statements.
func (t *tables) schemaFor(name change.Table) change.Schema {
	schema := t.layouts.current.Schema
	if !t.layouts.server.LogsCascades() || schema[name] == nil {
		return schema
	}
	alone := *schema[name]
	alone.Cascades = nil
	return change.Schema{name: &alone}
}

// columns gives the layout of the rows that a map announces, or nil if it cannot be known.
func (t *tables) columns(ctx context.Context, name change.Table, m *rows.Map, at place) ([]change.Column, error) {
	fitting := func() []change.Column {
		if layout := t.layouts.current.Schema[name]; layout != nil && len(layout.Columns) > 0 && m.Fits(layout.Columns) {
			return layout.Columns
		}
		return nil
	}
	_, doubtful := t.layouts.doubt(name, at)
	if fitting() == nil && !doubtful { // the table was changed with no word in the binlog
		if err := t.layouts.reload(ctx, []change.Table{name}, nil); err != nil {
			return nil, err
		}
		_, doubtful = t.layouts.doubt(name, at)
	}
	stored := fitting()
	if stored != nil && !doubtful {
		return stored, nil
	}
	if _, err := t.charsets.of(ctx, 0); err != nil {
		return nil, err
	}
	if logged := m.Columns(func(collation uint64) string { return t.charsets.names[collation] }, stored...); logged != nil {
		return logged, nil
	}
	if stored != nil {
		t.layouts.use(name)
	}
	return stored, nil
}

// walk handles a rows event.
func (t *tables) walk(kind replication.EventType, body []byte) error {
	id, err := tableID(body)
	if err != nil {
		return err
	}
	found := t.last
	if found == nil || id != t.lastID {
		found = t.byID[id]
	}
	switch {
	case found == nil && !endsStatementOnly(body):
		t.widen(change.Table{})
	case found == nil:
	case found.unreadable:
		t.widen(found.name)
	case found.walker != nil:
		if err = found.walker.Walk(kind, body, found.each); errors.Is(err, rows.ErrBroken) {
			err = nil
			t.widen(found.name)
		}
	}
	if len(t.byID) > maxTables && body[6]&replication.RowsEventStmtEndFlag != 0 {
		t.forget()
	}
	return err
}

// endsStatementOnly recognises the empty event, of no table, with which a server may end a statement.
func endsStatementOnly(body []byte) bool {
	const noRows = 16 // the id, the flags and an empty list of columns
	return len(body) < noRows && body[0]&body[1]&body[2] == 0xff
}

func (t *tables) widen(name change.Table) {
	t.handler.Widen(Widening{name, true, CauseLayout, t.layouts.current.Schema})
}
