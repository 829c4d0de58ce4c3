package mapping

import (
	"slices"

	"unstale/internal/change"
)

// feed is one rule applied to one table: it knows where each variable comes from.
type feed struct {
	*scope
	match    match
	layout   *change.Layout
	inputs   []input         // the variables that are columns of the table
	types    []change.Column // by slot
	direct   []*entry
	deferred []*entry // those that wait for the lookup's result
	sql      string   // of the lookup, once it has been needed
}

type input struct {
	slot   int
	column int // its index in a row, or -1 if the rows lack it
}

// layoutOf returns an empty layout for a table that the schema lacks.
func layoutOf(t change.Table, s change.Schema) *change.Layout {
	if layout := s[t]; layout != nil {
		return layout
	}
	return &change.Layout{}
}

func findColumn(name string, lists ...[]change.Column) (change.Column, bool) {
	for _, columns := range lists {
		if i := change.IndexOf(columns, name); i >= 0 {
			return columns[i], true
		}
	}
	return change.Column{Name: name}, false
}

// schemaFeed is a feed for the table as the schema has it.
func schemaFeed(m match, s change.Schema) *feed {
	layout := layoutOf(m.table, s)
	return newFeed(m, layout.Columns, layout)
}

// newFeed starts with the captures bound and every other value unknown.
func newFeed(m match, columns []change.Column, layout *change.Layout) *feed {
	r := m.rule
	f := &feed{scope: newScope(r), match: m, layout: layout, types: make([]change.Column, len(r.variables))}
	var results []int
	for slot, v := range r.variables {
		column, inTable := findColumn(v.name, columns, layout.Columns, layout.Former)
		captured := m.captureIndex(v.name)
		if result, ok := r.resultColumn(v, inTable || captured >= 0); ok {
			column, results = result, append(results, slot)
		} else if captured >= 0 {
			f.bindCapture(slot, captured)
			continue
		} else {
			f.inputs = append(f.inputs, input{slot, change.IndexOf(columns, v.name)})
		}
		f.types[slot], f.shapes[slot] = column, columnShape(column)
	}
	for _, e := range r.entries {
		if slices.ContainsFunc(e.slots, func(slot int) bool { return slices.Contains(results, slot) }) {
			f.deferred = append(f.deferred, e)
		} else {
			f.direct = append(f.direct, e)
		}
	}
	return f
}

// resultColumn finds the column of the lookup's result that a variable stands for.
func (r *rule) resultColumn(v variable, inTable bool) (change.Column, bool) {
	if r.query == nil || v.argument {
		return change.Column{}, false
	}
	if result := r.result.Load(); result != nil {
		return findColumn(v.name, *result)
	}
	return change.Column{Name: v.name}, !inTable
}

func (f *feed) bindCapture(slot, index int) {
	c := f.match.captures[index]
	if f.shapes[slot] = c.shape(); c.digits {
		f.types[slot] = change.Column{Type: "bigint", Unsigned: true}
	}
	if f.match.captured != nil {
		f.values[slot] = change.Value{Text: []byte(f.match.captured[index]), State: change.Known}
	}
}

// inputsOf returns the table's columns among the slots.
func (f *feed) inputsOf(slots []int) []input {
	return slices.DeleteFunc(slices.Clone(f.inputs), func(in input) bool { return !slices.Contains(slots, in.slot) })
}

func (f *feed) name(slot int) string { return f.rule.variables[slot].name }
