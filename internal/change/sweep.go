package change

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Sweep applies a route's action to every key that matches a pattern. It is
// comparable, so that equal sweeps merge, and it needs no rule to be carried
// out, so that it outlives a change of rules in the checkpoint.
type Sweep struct {
	Route
	Key   Pattern `json:"key"`
	Field Pattern `json:"field,omitzero"` // for DeleteField
	// WideKey and WideField are the same patterns with no value of the row
	// bound. They stand in when too many sweeps wait.
	WideKey   Pattern `json:"wide_key"`
	WideField Pattern `json:"wide_field,omitzero"`
	// Unless, if set, spares the keys whose row still exists. It is a SELECT
	// that finds that row, with a ? for each group of Key, bound as bytes.
	Unless string `json:"unless,omitempty"`
}

// Pattern describes a set of keys. Keys are bytes, but regular expressions and
// JSON are text, so each rune of a Pattern stands for one byte: see BytesToRunes.
type Pattern struct {
	// Glob matches at least the keys, in the syntax of SCAN's MATCH.
	Glob string `json:"glob"`
	// Exact is an anchored regular expression that matches only the keys.
	Exact string `json:"exact"`
	// Literal is the text that all the keys start with.
	Literal string `json:"literal,omitempty"`
}

// Matcher tests keys against a Pattern.
type Matcher struct{ exact, loose *regexp.Regexp }

// Compile prepares the pattern for matching.
func (p Pattern) Compile() (Matcher, error) {
	exact, err := regexp.Compile(p.Exact)
	m := Matcher{exact: exact}
	if loose := strings.ReplaceAll(p.Exact, TextByte, "."); err == nil && loose != p.Exact {
		m.loose, err = regexp.Compile(loose)
	}
	return m, err
}

// TextByte is how Exact spells a byte of text, which is anything but the separator.
const TextByte = `[^:]`

// Ambiguous reports whether key would match if text could hold the separator.
func (m Matcher) Ambiguous(key string) bool {
	return m.loose != nil && m.loose.MatchString(BytesToRunes(key))
}

// Match reports whether key is one of the pattern's keys.
func (m Matcher) Match(key string) bool { return m.exact.MatchString(BytesToRunes(key)) }

// Groups returns the parts of key that the pattern captures, or nil if it does not match.
func (m Matcher) Groups(key string) []string {
	groups := m.exact.FindStringSubmatch(BytesToRunes(key))
	if groups == nil {
		return nil
	}
	for i, group := range groups {
		groups[i] = RunesToBytes(group)
	}
	return groups[1:]
}

// BytesToRunes spells each byte of s as the rune with the same number.
func BytesToRunes(s string) string {
	if isASCII(s) {
		return s
	}
	var out strings.Builder
	for i := range len(s) {
		out.WriteRune(rune(s[i]))
	}
	return out.String()
}

// RunesToBytes undoes BytesToRunes.
func RunesToBytes(s string) string {
	if isASCII(s) {
		return s
	}
	out := make([]byte, 0, len(s))
	for _, r := range s {
		out = append(out, byte(r))
	}
	return string(out)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// EscapeGlob makes text match only itself in a pattern for SCAN.
var EscapeGlob = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `\`, `\\`).Replace

// AsSweeps returns the batch's sweeps, and for each exact key a sweep that does the same.
func (b Batch) AsSweeps(routes []Route) []Sweep {
	sweeps := slices.Clone(b.Sweeps)
	for key := range b.Keys.All() {
		sweeps = append(sweeps, sweepOf(routes[key.Route], key))
	}
	return sweeps
}

func sweepOf(route Route, key Key) Sweep {
	only := func(name []byte) Pattern {
		text := BytesToRunes(string(name))
		return Pattern{Glob: EscapeGlob(text), Exact: "^" + regexp.QuoteMeta(text) + "$", Literal: text}
	}
	s := Sweep{Route: route, Key: only(key.Name)}
	if route.Action == DeleteField {
		s.Field = only(key.Field)
	}
	s.WideKey, s.WideField = s.Key, s.Field
	return s
}
