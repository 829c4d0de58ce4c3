package mapping

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"unstale/internal/change"
)

// Validate checks the rules against the tables. Its error joins a *Problem for
// each mistake. Tables and columns that the schema knows as dropped pass.
func (r *Rules) Validate(s change.Schema) error {
	var (
		problems []error
		tables   []string
	)
	for _, t := range slices.SortedFunc(maps.Keys(s), compareTables) {
		tables = append(tables, t.String())
	}
	for _, rule := range r.rules {
		for _, selector := range rule.selectors {
			// The tables of a pattern tend to be alike: the first that fails speaks for all.
			for _, m := range selector.matchesIn(s) {
				found := checkTable(m, s, tables)
				for _, problem := range found {
					problems = append(problems, rule.place(problem))
				}
				if len(found) > 0 {
					break
				}
			}
		}
	}
	return errors.Join(problems...)
}

func checkTable(m match, s change.Schema, tables []string) []*Problem {
	layout := s[m.table]
	if layout == nil {
		fix := suggest(m.table.String(), tables, "check its spelling and case, and that the account may SELECT from it")
		return []*Problem{mistake(fix, "there is no table %s", m.table).about(m.table)}
	}
	if len(layout.Columns) == 0 {
		return nil
	}
	f := schemaFeed(m, s)
	return slices.Concat(f.checkNames(), f.checkTypes())
}

func (f *feed) checkNames() (problems []*Problem) {
	names := slices.Concat(f.rule.IgnoreColumns, f.rule.OnlyWhenChanged)
	for _, in := range f.inputs {
		if !containsName(names, f.name(in.slot)) {
			names = append(names, f.name(in.slot))
		}
	}
	for _, name := range names {
		if _, found := findColumn(name, f.layout.Columns, f.layout.Former); !found {
			known := f.knownNames()
			fix := suggest(name, known, "use one of "+strings.Join(known, ", "))
			problems = append(problems, mistake(fix, "%s has no column %q", f.match.table, name).about(f.match.table))
		}
	}
	if f.rule.query != nil {
		for _, name := range f.rule.query.quoted {
			if change.IndexOf(f.layout.Columns, name) >= 0 {
				problems = append(problems, quotedPlaceholder(name))
			}
		}
	}
	return problems
}

func (f *feed) knownNames() []string {
	names := columnNames(f.layout.Columns)
	for _, c := range f.match.captures {
		names = append(names, c.name)
	}
	if result := f.rule.result.Load(); result != nil {
		names = append(names, columnNames(*result)...)
	}
	return names
}

var textlessTypes = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
	"geometrycollection", "geomcollection", "vector",
}

func (f *feed) checkTypes() (problems []*Problem) {
	for _, e := range f.rule.entries {
		if e.route.Target != f.rule.entries[0].route.Target {
			break // the other targets have the same templates
		}
		slices.Concat(e.key, e.field).walk(func(x, call *expr) {
			if x.function != fnVariable {
				return
			}
			column := f.types[x.slot]
			if fix := misuse(column, call); fix != "" {
				problems = append(problems, mistake(fix, "%q cannot use %q, whose type is %s", e.source.Key, f.name(x.slot), column.Type))
			}
		})
	}
	return problems
}

// misuse returns the fix if the column's type does not suit the call that it is passed to, which may be nil.
func misuse(column change.Column, call *expr) (fix string) {
	switch {
	case slices.Contains(textlessTypes, column.Type):
		return "make the key from a column that has text"
	case call == nil || column.Type == "":
	case call.function == fnUUID && !isBinary(column):
		return "uuid takes 16 bytes; write any other column without it"
	case call.function == fnJSON && column.Type != "json" && !isText(column) && !isBinary(column):
		return "give json a JSON or text column"
	case call.function == fnDate && !strings.HasPrefix(columnShape(column), dateShape) && !isText(column):
		return "give date a DATE, DATETIME or TIMESTAMP column"
	}
	return ""
}
