package mapping_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

func references(column, parent string, onDelete, onUpdate change.Effect) change.ForeignKey {
	return change.ForeignKey{Columns: []string{column}, Parent: shop(parent), ParentColumns: []string{"id"}, OnDelete: onDelete, OnUpdate: onUpdate}
}

func family() change.Schema {
	return change.Schema{
		shop("p"):      table("id int, v int"),
		shop("review"): table("id int unsigned, p_id int, lang varchar", references("p_id", "p", change.Cascade, change.Cascade)),
		shop("vote"):   table("id binary, review_id int unsigned", references("review_id", "review", change.Cascade, "")),
		shop("note"):   table("id int, p_id int", references("p_id", "p", change.SetNull, "")),
		shop("detail"): table("id int", references("id", "p", change.Cascade, change.Cascade)),
		shop("extra"):  table("id int", references("id", "detail", change.Cascade, change.Cascade)),
		shop("tree"):   table("id int, up int", references("up", "tree", change.Cascade, "")),
		shop("hen"):    table("id int", references("id", "egg", change.Cascade, change.Cascade)),
		shop("egg"):    table("id int", references("id", "hen", change.Cascade, change.Cascade)),
	}
}

func TestCascades(t *testing.T) {
	const reviewGone = " unless `review` WHERE `id` = CAST(? AS UNSIGNED)"
	remove, renumber := deleted("1", "0"), updated([]string{"1", "0"}, "5", "0")
	for name, c := range map[string]struct {
		child, rule, logged string
		row                 *change.Row
		want                []string
	}{
		"delete": {
			"review", `keys = ["r:<id>", "p:<p_id>:reviews", "all", "lang:<lang>"]`, "p", remove,
			[]string{"p:1:reviews", "all", "sweep r:*" + reviewGone, "sweep lang:*"},
		},
		"foreign key and more": {
			"review", `keys = ["p:<p_id>:<lang>", "p:<p_id>:<md5(lang)>"]`, "p", remove,
			[]string{"sweep p:*:* unless `review` WHERE `p_id` = CAST(? AS SIGNED) AND `lang` = CAST(? AS BINARY)", "sweep p:1:*"},
		},
		"run together": {"review", `keys = ["r<id><lang>"]`, "p", remove, []string{"sweep r*"}},
		"field":        {"review", `hash_fields = [{key = "p:<p_id>", field = "<id>"}]`, "p", remove, []string{"sweep p:1 / *"}},
		"other column": {"review", `keys = ["r:<id>"]`, "p", updated([]string{"1", "0"}, "1", "1"), nil},
		"insert":       {"review", `keys = ["r:<id>"]`, "p", inserted("1", "0"), nil},
		"update": {
			"review", `keys = ["r:<id>", "p:<p_id>"]`, "p", renumber,
			[]string{"p:1", "p:5", "SELECT `id` FROM `shop`.`review` WHERE `p_id` = ? [5]"},
		},
		"update of a mixed key": {
			"review", `keys = ["p:<p_id>:<id>"]`, "p", renumber,
			[]string{
				"sweep p:*:* unless `review` WHERE `p_id` = CAST(? AS SIGNED) AND `id` = CAST(? AS UNSIGNED)",
				"SELECT `id` FROM `shop`.`review` WHERE `p_id` = ? [5]",
			},
		},
		"ignored update": {"review", "keys = ['r:<id>']\nignore_columns = ['p_id']", "p", renumber, nil},
		"set null": {
			"note", `keys = ["n:<id>", "p:<p_id>", 'd:<default(p_id, "none")>']`, "p", remove,
			[]string{"p:1", "d:1", "d:none", "SELECT `id` FROM `shop`.`note` WHERE `p_id` IS NULL"},
		},
		"two levels": {
			"vote", `keys = ["v:<uuid(id)>", "r:<review_id>:votes"]`, "p", remove,
			[]string{"sweep v:* unless `vote` WHERE `id` = CAST(UNHEX(REPLACE(?, '-', '')) AS BINARY)", "sweep r:*:votes" + reviewGone},
		},
		"update stops at the first level": {"vote", `keys = ["r:<review_id>"]`, "p", renumber, nil},
		"parent comes back":               {"vote", `keys = ["v:<id>", "r:<review_id>"]`, "review", inserted("50", "1", "en"), []string{"r:50"}},
		"shared key deleted":              {"extra", `keys = ["x:<id>"]`, "p", remove, []string{"x:1"}},
		"shared key updated":              {"extra", `keys = ["x:<id>"]`, "p", renumber, []string{"x:1", "x:5"}},
		"self-reference": {
			"tree", `keys = ["under:<up>"]`, "tree", deleted("2", "1"),
			[]string{"under:1", "under:2", "sweep under:* unless `tree` WHERE `id` = CAST(? AS SIGNED)"},
		},
		"cycle": {"egg", `keys = ["egg:<id>"]`, "hen", deleted("1"), []string{"egg:1"}},
		"lookup": {
			"review", "lookup = 'SELECT x FROM t WHERE p = <p_id>'\nkeys = ['x:<x>']", "p", renumber,
			[]string{"SELECT x FROM t WHERE p = ? [1]", "SELECT x FROM t WHERE p = ? [5]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules := compile(t, "table = 'shop."+c.child+"'\n"+c.rule)
			assert.Equal(t, c.want, mapRow(t, rules, family(), c.logged, c.row).summary())
		})
	}
}

func TestParentDeletesShareOneSweep(t *testing.T) {
	rules := compile(t, "table = 'shop.review'\nkeys = ['p:<p_id>:r:<id>']")
	first, second := mapRow(t, rules, family(), "p", deleted("1", "0")), mapRow(t, rules, family(), "p", deleted("2", "0"))
	require.Equal(t, first.sweeps, second.sweeps)
	assert.Equal(t, []string{"1", "50"}, matcher(t, first.sweeps[0].Key).Groups("p:1:r:50"))
}

func TestCascadedLookupResolves(t *testing.T) {
	rules := compile(t, "table = 'shop.review'\nkeys = ['r:<id>', 'p:<p_id>:<lang>']")
	lookup := mapRow(t, rules, family(), "p", updated([]string{"1", "0"}, "5", "0")).lookups[0]
	out := &recorder{}
	rules.Resolve(lookup, columns("id int, lang varchar"), out)(values("50", "en"))
	rules.Abandon(lookup, family(), out)
	assert.Equal(t, []string{"r:50", "p:5:en", "sweep r:*", "sweep p:5:*"}, out.summary())
}

func TestUnwatchedParents(t *testing.T) {
	rules, schema := compile(t, "table = 'shop.vote'\nkeys = ['v:<hex(id)>']"), family()
	binding := rules.Bind(shop("p"), schema[shop("p")].Columns, schema)
	assert.Equal(t, []string{"shop.vote"}, binding.Labels())
	assert.Equal(t, change.Needs{Columns: []int{0}}, binding.Needs())
	assert.Nil(t, rules.Bind(shop("hen"), schema[shop("hen")].Columns, schema))

	out := &recorder{}
	rules.Widen(shop("p"), schema, false, out)
	rules.Widen(shop("hen"), schema, true, out)
	assert.Empty(t, out.summary())
	rules.Widen(shop("p"), schema, true, out)
	assert.Equal(t, []string{"sweep v:*"}, out.summary())
}
