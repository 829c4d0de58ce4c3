package mapping

import (
	"bytes"
	"slices"
	"strings"

	"unstale/internal/change"
)

// trigger sets off cascades when a logged row changes the key that a foreign key refers to.
type trigger struct {
	on            event
	columns       []int // of that key in the row; -1 for one that the rows lack
	cascades      []*cascade
	before, after []change.Value
}

type event uint8

const (
	keyDeleted event = iota
	keyUpdated
	// keyAppeared closes the gap in a sweep that spares the keys of living parents:
	// a parent that a cascade deleted may be back, childless, before the sweep asks.
	keyAppeared
)

// cascade is one rule applied to rows that change unlogged.
type cascade struct {
	*feed
	effect effect
	// old are the direct entries whose old key no row may have afterwards.
	old []oldKey
}

type oldKey struct {
	*entry
	inputs []input
	// orphans sweeps the keys whose rows are gone. It has no Unless if the keys do not tell.
	orphans change.Sweep
	// complete says that orphans asks about every column in the entry.
	complete bool
	// respelt says that a child may spell the foreign key otherwise than its
	// parent does, since a collation takes "ACME" for "acme".
	respelt bool
}

func (r *Rules) triggers(t change.Table, columns []change.Column, s change.Schema) (triggers []*trigger) {
	family := r.familyOf(s)
	canVanish := slices.ContainsFunc(layoutOf(t, s).Cascades, func(k change.ForeignKey) bool { return k.OnDelete == change.Cascade })
	for _, l := range family.children[t] {
		add := func(on event, cascades []*cascade) {
			if len(cascades) == 0 {
				return
			}
			size := len(l.ParentColumns)
			trigger := &trigger{on: on, cascades: cascades, before: make([]change.Value, size), after: make([]change.Value, size)}
			for _, name := range l.ParentColumns {
				trigger.columns = append(trigger.columns, change.IndexOf(columns, name))
			}
			triggers = append(triggers, trigger)
		}
		add(keyDeleted, r.cascades(family.effects(l, true), s))
		add(keyUpdated, r.cascades(family.effects(l, false), s))
		if first, ok := loggedEffect(l, true).through(l); ok && canVanish {
			add(keyAppeared, onlyParentKeys(r.cascades([]effect{first}, s)))
		}
	}
	return triggers
}

func (r *Rules) cascades(effects []effect, s change.Schema) (cascades []*cascade) {
	for _, e := range effects {
		for _, m := range r.matches(e.child) {
			if !e.deleted && !slices.ContainsFunc(e.Columns, m.rule.reactsTo) {
				continue
			}
			c := &cascade{feed: schemaFeed(m, s), effect: e}
			for _, entry := range c.direct {
				if inputs := c.inputsOf(entry.slots); e.deleted || slices.ContainsFunc(inputs, c.inForeignKey) {
					c.old = append(c.old, c.newOldKey(entry, inputs))
				}
			}
			cascades = append(cascades, c)
		}
	}
	return cascades
}

// onlyParentKeys narrows cascades to the keys that a sweep would spare for a living parent.
func onlyParentKeys(cascades []*cascade) []*cascade {
	return slices.DeleteFunc(cascades, func(c *cascade) bool {
		c.old = slices.DeleteFunc(c.old, func(k oldKey) bool { return !c.isParentKey(k) })
		return len(c.old) == 0
	})
}

func (c *cascade) inForeignKey(in input) bool { return containsName(c.effect.Columns, c.name(in.slot)) }

// isParentKey reports whether the key is made of the whole foreign key and nothing else.
func (c *cascade) isParentKey(k oldKey) bool {
	return k.complete && !k.wildcard && len(k.inputs) == len(c.effect.Columns) &&
		!slices.ContainsFunc(k.inputs, func(in input) bool { return !c.inForeignKey(in) })
}

func (c *cascade) newOldKey(e *entry, inputs []input) oldKey {
	k := oldKey{entry: e, inputs: inputs}
	p := c.newProbe(e)
	unprobed := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return containsName(p.columns, c.name(in.slot)) })
	// A row that is found must prove that the key is not one that the cascade touched.
	if !p.holds(c.effect.Columns) && !p.holdsAny(c.layout.Unique) ||
		!c.effect.deleted && slices.ContainsFunc(unprobed, c.inForeignKey) {
		return k
	}
	k.complete = len(unprobed) == 0
	k.respelt = slices.ContainsFunc(inputs, func(in input) bool { return c.inForeignKey(in) && isText(c.types[in.slot]) })
	field := c.pattern(e.field, nil)
	k.orphans = change.Sweep{Route: e.route, Key: p.key, Field: field, WideKey: p.key, WideField: field, Unless: p.sql(c.match.table, p.columns)}
	if (c.effect.parentVanished || k.respelt) && c.isParentKey(k) {
		// Asking the parent spares the keys of parents that merely have no children.
		columns := make([]string, len(p.columns))
		for i, name := range p.columns {
			columns[i] = c.effect.ParentColumns[indexOfName(c.effect.Columns, name)]
		}
		k.orphans.Unless = p.sql(c.effect.Parent, columns)
	}
	return k
}

func (t *trigger) mapRow(row *change.Row, out change.Output) {
	if !t.fires(row) {
		return
	}
	for _, c := range t.cascades {
		if t.on == keyAppeared {
			c.mapOldKeys(t.after, out)
			continue
		}
		c.mapOldKeys(t.before, out)
		c.lookUp(out)
		if !c.effect.deleted {
			c.mapNewKeys(t.after, out)
			c.lookUp(out)
		}
	}
}

// fires also loads the row's key.
func (t *trigger) fires(row *change.Row) bool {
	update := row.Before != nil && row.After != nil
	if update && !anyChanged(row, t.columns) && !slices.Contains(t.columns, -1) {
		return false
	}
	switch t.on {
	case keyDeleted:
		return row.After == nil && t.load(t.before, row, row.Before)
	case keyAppeared:
		return row.After != nil && t.load(t.after, row, row.After)
	default:
		if !update {
			return false
		}
		t.load(t.after, row, row.After)
		return t.load(t.before, row, row.Before) && !slices.EqualFunc(t.before, t.after, func(a, b change.Value) bool {
			return a.State == change.Known && b.State == change.Known && bytes.Equal(a.Text, b.Text)
		})
	}
}

// load reads the key from an image, and reports whether a child could refer to it.
func (t *trigger) load(key []change.Value, row *change.Row, image []change.Value) bool {
	for i, column := range t.columns {
		key[i] = valueOf(row, image, column)
	}
	return !slices.ContainsFunc(key, func(v change.Value) bool { return v.State == change.Null })
}

func (o origin) value(key []change.Value) change.Value {
	switch o {
	case unknownOrigin:
		return change.Value{}
	case nullOrigin:
		return change.Value{State: change.Null}
	default:
		return key[o]
	}
}

func (c *cascade) load(side []origin, key []change.Value) {
	for _, in := range c.inputs {
		c.values[in.slot] = c.effect.originOf(c.name(in.slot), side).value(key)
	}
}

// mapOldKeys asks no look-up for old keys: by the time it ran, the rows could have moved on.
func (c *cascade) mapOldKeys(key []change.Value, out change.Output) {
	c.load(c.effect.before, key)
	for _, k := range c.old {
		_, state := c.key(k.entry)
		bound := slices.ContainsFunc(k.inputs, func(in input) bool { return c.values[in.slot].State == change.Known })
		if state == change.Unknown && k.orphans.Unless != "" && (k.complete || !bound) {
			out.Sweep(k.orphans)
			continue
		}
		c.emit(k.entry, out)
		if k.respelt && k.complete {
			out.Sweep(k.orphans)
		}
	}
}

// mapNewKeys finds the updated rows by their new foreign key, where that alone does not make a key.
func (c *cascade) mapNewKeys(key []change.Value, out change.Output) {
	c.load(c.effect.after, key)
	var waiting []*entry
	for _, e := range c.direct {
		if _, state := c.key(e); state == change.Unknown {
			waiting = append(waiting, e)
		} else {
			c.emit(e, out)
		}
	}
	var selected []string
	for _, in := range c.inputsOf(slotsOf(waiting)) {
		if c.values[in.slot].State == change.Unknown && in.column >= 0 {
			selected = append(selected, change.QuoteName(c.types[in.slot].Name))
		}
	}
	conditions, args := c.newKeyConditions(key)
	if len(selected) == 0 || len(conditions) == 0 {
		c.emitAll(waiting, out)
		return
	}
	sql := "SELECT " + strings.Join(selected, ", ") + " FROM " + c.match.table.SQL() + " WHERE " + strings.Join(conditions, " AND ")
	c.postpone(waiting, sql, args, out)
}

func (c *cascade) newKeyConditions(key []change.Value) (conditions []string, args []change.Arg) {
	for i, name := range c.effect.Columns {
		switch value := c.effect.after[i].value(key); value.State {
		case change.Null:
			conditions = append(conditions, change.QuoteName(name)+" IS NULL")
		case change.Known:
			column, _ := findColumn(name, c.layout.Columns)
			conditions, args = append(conditions, change.QuoteName(name)+" = ?"), append(args, NewArg(column, value))
		case change.Unknown:
		}
	}
	return conditions, args
}
