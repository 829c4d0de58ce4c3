package explain

import (
	"context"
	"fmt"
	"slices"

	"unstale/canal"
	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/mapping"
)

// Origin is a template that can make a key.
type Origin struct {
	Action
	Template string
	// Unswept says that the key has a ':' where a sweep expects none.
	Unswept bool
	Rows    []Rows
}

// Rows are those of one table that make a key.
type Rows struct {
	Table change.Table
	// Where is what the key tells of them, as column=text.
	Where []string
	// Unique says that this names one row, which was looked for. Found is its primary key, or nil if it is gone.
	Unique bool
	Found  []Value
}

// OfKey lists the templates that can make a key, which may lack its target's prefix.
// With an error from Redis, they are still there.
func OfKey(ctx context.Context, s *bridge.Setup, schema change.Schema, key string) (origins []*Origin, err error) {
	prefixes := map[string]string{}
	for _, target := range s.Config.Targets {
		prefixes[target.Name] = target.Prefix
	}
	for _, o := range s.Rules.Owned(schema) {
		matcher, err := o.Sweep.Key.Compile()
		if err != nil {
			return nil, err
		}
		spellings := []string{key, prefixes[o.Sweep.Target] + key}
		i := slices.IndexFunc(spellings, func(key string) bool { return matcher.Match(key) || matcher.Ambiguous(key) })
		if i < 0 {
			continue
		}
		origin := &Origin{
			Action:   Action{Route: o.Sweep.Route, Key: spellings[i], Field: o.Field, anyField: true},
			Template: o.Template, Unswept: !matcher.Match(spellings[i]),
		}
		for _, source := range o.Sources {
			if err := origin.addRows(ctx, s.Source, source, schema[source.Table]); err != nil {
				return nil, err
			}
		}
		origins = append(origins, origin)
	}
	// A key that one template matches outright is no stray of another.
	if slices.ContainsFunc(origins, func(o *Origin) bool { return !o.Unswept }) {
		origins = slices.DeleteFunc(origins, func(o *Origin) bool { return o.Unswept })
	}
	var actions []*Action
	for _, origin := range origins {
		actions = append(actions, &origin.Action)
	}
	return origins, locate(ctx, s, actions)
}

func (o *Origin) addRows(ctx context.Context, db *canal.Source, source mapping.Source, layout *change.Layout) error {
	rows := Rows{Table: source.Table}
	if source.Exists == "" || o.Unswept {
		o.Rows = append(o.Rows, rows)
		return nil
	}
	matcher, err := source.Key.Compile()
	if err != nil || !matcher.Match(o.Key) { // the key holds the name of another table
		return err
	}
	where := canal.Where{SQL: source.Where}
	for i, group := range matcher.Groups(o.Key) {
		rows.Where = append(rows.Where, source.Columns[i]+"="+group)
		where.Args = append(where.Args, change.Arg{Kind: change.BinaryArg, Text: []byte(group)})
	}
	if rows.Unique = source.Unique; rows.Unique {
		primary := slices.DeleteFunc(slices.Clone(layout.Columns), func(c change.Column) bool { return !slices.Contains(layout.Unique[0], c.Name) })
		found, err := db.ReadRow(ctx, source.Table, primary, where)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", source.Table, err)
		}
		for i, value := range found {
			rows.Found = append(rows.Found, Value{primary[i], value.Text})
		}
	}
	o.Rows = append(o.Rows, rows)
	return nil
}

// Trace tells, for each of the keys that a source can read back, whether it has the row.
func Trace(ctx context.Context, db *canal.Source, source mapping.Source, keys []string) (map[string]bool, error) {
	matcher, err := source.Key.Compile()
	if err != nil {
		return nil, err
	}
	var asked []string
	var arguments [][]string
	for _, key := range keys {
		if groups := matcher.Groups(key); len(groups) > 0 {
			asked, arguments = append(asked, key), append(arguments, groups)
		}
	}
	exist, err := db.Exist(ctx, source.Exists, arguments)
	hasRow := map[string]bool{}
	for i, exists := range exist {
		hasRow[asked[i]] = exists
	}
	return hasRow, err
}
