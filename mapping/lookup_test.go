package mapping_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/mapping"
)

func compileLookup(sql string) (*mapping.Rules, error) {
	return mapping.Compile([]mapping.Rule{{Table: mapping.Names{"shop.wp_<blog>"}, Lookup: sql, Keys: []string{"k:<x>"}}}, options)
}

func TestLookupSQL(t *testing.T) {
	schema := change.Schema{shop("wp_a`b"): table("id int")}
	for source, want := range map[string]string{
		"SELECT x FROM t WHERE a=<id> AND b IN (<ID>,<`id`>); ":        "SELECT x FROM t WHERE a=? AND b IN (?,?)",
		"select x from t where a<b and c>d and e<><id> and f<=><id>":   "select x from t where a<b and c>d and e<>? and f<=>?",
		"SELECT 1<<2, a<<id>, '<br>;?\\'', t.update /* <id> INTO */":   "SELECT 1<<2, a<?, '<br>;?\\'', t.update /* <id> INTO */",
		"(SELECT 1--<id>) -- it's <id>":                                "(SELECT 1--?) -- it's <id>\n",
		"WITH c AS (SELECT 1 x) SELECT x FROM c":                       "WITH c AS (SELECT 1 x) SELECT x FROM c",
		"SELECT <blog> FROM shop.wp_<blog>_meta, `<blog> 2`, <blog>.t": "SELECT ? FROM shop.`wp_a``b_meta`, `a``b 2`, `a``b`.t",
	} {
		rules, err := compileLookup(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, rules.Queries(schema)[0].SQL)
	}
}

func TestBadLookups(t *testing.T) {
	for source, message := range map[string]string{
		"DELETE FROM t":                           "not a SELECT",
		" -- nothing":                             "empty",
		"SELECT 1; SELECT 2":                      "second statement",
		"SELECT x INTO OUTFILE 'f' FROM t":        "write or lock",
		"SELECT x FROM t for /**/ update":         "write or lock",
		"SELECT x FROM t FOR SHARE":               "write or lock",
		"SELECT x FROM t LOCK IN SHARE MODE":      "write or lock",
		"WITH c AS (SELECT 1) DELETE FROM t":      "write or lock",
		"SELECT x /*!50000 INTO @a */":            "would run",
		"SELECT x FROM t WHERE a = ?":             "write <column>",
		"SELECT 'x":                               "unclosed",
		"SELECT x FROM t WHERE a LIKE '%<slug>%'": "drop the quotes",
		"SELECT x FROM t_<id> WHERE a = <id>":     "inside a name",
	} {
		_, err := compileLookup(source)
		assert.ErrorContains(t, err, message, source)
	}
}

const lookupRule = onProducts + `lookup = "SELECT id FROM shop.variant WHERE p = <id> AND s <=> <slug>"
	keys = ["variant:<id>:<cat>", "cat:<cat>"]`

func describedRules(t *testing.T) *mapping.Rules {
	t.Helper()
	rules := compile(t, lookupRule)
	require.NoError(t, rules.Describe("shop.p", columns("id bigint unsigned")))
	require.NoError(t, rules.Validate(products()))
	return rules
}

func TestLookupResolvesInAnotherProcess(t *testing.T) {
	out := mapRow(t, describedRules(t), products(), "p", inserted("1", "7", null, "0"))
	assert.Equal(t, []string{"cat:7"}, out.keys)
	require.Len(t, out.lookups, 1)
	assert.Equal(t, []change.Arg{{Kind: change.IntegerArg, Text: []byte("1")}, {Kind: change.NullArg}}, out.lookups[0].Args)

	saved, err := json.Marshal(out.lookups[0])
	require.NoError(t, err)
	var lookup change.Lookup
	require.NoError(t, json.Unmarshal(saved, &lookup))
	other, out := compile(t, lookupRule), &recorder{}
	add := other.Resolve(lookup, columns("ID bigint unsigned"), out)
	add(values("50"))
	add(values(null))
	other.Abandon(lookup, products(), out)
	assert.Equal(t, []string{"variant:50:7", "sweep variant:*:7"}, out.summary())
	assert.False(t, matcher(t, out.sweeps[0].Key).Match("variant:-1:7"))
}

func TestLookupOnOldAndNewRow(t *testing.T) {
	rules, old := describedRules(t), []string{"1", "7", "a", "0"}
	assert.Len(t, mapRow(t, rules, products(), "p", updated(old, "1", "7", "a", "1")).lookups, 1)
	lookups := mapRow(t, rules, products(), "p", updated(old, "1", "7", "b", "0")).lookups
	require.Len(t, lookups, 2)
	assert.Equal(t, "ab", string(lookups[0].Args[1].Text)+string(lookups[1].Args[1].Text))
	assert.Equal(t, []string{"cat:7", "sweep variant:*:7"}, mapRow(t, rules, products(), "p", deleted("1", "7", unknown, "0")).summary())
}

func TestForeignLookupWidens(t *testing.T) {
	out := &recorder{}
	describedRules(t).Abandon(change.Lookup{Rule: "shop.p", Context: []byte(`{"entries": [9]}`)}, products(), out)
	assert.Equal(t, []string{"sweep variant:*:*", "sweep cat:*"}, out.summary())
}

func TestDescribe(t *testing.T) {
	rules := compile(t, onProducts+"lookup = 'SELECT 1'\nkeys = ['k:<product_id>:<other>']")
	require.NoError(t, rules.Validate(products()))
	require.ErrorContains(t, rules.Describe("shop.p", columns("id int")), "with AS")
	require.ErrorContains(t, rules.Describe("shop.p", columns("other int, Other int")), "two columns")
	require.NoError(t, rules.Describe("shop.p", columns("productid int, other int")))
	require.ErrorContains(t, rules.Validate(products()), `did you mean "productid"?`)
}

func FuzzLookup(f *testing.F) {
	for _, seed := range []string{"SELECT x FROM a.wp_<blog> WHERE a<<id> -- c", "SELECT '<a>\\'', `<blog>`, <`id`> /* ; */;"} {
		f.Add(seed)
	}
	schema := change.Schema{shop("wp_1"): table("id int")}
	f.Fuzz(func(t *testing.T, source string) {
		rules, err := compileLookup(source)
		if err != nil || source == "" {
			return
		}
		query := rules.Queries(schema)[0]
		if !strings.Contains(source, "?") {
			require.Len(t, query.Args, strings.Count(query.SQL, "?"))
		}
		mapRow(t, rules, schema, "wp_1", inserted("1"))
	})
}
