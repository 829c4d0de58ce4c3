package mapping

import (
	"iter"
	"slices"
	"strings"
	"time"

	"unstale/internal/change"
)

// Widen covers every key that the rules could make from t and, if cascading,
// from the tables that its foreign keys reach.
func (r *Rules) Widen(t change.Table, s change.Schema, cascading bool, out change.Output) {
	seen := map[change.Table]bool{t: true}
	for queue := []change.Table{t}; len(queue) > 0; queue = queue[1:] {
		for _, m := range r.matches(queue[0]) {
			schemaFeed(m, s).emitAll(m.rule.entries, out)
		}
		if !cascading {
			return
		}
		for _, l := range r.familyOf(s).children[queue[0]] {
			if !seen[l.child] {
				seen[l.child], queue = true, append(queue, l.child)
			}
		}
	}
}

// WidenRule covers every key that the rule could make from any of its tables.
func (r *Rules) WidenRule(label string, s change.Schema, out change.Output) {
	rule := r.byLabel[label]
	if rule == nil {
		return
	}
	seen := map[change.Sweep]bool{}
	for m := range rule.tables(s) {
		m.captured = nil
		f := schemaFeed(m, s)
		for _, e := range rule.entries {
			if sweep := f.wideSweep(e); !seen[sweep] {
				seen[sweep] = true
				f.emit(e, out)
			}
		}
	}
}

// tables yields the rule's tables. A pattern that matches none yields a
// nameless one, since keys may be left from tables that are gone.
func (r *rule) tables(s change.Schema) iter.Seq[match] {
	return func(yield func(match) bool) {
		for _, selector := range r.selectors {
			matches := selector.matchesIn(s)
			if len(matches) == 0 {
				matches = []match{{selector: selector}}
			}
			for _, m := range matches {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// Owned is the set of keys that one template can make on one target.
type Owned struct {
	Sweep    change.Sweep // with nothing bound
	Template string       // as written
	Field    string       // as written, for a hash
	// TTL is the rule's, where it deletes whole keys. Counters, hashes and tag sets must not expire.
	TTL     time.Duration
	Sources []Source
}

// Source is a table that feeds an Owned.
type Source struct {
	Table change.Table
	// TextColumns are those in which a ':' would hide a key from a sweep.
	TextColumns []string
	// Exists finds the rows behind a key, given the groups of Key bound as bytes.
	// Both are empty if no column can be read back from a key.
	Key    change.Pattern
	Exists string
	Unique bool // the groups hold a unique key
	// Columns names the column in each group, and Where is the condition of Exists.
	Columns []string
	Where   string
}

// Owned lists every template of every rule, once for each shape that its tables give it.
func (r *Rules) Owned(s change.Schema) (owned []Owned) {
	for _, rule := range r.rules {
		type identity struct {
			entry *entry
			sweep change.Sweep
		}
		indexes := map[identity]int{}
		for m := range rule.tables(s) {
			f := schemaFeed(m, s)
			for _, e := range rule.entries {
				id := identity{e, f.wideSweep(e)}
				if _, seen := indexes[id]; !seen {
					o := Owned{Sweep: id.sweep, Template: e.source.Key, Field: e.source.Field}
					if e.route.Action == change.Delete {
						o.TTL = rule.TTL
					}
					indexes[id], owned = len(owned), append(owned, o)
				}
				if o := &owned[indexes[id]]; m.table != (change.Table{}) {
					o.Sources = append(o.Sources, f.source(e))
				}
			}
		}
	}
	return owned
}

func (f *feed) source(e *entry) Source {
	source := Source{Table: f.match.table}
	if p := f.newProbe(e); len(p.columns) > 0 {
		source.Key, source.Exists, source.Unique = p.key, p.sql(f.match.table, p.columns), p.holdsAny(f.layout.Unique)
		source.Columns, source.Where = p.columns, p.where(p.columns)
	}
	for _, p := range slices.Concat(e.key, e.field) {
		for _, in := range f.inputs {
			column := f.types[in.slot]
			if p.hint == "" && passesColon(p.expr, in.slot) && f.shapes[in.slot] == textShape && column.Labels == nil &&
				!slices.Contains(source.TextColumns, column.Name) {
				source.TextColumns = append(source.TextColumns, column.Name)
			}
		}
	}
	return source
}

// passesColon reports whether a ':' in the variable ends up in the text of e, which may be nil.
func passesColon(e *expr, slot int) bool {
	switch {
	case e == nil:
		return false
	case e.function == fnVariable:
		return e.slot == slot
	case e.function == fnReplace:
		return (e.args[1].text != ":" || strings.Contains(e.args[2].text, ":")) && passesColon(e.args[0], slot)
	default:
		return slices.Contains([]function{fnLower, fnUpper, fnDefault}, e.function) &&
			slices.ContainsFunc(e.args, func(arg *expr) bool { return passesColon(arg, slot) })
	}
}
