package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"unstale/internal/change"
)

// Walker reads the rows events of one table map. It is not safe for concurrent use.
type Walker struct {
	fields []field
	cellOf []int32 // for each field
	// Both images have a cell for each of wanted, and then the versionEnds that no one asked for.
	wanted        []wantedColumn
	versionEnds   []int32
	before, after image
	jsonCount     int

	oldValues, newValues []change.Value
	changed              []bool
	row                  change.Row
	text                 []byte // holds the values of row that do not alias the event
	inflater             inflater
}

type wantedColumn struct {
	spelling       // zero if only changes matter
	index      int // in the layout
	jsonNumber int // its place among the JSON fields, or unwanted
	virtual    bool
}

// NewWalker prepares to read the parts of rows that needs names. If columns do
// not fit m, every value is Unknown and counts as changed.
func NewWalker(m *Map, columns []change.Column, needs change.Needs, zone Zone) *Walker {
	w := &Walker{
		fields:    slices.Clone(m.fields),
		cellOf:    slices.Repeat([]int32{unwanted}, len(m.fields)),
		oldValues: make([]change.Value, len(columns)),
		newValues: make([]change.Value, len(columns)),
		changed:   make([]bool, len(columns)),
	}
	first, fits := m.align(columns)
	if !fits {
		w.changed, columns = slices.Repeat([]bool{true}, len(columns)), nil
	}
	for i := range w.fields {
		f, jsonNumber := &w.fields[i], unwanted
		if f.typ == mysql.MYSQL_TYPE_JSON {
			jsonNumber = w.jsonCount
			w.jsonCount++
		}
		index := i - first
		if index < 0 || index >= len(columns) {
			continue
		}
		if f.isOldTime() {
			f.width = oldFractionalWidths[f.typ][min(scaleOf(columns[index]), maxFractionDigits)]
		}
		column := wantedColumn{index: index, jsonNumber: jsonNumber, virtual: columns[index].Virtual}
		if _, needed := slices.BinarySearch(needs.Columns, index); needed {
			column.spelling = m.spellingOf(f, columns[index], zone)
		} else if !needs.AllChanges {
			continue
		}
		w.cellOf[i], w.wanted = int32(len(w.wanted)), append(w.wanted, column)
	}
	cells := len(w.wanted)
	for i := range w.fields {
		if m.mariadb && w.fields[i].mayBoundVersion() {
			if w.cellOf[i] == unwanted {
				w.cellOf[i] = int32(cells)
				cells++
			}
			w.versionEnds = append(w.versionEnds, w.cellOf[i])
		}
	}
	w.before.cells, w.after.cells = make([]cell, cells), make([]cell, cells)
	return w
}

// Walk calls each for every row of a rows event. The row is valid only during the call.
func (w *Walker) Walk(t replication.EventType, body []byte, each func(*change.Row)) error {
	format := formats[t]
	data, err := w.open(format, body)
	if err != nil {
		return err
	}
	w.row = change.Row{}
	switch {
	case format.before && format.after:
		w.row = change.Row{Before: w.oldValues, After: w.newValues, Changed: w.changed}
	case format.before:
		w.row.Before = w.oldValues
	default:
		w.row.After = w.newValues
	}

	// A minimal image of a row that has only defaults takes no bytes at all.
	emptyRow := len(data) == 0 && !format.before && w.after.count == 0
	for pos := 0; pos < len(data) || emptyRow; emptyRow = false {
		end, partial := w.scanRow(format, data, pos)
		if end > len(data) || end == pos && !emptyRow {
			return fmt.Errorf("%w: a row does not match its table map", ErrBroken)
		}
		pos, w.text = end, w.text[:0]
		switch {
		case format.before && format.after:
			err = w.spellUpdate(data, partial)
		case format.before:
			err = w.spellImage(data, w.before.cells, w.oldValues)
		default:
			err = w.spellImage(data, w.after.cells, w.newValues)
		}
		if err != nil {
			return err
		}
		each(&w.row)
	}
	return nil
}

// open reads the head of an event and returns its rows.
func (w *Walker) open(format format, body []byte) ([]byte, error) {
	if !format.before && !format.after {
		return nil, fmt.Errorf("%w: it is not a rows event", ErrBroken)
	}
	c := cursor{rest: body}
	c.take(tableIDSize + flagsSize)
	if format.extraData {
		const sizeSize = 2 // the size counts itself
		c.take(c.fixedInt(sizeSize) - sizeSize)
	}
	if count := c.packedInt(); count != uint64(len(w.fields)) {
		return nil, fmt.Errorf("%w: its rows have %d columns and its table map has %d", ErrBroken, count, len(w.fields))
	}
	var before, after []byte
	if format.before {
		before = c.take(uint64(bitmapSize(len(w.fields))))
	}
	if format.after {
		after = c.take(uint64(bitmapSize(len(w.fields))))
	}
	if c.short {
		return nil, fmt.Errorf("%w: it ends before its rows", ErrBroken)
	}
	if format.before {
		w.before.include(before, w.fields, w.cellOf)
	}
	if format.after {
		w.after.include(after, w.fields, w.cellOf)
	}
	if !format.compressed {
		return c.rest, nil
	}
	data, ok := w.inflater.inflate(c.rest)
	if !ok {
		return nil, fmt.Errorf("%w: its rows do not decompress", ErrBroken)
	}
	return data, nil
}

// scanRow finds the cells of the row at pos. partial marks the JSON fields that hold a difference and not a value.
func (w *Walker) scanRow(format format, data []byte, pos int) (end int, partial []byte) {
	if format.before {
		pos = w.before.scan(data, pos)
	}
	if format.partialJSON && pos <= len(data) {
		const partialJSONOption = 1
		c := cursor{rest: data[pos:]}
		if c.packedInt()&partialJSONOption != 0 {
			partial = c.take(uint64(bitmapSize(w.jsonCount)))
		}
		if c.short {
			return len(data) + 1, nil
		}
		pos = len(data) - len(c.rest)
	}
	if format.after {
		pos = w.after.scan(data, pos)
	}
	return pos, partial
}

func (w *Walker) spellImage(data []byte, cells []cell, values []change.Value) error {
	for i := range w.wanted {
		if column := &w.wanted[i]; column.spell != nil {
			if err := w.spell(&values[column.index], column, data, cells[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Walker) spellUpdate(data, partial []byte) error {
	if err := w.spellImage(data, w.before.cells, w.oldValues); err != nil {
		return err
	}
	deleted := w.endsVersion(data)
	for i := range w.wanted {
		column, before, after := &w.wanted[i], w.before.cells[i], w.after.cells[i]
		same := after.state == absent && !column.virtual ||
			after.state == before.state && after.state != absent && bytes.Equal(data[before.start:before.end], data[after.start:after.end])
		if len(partial) > 0 && column.jsonNumber != unwanted && after.state == present && bit(partial, column.jsonNumber) {
			// An empty difference stands for a value that was left alone.
			same, after.state = after.start == after.end, absent
		}
		w.changed[column.index] = !same || deleted
		if column.spell == nil {
			continue
		}
		if same {
			w.newValues[column.index] = w.oldValues[column.index]
		} else if err := w.spell(&w.newValues[column.index], column, data, after); err != nil {
			return err
		}
	}
	return nil
}

// endsVersion reports whether an update may be a DELETE from a system-versioned
// table, which MariaDB logs as a change to the row's end and nothing else.
func (w *Walker) endsVersion(data []byte) bool {
	for _, i := range w.versionEnds {
		before, after := w.before.cells[i], w.after.cells[i]
		if isEndOfTime(data[before.start:before.end]) && after.state == present && !isEndOfTime(data[after.start:after.end]) {
			return true
		}
	}
	return false
}

func (w *Walker) spell(value *change.Value, column *wantedColumn, data []byte, c cell) error {
	raw := data[c.start:c.end:c.end]
	switch {
	case c.state == absent:
		*value = change.Value{State: change.Unknown}
	case c.state == null:
		*value = change.Value{State: change.Null}
	case column.verbatim != nil && column.verbatim(raw):
		*value = change.Value{State: change.Known, Text: raw}
	default:
		text, err := column.spell(w.text, raw)
		if err != nil {
			*value = change.Value{State: change.Unknown}
			if errors.Is(err, errUncertain) {
				return nil
			}
			return err
		}
		*value = change.Value{State: change.Known, Text: text[len(w.text):len(text):len(text)]}
		w.text = text
	}
	return nil
}
