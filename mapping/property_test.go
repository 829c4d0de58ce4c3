package mapping_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"unstale/internal/change"
	_ "unstale/internal/testserver/seeded"
)

const propertyColumns = "n int, u bigint unsigned, d decimal, at datetime, s varchar, b binary"

func drawRow(t *rapid.T) []string {
	withoutColon := func(s string) string { return strings.ReplaceAll(s, ":", ";") }
	return []string{
		fmt.Sprint(rapid.Int32().Draw(t, "n")),
		fmt.Sprint(rapid.Uint64().Draw(t, "u")),
		rapid.StringMatching(`-?[0-9]{1,5}\.[0-9]{2}`).Draw(t, "d"),
		rapid.StringMatching(`20[0-9]{2}-0[1-9]-1[0-9] 1[0-9]:00:5[0-9](\.[0-9]{3})?`).Draw(t, "at"),
		withoutColon(rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a*?\[\]\\.É\n]{0,6}`), rapid.Just(null)).Draw(t, "s")),
		withoutColon(string(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "b"))),
	}
}

func drawExpr(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"n", "u", "d", "at", "s", "b", "uuid(b)", `date(at, "%Y-%m T%H:%i")`}).Draw(t, "leaf")
	}
	inner := drawExpr(t, depth-1)
	text := rapid.SampledFrom([]string{"-", ":", ".", "a", "A", "0", "É", "[", "20", " 1", "*"})
	switch function := rapid.SampledFrom([]string{"lower", "upper", "hex", "md5", "replace", "default"}).Draw(t, "function"); function {
	case "replace":
		return fmt.Sprintf("replace(%s, %q, %q)", inner, text.Draw(t, "old"), rapid.OneOf(text, rapid.Just("")).Draw(t, "new"))
	case "default":
		return fmt.Sprintf("default(%s, %q)", inner, text.Draw(t, "default"))
	default:
		return function + "(" + inner + ")"
	}
}

// globMatches relies on path.Match, whose syntax is Redis's but for the slash.
func globMatches(glob, key string) bool {
	slashes := strings.NewReplacer("/", "\u2215")
	matched, err := path.Match(slashes.Replace(glob), slashes.Replace(change.BytesToRunes(key)))
	return matched && err == nil
}

func TestEveryKeyMatchesItsSweeps(t *testing.T) {
	schema := change.Schema{shop("p"): table(propertyColumns)}
	rapid.Check(t, func(rt *rapid.T) {
		template := "k"
		for range rapid.IntRange(1, 3).Draw(rt, "placeholders") {
			template += rapid.SampledFrom([]string{":", "", "é*", `\[`}).Draw(rt, "text") +
				"<" + drawExpr(rt, rapid.IntRange(0, 3).Draw(rt, "depth")) + rapid.SampledFrom([]string{">", ":any>"}).Draw(rt, "end")
		}
		rules, err := compileKeys(template)
		require.NoError(rt, err)
		row := drawRow(rt)
		exact := mapRow(t, rules, schema, "p", inserted(row...))
		row[rapid.IntRange(0, len(row)-1).Draw(rt, "hidden")] = unknown
		out := mapRow(t, rules, schema, "p", inserted(row...))
		rules.Widen(shop("p"), schema, false, out)
		for _, key := range exact.keys {
			require.Len(rt, out.summary(), 2)
			for _, sweep := range out.sweeps {
				for _, p := range []change.Pattern{sweep.Key, sweep.WideKey} {
					require.True(rt, matcher(t, p).Match(key), "%s: %q against %s", template, key, p.Exact)
					require.True(rt, globMatches(p.Glob, key), "%s: %q against %s", template, key, p.Glob)
					require.True(rt, strings.HasPrefix(change.BytesToRunes(key), p.Literal))
				}
			}
		}
	})
}
