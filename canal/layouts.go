package canal

import (
	"context"
	"maps"
	"slices"

	"unstale/internal/change"
)

// layouts follows the layouts of watched tables, and of those that cascade into them.
//
// A stock server logs no column names, and information_schema tells only how a
// table is now. So a layout is read again after a statement that may have
// changed it, and is doubtful as far as the binlog reached at that moment.
type layouts struct {
	catalog
	watcher Watcher
	current *change.Layouts
}

// Prepare adds to a state the layouts that it lacks. A state from another
// server gets all anew: a replica's columns may be in another order.
func (s *Source) Prepare(ctx context.Context, v *Server, state State, w Watcher) (State, error) {
	l := &layouts{catalog{s, v}, w, state.Layouts}
	if l.current == nil {
		l.current = &change.Layouts{}
	}
	wanted, err := l.watchedTables(ctx)
	if err != nil {
		return State{}, s.explain(err)
	}
	if state.Position.server == v.head.server {
		wanted = slices.DeleteFunc(wanted, func(t change.Table) bool { return l.current.Schema[t] != nil })
	} else {
		wanted = slices.AppendSeq(wanted, maps.Keys(l.current.Schema))
	}
	if len(wanted) > 0 {
		err = l.read(ctx, wanted, nil)
	}
	return State{state.Position, l.current}, s.explain(err)
}

func (l *layouts) watchedTables(ctx context.Context) ([]change.Table, error) {
	named, patterns := l.watcher.Tables()
	if !patterns {
		return slices.Clone(named), nil
	}
	all, err := l.tables(ctx)
	return append(slices.DeleteFunc(all, func(t change.Table) bool { return !l.watcher.Watches(t) }), named...), err
}

func (l *layouts) follows(t change.Table) bool {
	return l.current.Schema[t] != nil || l.watcher.Watches(t)
}

func (l *layouts) followed(tables []change.Table) []change.Table {
	return slices.DeleteFunc(tables, func(t change.Table) bool { return !l.follows(t) })
}

// doubt tells whether an event that ends at a place was logged before the table's layout was read.
func (l *layouts) doubt(t change.Table, at place) (change.Doubt, bool) {
	doubt, ok := l.current.Doubts[t]
	return doubt, ok && place{doubt.File, doubt.Offset}.reached(at)
}

// use notes that rows are being read with a doubtful layout.
func (l *layouts) use(t change.Table) {
	if doubt := l.current.Doubts[t]; !doubt.KeysOnly && !doubt.Used {
		doubt.Used = true
		l.current = &change.Layouts{Schema: l.current.Schema, Doubts: maps.Clone(l.current.Doubts)}
		l.current.Doubts[t] = doubt
	}
}

// reload reads layouts again, once the statement that changed them has committed.
func (l *layouts) reload(ctx context.Context, reshaped, rekeyed []change.Table) error {
	for _, t := range slices.Concat(reshaped, rekeyed) {
		if err := l.awaitDDL(ctx, t); err != nil {
			return err
		}
	}
	// A foreign key follows its parent's new name.
	for child, layout := range l.current.Schema {
		if slices.ContainsFunc(layout.Cascades, func(k change.ForeignKey) bool { return slices.Contains(reshaped, k.Parent) }) {
			rekeyed = append(rekeyed, child)
		}
	}
	return l.read(ctx, reshaped, rekeyed)
}

func (l *layouts) reloadAll(ctx context.Context) error {
	return l.reload(ctx, slices.Collect(maps.Keys(l.current.Schema)), nil)
}

// read replaces the layouts of the reshaped tables and the keys of the rekeyed
// ones, and adds the tables that cascade into them.
func (l *layouts) read(ctx context.Context, reshaped, rekeyed []change.Table) error {
	next := &change.Layouts{Schema: change.Schema{}, Doubts: map[change.Table]change.Doubt{}}
	maps.Copy(next.Schema, l.current.Schema)
	maps.Copy(next.Doubts, l.current.Doubts)

	keepsColumns := map[change.Table]bool{} // for each table that is read
	for _, t := range rekeyed {
		keepsColumns[t] = next.Schema[t] != nil
	}
	for _, t := range reshaped {
		keepsColumns[t] = false
	}
	for wanted := slices.Collect(maps.Keys(keepsColumns)); len(wanted) > 0; {
		found, err := l.describe(ctx, wanted)
		if err != nil {
			return err
		}
		wanted = nil
		for t, layout := range found {
			next.Schema[t] = succeed(next.Schema[t], layout, keepsColumns[t])
			for _, key := range layout.Cascades {
				if _, read := keepsColumns[key.Parent]; !read && next.Schema[key.Parent] == nil {
					wanted, keepsColumns[key.Parent] = append(wanted, key.Parent), false
				}
			}
		}
	}

	end, err := readHead(ctx, l.source.pool)
	if err != nil {
		return err
	}
	if end.server != l.server.head.server {
		return errServerChanged
	}
	for t, keysOnly := range keepsColumns {
		doubt := change.Doubt{KeysOnly: keysOnly}
		if earlier, ok := next.Doubts[t]; ok && keysOnly {
			doubt = earlier
		}
		doubt.File, doubt.Offset = end.place.file, end.place.offset
		next.Doubts[t] = doubt
	}
	l.current = next
	return nil
}

// succeed completes a layout that has just been read from the one that it replaces.
func succeed(old, fresh *change.Layout, keepColumns bool) *change.Layout {
	if old == nil {
		return fresh
	}
	if keepColumns {
		fresh.Columns = old.Columns
	}
	for _, column := range slices.Concat(old.Columns, old.Former) {
		if change.IndexOf(fresh.Columns, column.Name) < 0 {
			fresh.Former = append(fresh.Former, column)
		}
	}
	return fresh
}

// settle drops the doubts that the reader has outlived, and the tables that no longer matter.
func (l *layouts) settle(at place) {
	doubts := maps.Clone(l.current.Doubts)
	maps.DeleteFunc(doubts, func(_ change.Table, d change.Doubt) bool { return at.reached(place{d.File, d.Offset}) })
	if len(doubts) == len(l.current.Doubts) {
		return
	}
	schema := change.Schema{}
	var keep func(change.Table)
	keep = func(t change.Table) {
		if layout := l.current.Schema[t]; layout != nil && schema[t] == nil {
			schema[t] = layout
			for _, key := range layout.Cascades {
				keep(key.Parent)
			}
		}
	}
	named, _ := l.watcher.Tables()
	for _, t := range slices.AppendSeq(slices.Clone(named), maps.Keys(doubts)) {
		keep(t)
	}
	for t, layout := range l.current.Schema {
		if len(layout.Columns) > 0 && l.watcher.Watches(t) {
			keep(t)
		}
	}
	l.current = &change.Layouts{Schema: schema, Doubts: doubts}
}
