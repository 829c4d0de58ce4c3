package mapping_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

func TestValuesAndShapes(t *testing.T) {
	const id = "\x11\x22\x33\x44\x55\x66\x77\x88\x99\x00\xaa\xbb\xcc\xdd\x00\x00"
	for _, c := range []struct {
		template, column, value, key string
		foreign                      []string // keys that a sweep must spare
	}{
		{"k:<C>", "int", "-12", "k:-12", []string{"k:012", "k:-0", "k:top", "k:", "k:1:2", "k:1\n", "xk:1"}},
		{"k:<c>", "bigint unsigned", "18446744073709551615", "k:18446744073709551615", []string{"k:-1"}},
		{"k:<c>", "decimal", "-0.50", "k:-0.50", []string{"k:1.", "k:1x5"}},
		{"k:<c>", "double", "1.5e-20", "k:1.5e-20", []string{"k:e"}},
		{"k:<c>", "year", "0000", "k:0000", []string{"k:12"}},
		{"k:<c>", "time", "-838:59:59.5", "k:-838:59:59.5", []string{"k:1:2:3"}},
		{"k:<c>", "datetime", "2026-02-03 04:05:06.700", "k:2026-02-03 04:05:06.700", []string{"k:2026-02-03"}},
		{"é.<c>", "varchar", "商\n品", "é.商\n品", []string{"é.a:lock", "éxa"}},
		{"k:<c>", "varbinary", "\xff\x00", "k:\xff\x00", []string{"k:\xff:"}},
		{"k:<c:any>", "varchar", "http://a\n", "k:http://a\n", []string{"j:a"}},
		{"k:<c:int>", "varchar", "007", "k:007", []string{"k:a"}},
		{"k<<{< `c` >}*>", "int", "1", "k<{1}*>", []string{"k<{1}x>"}},
		{"k:<lower(c)>", "varchar", "ÉA\xff", "k:éa\xff", []string{"k:A"}},
		{"k:<upper(lower(c)):any>", "varchar", "a:b", "k:A:B", nil},
		{"k:<upper(hex(c))>", "binary", "\xab\x00", "k:AB00", []string{"k:ab00", "k:ABC"}},
		{"k:<hex(c)>", "int", "255", "k:ff", []string{"k:"}},
		{"k:<hex(c)>", "int", "-1", "k:ffffffffffffffff", nil},
		{"k:<uuid(c)>", "binary", id, "k:11223344-5566-7788-9900-aabbccdd0000", []string{"k:1122"}},
		{`k:<replace(uuid(c), "-", "")>`, "binary", id, "k:11223344556677889900aabbccdd0000", []string{"k:1122"}},
		{`k:<replace(c, ":", "-")>`, "varchar", "a:b:c", "k:a-b-c", []string{"k:a:b"}},
		{`k:<replace(c, '/', ':')>`, "varchar", "a/b", "k:a:b", nil},
		{`k:<replace(c, "-0", ">")>`, "date", "2026-02-13", "k:2026>2-13", []string{"k:x"}},
		{`k:<default(c, "n:\"a")>`, "int", null, `k:n:"a`, []string{"k:none"}},
		{`k:<json(c, "$.a.\"b.c\"[1]")>`, "json", `{"a": {"b.c": [1, "\u00e9"]}}`, "k:é", []string{"k:a:b"}},
		{`k:<json(c, "$.n"):int>`, "json", `{"n": 18446744073709551615}`, "k:18446744073709551615", []string{"k:a"}},
		{`k:<default(json(c, "$.n"), "-")>`, "json", `{"n": null}`, "k:-", nil},
		{`k:<date(c, "%Y%m%d")>`, "timestamp", "2026-02-03 04:05:06", "k:20260203", []string{"k:202602"}},
		{`k:<date(c, "%y.%H:%M:%S.%f%%")>`, "datetime", "2026-02-03 04:05:06.7", "k:26.04:05:06.700000%", nil},
		{`k:<date(c, "%d %H")>`, "date", "2026-02-03", "k:03 00", nil},
		{`flag<md5("switch:", c)>`, "varchar", "Ab:C", "flag6b0e977d7434a85f64a2418ac4eb1e76", []string{"flagged"}},
		{`k<sha1("a", c)>`, "varchar", "bc", "ka9993e364706816aba3e25717850c26c9cd0d89d", nil},
		{`k<sha256(c)>`, "varchar", "abc", "kba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", nil},
		{"k:<c>", "int", null, "", nil},
		{`k<md5("a", c)>`, "varchar", null, "", nil},
		{`k:<json(c, "$.n")>`, "json", `{}`, "", nil},
	} {
		t.Run(c.template+" "+c.column, func(t *testing.T) {
			rules, err := compileKeys(c.template)
			require.NoError(t, err)
			schema := change.Schema{shop("p"): table("c " + c.column)}
			require.NoError(t, rules.Validate(schema))
			out := mapRow(t, rules, schema, "p", inserted(c.value))
			require.Equal(t, c.key, strings.Join(out.summary(), "|"))

			sweep := matcher(t, rules.Owned(schema)[0].Sweep.Key)
			assert.Equal(t, c.key != "", sweep.Match(c.key))
			for _, key := range c.foreign {
				assert.False(t, sweep.Match(key), key)
			}
		})
	}
}

func TestLabelsWithColons(t *testing.T) {
	schema := change.Schema{shop("p"): {Columns: []change.Column{{Name: "c", Type: "set", Labels: []string{"16:9", "x"}}}}}
	sweep := matcher(t, compile(t, `table = "shop.p"`+"\n"+`keys = ["k:<c>"]`).Owned(schema)[0].Sweep.Key)
	assert.True(t, sweep.Match("k:16:9,x"))
	assert.True(t, sweep.Match("k:dropped"))
	assert.False(t, sweep.Match("k:x:lock"))
}

func TestBadTemplates(t *testing.T) {
	for template, message := range map[string]string{
		"k:<id":                  "not closed",
		"k:<>":                   "name is missing",
		"k:<id:num>":             "write :any or :int",
		"k:<lowr(id)>":           `did you mean "lower"?`,
		"k:<lower(a, b)>":        "write lower(column)",
		"k:<lower(a>":            "call of lower is not closed",
		`k:<md5("a)>`:            "quoted text is not closed",
		`k:<replace(a, b, "c")>`: "wrong arguments",
		`k:<replace(a, "", "")>`: "wrong arguments",
		`k:<json(a, "$.b[*]")>`:  "no wildcard",
		`k:<json(a, "b")>`:       "path such as",
		`k:<date(a, "%Q")>`:      `no directive "%Q"`,
		"<a>:<b>":                "no letter or digit",
		`<md5("k", a)>`:          "no letter or digit",
		"":                       "no letter or digit",
	} {
		_, err := compileKeys(template)
		assert.ErrorContains(t, err, message, template)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"k:<id>:<<", `k<md5("a\"", slug):any>`, `k<upper(replace(default(cat, "é"), "-", "["))>`,
		`k<json(slug, "$.a[0]")><date(slug, "%Y%%")>`, "k<hex(`id`)><uuid(slug)>",
	} {
		f.Add(seed, "2026-01-02")
	}
	f.Fuzz(func(t *testing.T, template, slug string) {
		rules, err := compileKeys(template)
		if err != nil {
			return
		}
		out := mapRow(t, rules, products(), "p", inserted("1", unknown, slug, null))
		rules.Widen(shop("p"), products(), false, out)
		for _, sweep := range out.sweeps {
			matcher(t, sweep.Key)
			matcher(t, sweep.WideKey)
		}
	})
}
