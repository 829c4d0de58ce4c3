package suggest

import (
	"context"
	"errors"
	"slices"
	"strings"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/explain"
	"unstale/mapping"
)

// guess is a template for a shape, made of a unique key of a table.
type guess struct {
	namesake
	columns  []change.Column // for the shape's first variables; any others are wildcards
	template string
	partial  bool

	found, tried int
}

// fits holds if most keys have their row. The others may be cached misses, or left from deleted rows.
func (g guess) fits() bool { return g.found > 0 && g.found*10 >= g.tried*8 }

// guesses lists the ways in which a table's unique keys could fill a shape, the fuller ones first.
func (c *catalog) guesses(s shape, n namesake) (guesses []guess) {
	layout := c.schema[n.table]
	for _, names := range layout.Unique {
		orders := [][]string{names}
		if len(names) == 2 {
			orders = append(orders, []string{names[1], names[0]})
		}
		for _, order := range orders {
			g := guess{namesake: n, partial: len(order) < len(s.kinds)}
			for _, name := range order {
				if i := change.IndexOf(layout.Columns, name); i >= 0 {
					g.columns = append(g.columns, layout.Columns[i])
				}
			}
			if g.template = s.template(g.columns); g.template != "" && len(g.columns) == len(order) {
				guesses = append(guesses, g)
			}
		}
	}
	slices.SortStableFunc(guesses, func(a, b guess) int { return len(b.columns) - len(a.columns) })
	return guesses
}

// template puts columns in place of the first variables, or is empty if their types do not suit.
func (s shape) template(columns []change.Column) string {
	suits := len(columns) <= len(s.kinds)
	template := s.spell(func(i int) string {
		if i >= len(columns) {
			return "*"
		}
		placeholder := placeholder(s.kinds[i], columns[i])
		suits = suits && placeholder != ""
		return "<" + placeholder + ">"
	})
	if !suits {
		return ""
	}
	return template
}

func placeholder(k kind, column change.Column) string {
	name := mapping.Name(column.Name)
	switch stored := mapping.KindOf(column); {
	case stored == change.IntegerArg && k != integer:
		return ""
	case stored == change.BinaryArg && k == uuid:
		return "uuid(" + name + ")"
	case stored == change.BinaryArg && k == digest:
		return "hex(" + name + ")"
	}
	return name
}

// try counts the keys that have their row. It goes by the rule that would be written, so the count is that rule's.
func (f *finder) try(ctx context.Context, g guess, keys []string) (guess, error) {
	g.found, g.tried = 0, len(keys)
	rules, err := mapping.Compile([]mapping.Rule{g.rule()}, mapping.Options{Prefixes: map[string]string{mapping.DefaultTarget: ""}})
	schema := change.Schema{g.table: f.schema[g.table]}
	if err != nil || rules.Validate(schema) != nil {
		return g, nil // the guess is no good, which is an answer
	}
	source := rules.Owned(schema)[0].Sources[0]
	if !source.Unique {
		return g, nil
	}
	hasRow, err := explain.Trace(ctx, f.db, source, keys)
	for _, found := range hasRow {
		if found {
			g.found++
		}
	}
	if _, refused := errors.AsType[*canal.QueryError](err); refused { // as for a table that may be listed and not read
		return g, nil
	}
	return g, err
}

func (g guess) rule() mapping.Rule {
	return ruleFor(g.table, g.template, g.partial)
}

func ruleFor(t change.Table, template string, pattern bool) mapping.Rule {
	rule := mapping.Rule{Table: mapping.Names{mapping.Literal(t.String())}}
	if pattern {
		rule.Patterns = []string{template}
	} else {
		rule.Keys = []string{template}
	}
	return rule
}

// allowColons marks the placeholders of columns that hold a ':', which check would ask for.
func (f *finder) allowColons(ctx context.Context, g guess) (string, error) {
	var names []string
	for _, column := range g.columns {
		if mapping.KindOf(column) != change.IntegerArg && strings.Contains(g.template, "<"+mapping.Name(column.Name)+">") {
			names = append(names, column.Name)
		}
	}
	if len(names) == 0 {
		return g.template, nil
	}
	names, err := f.db.WithColons(ctx, g.table, f.schema[g.table], names)
	for _, name := range names {
		g.template = strings.ReplaceAll(g.template, "<"+mapping.Name(name)+">", "<"+mapping.Name(name)+":any>")
	}
	return g.template, err
}

func (g guess) columnNames() string {
	names := make([]string, len(g.columns))
	for i, column := range g.columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
