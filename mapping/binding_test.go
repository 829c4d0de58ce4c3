package mapping_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/mapping"
)

const onProducts = "table = 'shop.p'\n"

func TestMap(t *testing.T) {
	const keys = `keys = ["p:<id>", "cat:<cat>:<slug>", "all"]` + "\n"
	old := []string{"1", "7", "a", "0"}
	hidden := updated(old, "1", "7", "a", "1")
	hidden.Changed = append(hidden.Changed, true)
	for name, c := range map[string]struct {
		rule string
		row  *change.Row
		want []string
	}{
		"insert":             {keys, inserted(old...), []string{"p:1", "cat:7:a", "all"}},
		"delete":             {keys, deleted(old...), []string{"p:1", "cat:7:a", "all"}},
		"old and new":        {keys, updated(old, "1", "8", "a", "0"), []string{"cat:7:a", "p:1", "cat:8:a", "all"}},
		"null beats unknown": {keys, inserted("1", null, unknown, "0"), []string{"p:1", "all"}},
		"minimal image": {
			keys, updated([]string{"1", unknown, unknown, unknown}, unknown, "8", unknown, unknown),
			[]string{"p:1", "all", "sweep cat:*:*", "sweep cat:8:*"},
		},
		"ignored":           {keys + `ignore_columns = ["V"]`, hidden, nil},
		"not only ignored":  {keys + `ignore_columns = ["v"]`, updated(old, "2", "7", "a", "1"), []string{"p:1", "p:2", "cat:7:a", "all"}},
		"not listed":        {keys + `only_when_changed = ["v"]`, updated(old, "2", "7", "a", "0"), nil},
		"listed":            {keys + `only_when_changed = ["v"]`, hidden, []string{"p:1", "cat:7:a", "all"}},
		"filters and adds":  {keys + `only_when_changed = ["v"]`, inserted(old...), []string{"p:1", "cat:7:a", "all"}},
		"pattern":           {`patterns = ["s:<slug>:*", "t:<id>"]`, inserted("1", "7", "a*", "0"), []string{"t:1", `sweep s:a\*:*`}},
		"hash field":        {`hash_fields = [{key = "h", field = "<id>"}]`, deleted(old...), []string{"h / 1"}},
		"unknown field":     {`hash_fields = [{key = "h", field = "f<id>"}]`, deleted(unknown, "7", "a", "0"), []string{"sweep h / f*"}},
		"unreadable values": {`keys = ['d:<date(slug, "%Y")>']`, updated(old, "1", "7", "", "0"), []string{"sweep d:*"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, mapRow(t, compile(t, onProducts+c.rule), products(), "p", c.row).summary())
		})
	}
}

func TestSweepsFollowEachRow(t *testing.T) {
	binding := compile(t, onProducts+`patterns = ["s:<slug>:<cat>:*"]`).Bind(shop("p"), products()[shop("p")].Columns, products())
	out := &recorder{}
	for _, slug := range []string{"é", "é", "b"} {
		binding.Map(inserted("1", unknown, slug, "0"), out)
	}
	assert.Equal(t, change.Pattern{Glob: "s:Ã©:*:*", Exact: `(?s)^s:Ã©:(?:0|-?[1-9][0-9]*):.*$`, Literal: "s:Ã©:"}, out.sweeps[0].Key)
	assert.Equal(t, out.sweeps[0], out.sweeps[1])
	assert.Equal(t, "s:b:*:*", out.sweeps[2].Key.Glob)
	assert.Equal(t, "s:*:*:*", out.sweeps[2].WideKey.Glob)
}

func TestTargetsAndActions(t *testing.T) {
	rules := compile(t, onProducts+`target = ["django", "default"]
		tag_sets = [{key = "tag:<id>", member_prefix = "page:"}]
		incr = ["version"]`)
	out := mapRow(t, rules, products(), "p", inserted("1", "7", "a", "0"))
	assert.Equal(t, []string{"tag:1", "version", ":1:tag:1", ":1:version"}, out.keys)
	assert.Equal(t, change.Route{Rule: "shop.p", Target: "django", Action: change.DeleteMembers, MemberPrefix: ":1:page:"}, rules.Routes()[out.routes[2]])
	assert.Equal(t, change.Route{Rule: "shop.p", Target: "default", Action: change.Increment}, rules.Routes()[out.routes[1]])
}

func TestNeeds(t *testing.T) {
	schema := products()
	needs := func(rule string) change.Needs {
		return compile(t, onProducts+rule).Bind(shop("p"), schema[shop("p")].Columns, schema).Needs()
	}
	assert.Equal(t, change.Needs{Columns: []int{0, 2}}, needs(`keys = ["a<slug>", "b<id><SLUG>"]`))
	assert.Equal(t, change.Needs{Columns: []int{1}, AllChanges: true}, needs("keys = ['a<cat>']\nignore_columns = ['v']"))
}

func TestDroppedColumnWidensOnlyItsTemplates(t *testing.T) {
	rules := compile(t, onProducts+"keys = ['p:<id>', 'cat:<cat>']\nonly_when_changed = ['cat']")
	schema := change.Schema{shop("p"): {Columns: columns("id int, category int"), Former: columns("cat int")}}
	require.NoError(t, rules.Validate(schema))
	require.ErrorContains(t, rules.Bind(shop("p"), schema[shop("p")].Columns, schema).Err(), `no column "cat"`)
	out := mapRow(t, rules, schema, "p", updated([]string{"1", "7"}, "1", "8"))
	assert.Equal(t, []string{"p:1", "sweep cat:*"}, out.summary())
	assert.False(t, matcher(t, out.sweeps[0].Key).Match("cat:top"))
}

type counter struct{ keys, sweeps int }

func (c *counter) Key(change.Key)       { c.keys++ }
func (c *counter) Sweep(change.Sweep)   { c.sweeps++ }
func (c *counter) Lookup(change.Lookup) {}

func hotPath(tb testing.TB, rule string) (*mapping.Binding, *change.Row) {
	tb.Helper()
	before := []string{"123456", "7", "0123456789abcdef", "0"}
	binding := compile(tb, onProducts+rule).Bind(shop("p"), products()[shop("p")].Columns, products())
	return binding, updated(before, "123456", "8", before[2], "1")
}

func TestMapDoesNotAllocate(t *testing.T) {
	binding, row := hotPath(t, `keys = ["p:<id>", "c:<cat>", "h<hex(slug)><hex(id)>", "u<uuid(slug)>", 'm<md5("a", slug)>', "s<sha1(id)><sha256(lower(slug))>"]
		patterns = ["search:*"]`)
	out := &counter{}
	assert.Zero(t, testing.AllocsPerRun(99, func() { binding.Map(row, out) }))
	assert.Equal(t, counter{keys: 700, sweeps: 100}, *out)
}

func BenchmarkMap(b *testing.B) {
	for name, keys := range map[string]string{
		"plain":  `keys = ["product:<id>", "product:<id>:detail"]`,
		"uuid":   `keys = ["product:<uuid(slug)>"]`,
		"digest": `keys = ['flag<md5("switch:", slug)>']`,
	} {
		b.Run(name, func(b *testing.B) {
			binding, row := hotPath(b, keys)
			out := &counter{}
			b.ReportAllocs()
			for b.Loop() {
				binding.Map(row, out)
			}
		})
	}
}

// BenchmarkStart has 500 rules, half of them patterns, on 2,000 tables in short chains of cascades.
func BenchmarkStart(b *testing.B) {
	schema := change.Schema{}
	var written []mapping.Rule
	for i := range 500 {
		for shard := range 4 {
			parent := references("parent_id", fmt.Sprintf("t%d_%d", i, shard-1), change.Cascade, change.Cascade)
			schema[shop(fmt.Sprintf("t%d_%d", i, shard))] = table("id int, parent_id int", parent)
		}
		name := fmt.Sprintf("shop.t%d_%s", i, []string{"3", "<n:int>"}[i%2])
		written = append(written, mapping.Rule{Table: mapping.Names{name}, Keys: []string{fmt.Sprintf("t%d:<id>", i)}})
	}
	for b.Loop() {
		rules, err := mapping.Compile(written, options)
		require.NoError(b, err)
		require.NoError(b, rules.Validate(schema))
		for t, layout := range schema {
			rules.Bind(t, layout.Columns, schema)
		}
	}
}
