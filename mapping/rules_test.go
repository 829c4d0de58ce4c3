package mapping_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/mapping"
)

func TestBadRules(t *testing.T) {
	const keys = "keys = ['k:<id>']\n"
	for rule, message := range map[string]string{
		keys:                                    "names no table",
		onProducts:                              "names no key",
		keys + "table = 'p'":                    "database.table",
		keys + "table = 'shop.p_*'":             "<x> for any text",
		keys + onProducts + "target = 'jango'":  `did you mean "django"?`,
		keys + onProducts + "ttl = 3600":        "under a second",
		keys + onProducts + "incr = ['k:<id>']": "both incremented and deleted",
		keys + onProducts + "ignore_columns = ['a']\nonly_when_changed = ['b']": "keep one",
		onProducts + "hash_fields = [{key = 'h'}]":                              "has no field",
		onProducts + "tag_sets = [{key = 't', member_prefix = '<id>'}]":         "has a placeholder",
		onProducts + "patterns = ['*']\ntarget = 'django'":                      "no letter or digit",
	} {
		written := decode(t, rule)
		written[0].Line = 12
		_, err := mapping.Compile(written, options)
		var problem *mapping.Problem
		require.ErrorAs(t, err, &problem, rule)
		assert.Equal(t, 12, problem.Line)
		assert.ErrorContains(t, problem, message)
	}
}

func TestValidate(t *testing.T) {
	schema := products()
	schema[shop("geo")] = table("id int, place point")
	for rule, message := range map[string]string{
		"table = 'shop.P'\nkeys = ['k']":                                                                `there is no table shop.P; did you mean "shop.p"?`,
		"table = 'shop.<t>'\nkeys = ['k<cat>']":                                                         `shop.geo has no column "cat"; use one of id, place, t`,
		"table = 'shop.geo'\nkeys = ['k<place>']":                                                       "whose type is point",
		onProducts + "keys = ['k<slg>']":                                                                `did you mean "slug"?`,
		onProducts + "keys = ['k']\nignore_columns = ['w']":                                             `no column "w"`,
		onProducts + "keys = ['k<uuid(slug)>']":                                                         "16 bytes",
		onProducts + `keys = ['k<date(v, "%Y")>']`:                                                      "give date",
		onProducts + `keys = ['k<json(v, "$.a")>']`:                                                     "give json",
		onProducts + "keys = ['k<x>']\nlookup = 'SELECT <i>'":                                           `did you mean "id"?`,
		onProducts + "keys = ['k<x>']\n" + `lookup = "SELECT x FROM t WHERE a = <id> AND b = '<slug>'"`: "drop the quotes",
	} {
		assert.ErrorContains(t, compile(t, rule).Validate(schema), message, rule)
	}
	assert.NoError(t, compile(t, onProducts+"keys = ['k<id>']").Validate(change.Schema{shop("p"): {}}), "a dropped table")
}

func TestTablePatterns(t *testing.T) {
	rules := compile(t, `table = ["shop.wp_<blog:int>_posts", "shop.wp_2_posts", "db<blog>.t<blog>"]
		keys = ["<blog>:posts:<id>", "<blog>:changed"]`)
	for table, watched := range map[change.Table]bool{
		shop("wp_31_posts"): true, shop("wp_old_posts"): false, shop("WP_3_posts"): false, shop("wp_3_posts_old"): false,
		{Database: "db1", Name: "t1"}: true, {Database: "db1", Name: "t2"}: false,
	} {
		assert.Equal(t, watched, rules.Watches(table), table)
		assert.Equal(t, watched, rules.Bind(table, nil, nil) != nil, table)
	}
	assert.True(t, rules.WatchesDatabase("db7"))
	assert.False(t, rules.WatchesDatabase("other"))
	named, patterns := rules.Tables()
	assert.Equal(t, []change.Table{shop("wp_2_posts")}, named)
	assert.True(t, patterns)
}

func TestFoldTableCase(t *testing.T) {
	rules, err := mapping.Compile(decode(t, "table = ['Shop.P', 'Shop.Log_<N>']\nkeys = ['k']"), mapping.Options{FoldTableCase: true})
	require.NoError(t, err)
	assert.True(t, rules.Watches(shop("p")))
	assert.True(t, rules.Watches(shop("log_1")))
	assert.True(t, rules.WatchesDatabase("SHOP"))
}

func TestWiden(t *testing.T) {
	rules := compile(t, "name = 'wp'\ntable = 'shop.wp_<blog:int>'\nkeys = ['<blog>:posts:<id>', '<blog>:changed', 'all']")
	schema := change.Schema{shop("wp_2"): table("id int"), shop("wp_3"): table("id int")}
	assert.Equal(t, []string{"3:posts:5", "3:changed", "all"}, mapRow(t, rules, schema, "wp_3", inserted("5")).summary())

	out := &recorder{}
	rules.Widen(shop("wp_2"), schema, false, out)
	assert.Equal(t, []string{"2:changed", "all", "sweep 2:posts:*"}, out.summary())

	for _, schema := range []change.Schema{schema, nil} {
		out = &recorder{}
		rules.WidenRule("wp", schema, out)
		assert.Equal(t, []string{"all", "sweep *:posts:*", "sweep *:changed"}, out.summary())
		assert.False(t, matcher(t, out.sweeps[1].Key).Match("old:changed"))
	}
}

func TestLabelsAndDigest(t *testing.T) {
	const rule = "[[rule]]\n" + onProducts + "keys = ['k']\n"
	assert.Equal(t, []string{"shop.p", "shop.p#2", "own"}, compile(t, rule+rule+rule+"name = 'own'").Labels())

	digest := compile(t, rule).Digest()
	moved := decode(t, rule)
	moved[0].Line = 9
	same, err := mapping.Compile(moved, options)
	require.NoError(t, err)
	assert.Equal(t, digest, same.Digest())
	prefixed, err := mapping.Compile(moved, mapping.Options{Prefixes: map[string]string{"default": "x", "django": ":1:"}})
	require.NoError(t, err)
	assert.NotEqual(t, digest, prefixed.Digest())
	assert.NotEqual(t, digest, compile(t, rule+"incr = ['v']").Digest())
}

func TestOwned(t *testing.T) {
	owned := compile(t, onProducts+`ttl = "1h"
		keys = ["p:<id>:<lower(slug)>", 's:<replace(slug, ":", "-")>:<md5(slug)>:<slug:any>']
		incr = ["version"]`).Owned(products())
	require.Len(t, owned, 3)
	assert.Equal(t, "p:<id>:<lower(slug)>", owned[0].Template)
	assert.Equal(t, time.Hour, owned[0].TTL)
	source := owned[0].Sources[0]
	assert.Equal(t, []string{"slug"}, source.TextColumns)
	assert.Equal(t, "SELECT 1 FROM `shop`.`p` WHERE `id` = CAST(? AS SIGNED)", source.Exists)
	assert.Equal(t, []string{"5"}, matcher(t, source.Key).Groups("p:5:a"))
	assert.True(t, source.Unique)
	assert.Empty(t, owned[1].Sources[0].TextColumns)
	assert.False(t, owned[1].Sources[0].Unique)
	assert.Zero(t, owned[2].TTL)
}

func TestReferenceExamplesCompile(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.NotEmpty(t, compile(t, string(example[1])).Labels())
	}
}
