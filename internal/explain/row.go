package explain

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/mapping"
)

// Value is a column's value.
type Value struct {
	Column change.Column
	Text   []byte
}

// String spells the value as ParseKey takes it.
func (v Value) String() string {
	if mapping.KindOf(v.Column) == change.BinaryArg {
		return fmt.Sprintf("%s=0x%x", v.Column.Name, v.Text)
	}
	return fmt.Sprintf("%s=%s", v.Column.Name, v.Text)
}

// ParseKey reads the values of a table's primary key in order, or those of any columns as column=value.
func ParseKey(t change.Table, layout *change.Layout, words []string) ([]Value, error) {
	names, texts := make([]string, len(words)), make([]string, len(words))
	named := true
	for i, word := range words {
		var cut bool
		names[i], texts[i], cut = strings.Cut(word, "=")
		named = named && cut && change.IndexOf(layout.Columns, names[i]) >= 0
	}
	switch {
	case named && len(words) > 0:
	case len(layout.Unique) == 0:
		return nil, fmt.Errorf("%s has no primary key; name its row with column=value", t)
	case len(words) != len(layout.Unique[0]):
		return nil, fmt.Errorf("give one value for each column of the primary key of %s: %s", t, strings.Join(layout.Unique[0], ", "))
	default:
		names, texts = layout.Unique[0], words
	}
	key := make([]Value, len(words))
	for i, name := range names {
		at := change.IndexOf(layout.Columns, name)
		if at < 0 {
			return nil, fmt.Errorf("the column %s of %s is hidden; name its row with column=value", name, t)
		}
		var err error
		if key[i], err = parseValue(layout.Columns[at], texts[i]); err != nil {
			return nil, err
		}
	}
	return key, nil
}

func parseValue(column change.Column, text string) (Value, error) {
	digits, isHex := strings.CutPrefix(text, "0x")
	switch kind := mapping.KindOf(column); {
	case kind == change.IntegerArg:
		// MySQL would take any other text for 0.
		n, ok := new(big.Int).SetString(text, 10)
		if !ok {
			return Value{}, fmt.Errorf("%s takes an integer, and %q is none", column.Name, text)
		}
		text = n.String()
	case kind == change.BinaryArg && isHex:
		bytes, err := hex.DecodeString(digits)
		if err != nil {
			return Value{}, fmt.Errorf("%s takes pairs of hexadecimal digits after 0x", column.Name)
		}
		text = string(bytes)
	}
	return Value{column, []byte(text)}, nil
}

// Row is what a change to one row does.
type Row struct {
	// Missing says that there is no such row, so that only the given columns are known.
	Missing bool
	Actions []*Action
}

// OfRow maps a row as the daemon would. With an error from Redis, the keys are still there.
func OfRow(ctx context.Context, s *bridge.Setup, schema change.Schema, t change.Table, key []Value) (*Row, error) {
	columns := schema[t].Columns
	binding := s.Rules.Bind(t, columns, schema)
	values, found, err := read(ctx, s, t, columns, binding.Needs().Columns, key)
	if err != nil {
		return nil, err
	}
	var b bridge.Builder
	binding.Map(&change.Row{After: values}, &b)
	direct := b.Take()
	direct.CopyTo(&b)
	for _, lookup := range direct.Lookups {
		if err := s.Resolve(ctx, lookup, &b); err != nil {
			return nil, fmt.Errorf("the lookup of rule %s fails: %w", lookup.Rule, err)
		}
	}
	row := &Row{Missing: !found, Actions: actionsOf(b.Take(), s.Rules.Routes())}
	return row, locate(ctx, s, row.Actions)
}

// read gives a value for each of the table's columns. Those that are neither needed nor in the key stay unknown.
func read(ctx context.Context, s *bridge.Setup, t change.Table, columns []change.Column, needed []int, key []Value) (values []change.Value, found bool, err error) {
	values, needed = make([]change.Value, len(columns)), slices.Clone(needed)
	var keyColumns, wanted []change.Column
	var args []change.Arg
	for _, v := range key {
		i := change.IndexOf(columns, v.Column.Name)
		values[i], needed = change.Value{State: change.Known, Text: v.Text}, append(needed, i)
		keyColumns, args = append(keyColumns, v.Column), append(args, mapping.NewArg(v.Column, values[i]))
	}
	for _, i := range needed {
		wanted = append(wanted, columns[i])
	}
	row, err := s.Source.ReadRow(ctx, t, wanted, s.Source.Equal(keyColumns, args))
	for i, value := range row {
		values[needed[i]] = value
	}
	return values, row != nil, err
}

func actionsOf(batch change.Batch, routes []change.Route) (actions []*Action) {
	seen := map[Action]bool{}
	for key := range batch.Keys.All() {
		if a := (Action{Route: routes[key.Route], Key: string(key.Name), Field: string(key.Field)}); !seen[a] {
			seen[a], actions = true, append(actions, &a)
		}
	}
	for _, sweep := range batch.Sweeps {
		key, field := change.RunesToBytes(sweep.Key.Glob), change.RunesToBytes(sweep.Field.Glob)
		actions = append(actions, &Action{Route: sweep.Route, Key: key, Field: field, Pattern: true})
	}
	return actions
}
