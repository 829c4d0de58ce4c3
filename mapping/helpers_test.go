package mapping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/mapping"
)

var options = mapping.Options{Prefixes: map[string]string{"default": "", "django": ":1:"}}

func decode(tb testing.TB, text string) []mapping.Rule {
	tb.Helper()
	if !strings.Contains(text, "[[rule]]") {
		text = "[[rule]]\n" + text
	}
	var file struct{ Rule []mapping.Rule }
	meta, err := toml.Decode(text, &file)
	require.NoError(tb, err)
	require.Empty(tb, meta.Undecoded())
	return file.Rule
}

func compile(tb testing.TB, text string) *mapping.Rules {
	tb.Helper()
	rules, err := mapping.Compile(decode(tb, text), options)
	require.NoError(tb, err)
	return rules
}

func compileKeys(keys ...string) (*mapping.Rules, error) {
	return mapping.Compile([]mapping.Rule{{Table: mapping.Names{"shop.p"}, Keys: keys}}, options)
}

func shop(name string) change.Table { return change.Table{Database: "shop", Name: name} }

// columns reads a list such as "id int unsigned, slug varchar".
func columns(list string) (columns []change.Column) {
	for definition := range strings.SplitSeq(list, ",") {
		words := strings.Fields(definition)
		columns = append(columns, change.Column{Name: words[0], Type: words[1], Unsigned: len(words) > 2})
	}
	return columns
}

func table(list string, cascades ...change.ForeignKey) *change.Layout {
	all := columns(list)
	return &change.Layout{Columns: all, Unique: [][]string{{all[0].Name}}, Cascades: cascades}
}

func products() change.Schema {
	return change.Schema{shop("p"): table("id int, cat int, slug varchar, v int")}
}

const null, unknown = "(null)", "(unknown)"

func values(texts ...string) []change.Value {
	values := make([]change.Value, len(texts))
	for i, text := range texts {
		switch text {
		case null:
			values[i].State = change.Null
		case unknown:
		default:
			values[i] = change.Value{Text: []byte(text), State: change.Known}
		}
	}
	return values
}

func inserted(texts ...string) *change.Row { return &change.Row{After: values(texts...)} }
func deleted(texts ...string) *change.Row  { return &change.Row{Before: values(texts...)} }

func updated(before []string, after ...string) *change.Row {
	row := &change.Row{Before: values(before...), After: values(after...)}
	for i := range before {
		row.Changed = append(row.Changed, before[i] != after[i] && after[i] != unknown)
	}
	return row
}

type recorder struct {
	keys    []string
	routes  []int
	sweeps  []change.Sweep
	lookups []change.Lookup
}

func (r *recorder) Key(k change.Key) {
	name := string(k.Name)
	if k.Field != nil {
		name += " / " + string(k.Field)
	}
	r.keys, r.routes = append(r.keys, name), append(r.routes, k.Route)
}
func (r *recorder) Sweep(s change.Sweep)   { r.sweeps = append(r.sweeps, s) }
func (r *recorder) Lookup(l change.Lookup) { r.lookups = append(r.lookups, l) }

// summary lists the keys, then the sweeps, then the look-ups.
func (r *recorder) summary() []string {
	lines := r.keys
	for _, s := range r.sweeps {
		line := "sweep " + s.Key.Glob
		if s.Field.Glob != "" {
			line += " / " + s.Field.Glob
		}
		if s.Unless != "" {
			line += " unless " + strings.TrimPrefix(s.Unless, "SELECT 1 FROM `shop`.")
		}
		lines = append(lines, line)
	}
	for _, l := range r.lookups {
		line := l.SQL
		for _, arg := range l.Args {
			line += fmt.Sprintf(" [%s]", arg.Text)
		}
		lines = append(lines, line)
	}
	return lines
}

func mapRow(tb testing.TB, rules *mapping.Rules, s change.Schema, name string, row *change.Row) *recorder {
	tb.Helper()
	binding := rules.Bind(shop(name), s[shop(name)].Columns, s)
	require.NotNil(tb, binding)
	out := &recorder{}
	binding.Map(row, out)
	return out
}

func matcher(tb testing.TB, p change.Pattern) change.Matcher {
	tb.Helper()
	m, err := p.Compile()
	require.NoError(tb, err)
	return m
}
