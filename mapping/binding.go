package mapping

import (
	"errors"
	"slices"

	"unstale/internal/change"
)

// Binding maps the rows of one table. It serves one goroutine.
type Binding struct {
	feeds    []*rowFeed
	triggers []*trigger
	needs    change.Needs
	labels   []string
	problems []error
}

// rowFeed is a feed for the rows in the binlog.
type rowFeed struct {
	*feed
	// An update fires the rule only if it changes one of filter, where filtered is set.
	filtered bool
	filter   []int
	// The columns that each direct entry, and the lookup, are made of.
	directColumns [][]int
	lookupColumns []int
}

// Bind prepares for rows of t that have the given columns. It returns nil if
// they matter to no rule, either directly or through a foreign key.
func (r *Rules) Bind(t change.Table, columns []change.Column, s change.Schema) *Binding {
	b := &Binding{triggers: r.triggers(t, columns, s)}
	for _, m := range r.matches(t) {
		b.add(newFeed(m, columns, layoutOf(t, s)), columns)
	}
	for _, trigger := range b.triggers {
		b.needs.Columns = append(b.needs.Columns, trigger.columns...)
		for _, c := range trigger.cascades {
			b.labels = append(b.labels, c.rule.label)
		}
	}
	if len(b.labels) == 0 {
		return nil
	}
	slices.Sort(b.labels)
	slices.Sort(b.needs.Columns)
	b.labels = slices.Compact(b.labels)
	b.needs.Columns = slices.DeleteFunc(slices.Compact(b.needs.Columns), func(column int) bool { return column < 0 })
	return b
}

func (b *Binding) add(f *feed, columns []change.Column) {
	rf := &rowFeed{feed: f, filtered: len(f.rule.IgnoreColumns)+len(f.rule.OnlyWhenChanged) > 0}
	var missing []string
	for _, in := range f.inputs {
		b.needs.Columns = append(b.needs.Columns, in.column)
		if in.column < 0 && !containsName(missing, f.name(in.slot)) {
			missing = append(missing, f.name(in.slot))
		}
	}
	for _, name := range f.rule.OnlyWhenChanged {
		if change.IndexOf(columns, name) < 0 { // it may live on under another name
			rf.filtered, missing = false, append(missing, name)
		}
	}
	for _, name := range missing {
		b.problems = append(b.problems, f.rule.place(mistake("correct the rule; until then it invalidates more than it has to",
			"the rows of %s have no column %q", f.match.table, name)))
	}
	for i, column := range columns {
		if rf.filtered && f.rule.reactsTo(column.Name) {
			rf.filter = append(rf.filter, i)
		}
	}
	for _, e := range f.direct {
		rf.directColumns = append(rf.directColumns, f.columnsOf(e.slots))
	}
	for _, e := range f.deferred {
		rf.lookupColumns = append(rf.lookupColumns, f.columnsOf(slices.Concat(e.slots, f.rule.query.arguments))...)
	}
	b.feeds, b.labels = append(b.feeds, rf), append(b.labels, f.rule.label)
	b.needs.AllChanges = b.needs.AllChanges || rf.filtered
}

func (f *feed) columnsOf(slots []int) (columns []int) {
	for _, in := range f.inputsOf(slots) {
		columns = append(columns, in.column)
	}
	return columns
}

// Needs tells which parts of a row Map reads.
func (b *Binding) Needs() change.Needs { return b.needs }

// Labels lists the rules that the table's rows feed.
func (b *Binding) Labels() []string { return b.labels }

// Err reports the rules' columns that the rows lack. Templates that use one widen for each row.
func (b *Binding) Err() error { return errors.Join(b.problems...) }

// Map sends the invalidations for one changed row.
func (b *Binding) Map(row *change.Row, out change.Output) {
	for _, f := range b.feeds {
		f.mapRow(row, out)
	}
	for _, t := range b.triggers {
		t.mapRow(row, out)
	}
}

func (f *rowFeed) mapRow(row *change.Row, out change.Output) {
	image := row.After
	if image == nil {
		image = row.Before
	} else if row.Before != nil {
		if f.filtered && !anyChanged(row, f.filter) {
			return
		}
		f.mapOldValues(row, out)
	}
	f.load(row, image)
	for _, e := range f.direct {
		f.emit(e, out)
	}
	f.lookUp(out)
}

// mapOldValues sends what an update's old row makes and its new row does not.
func (f *rowFeed) mapOldValues(row *change.Row, out change.Output) {
	loaded := false
	differs := func(columns []int) bool {
		changed := anyChanged(row, columns)
		if changed && !loaded {
			f.load(row, row.Before)
			loaded = true
		}
		return changed
	}
	for i, e := range f.direct {
		if differs(f.directColumns[i]) {
			f.emit(e, out)
		}
	}
	if differs(f.lookupColumns) {
		f.lookUp(out)
	}
}

func (f *rowFeed) load(row *change.Row, image []change.Value) {
	for _, in := range f.inputs {
		f.values[in.slot] = valueOf(row, image, in.column)
	}
}

// valueOf reads one of the row's images. A column that an update left alone may be in the other.
func valueOf(row *change.Row, image []change.Value, column int) change.Value {
	switch {
	case column < 0:
		return change.Value{}
	case image[column].State != change.Unknown || row.Before == nil || row.After == nil || row.Changed[column]:
		return image[column]
	case row.Before[column].State != change.Unknown:
		return row.Before[column]
	default:
		return row.After[column]
	}
}

func anyChanged(row *change.Row, columns []int) bool {
	for _, column := range columns {
		if column >= 0 && row.Changed[column] {
			return true
		}
	}
	return false
}
