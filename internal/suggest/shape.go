package suggest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"unstale/mapping"
)

// shape is keys that differ only in their variable parts.
type shape struct {
	literals []string // before, between and after the variables
	kinds    []kind
	keys     []string
}

// group is the keys of one form, as segments.
type group [][]segment

func formOf(key []segment, open int) string {
	var form strings.Builder
	for i, s := range key {
		if form.WriteString(s.before); i == open {
			s = s.asText()
		}
		form.WriteString(s.form)
	}
	return form.String()
}

// shapesOf groups keys, the largest group first. isName tells the words that are never variable.
func shapesOf(keys []string, isName func(word string) bool) (shapes []shape) {
	const mostSegments, longestKey = 24, 512
	groups := map[string]group{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if len(key) > longestKey {
			continue
		}
		if segments := split(key); len(segments) <= mostSegments {
			form := formOf(segments, -1)
			groups[form] = append(groups[form], segments)
		}
	}
	const mostTexts = 3
	for range mostTexts {
		mergeWords(groups, isName)
	}
	for _, form := range slices.Sorted(maps.Keys(groups)) {
		shapes = append(shapes, groups[form].shape(form, isName))
	}
	slices.SortStableFunc(shapes, func(a, b shape) int { return cmp.Compare(len(b.keys), len(a.keys)) })
	return shapes
}

// mergeWords finds the places where words vary as values do, and makes text of them.
func mergeWords(groups map[string]group, isName func(string) bool) {
	// A few words are values if each has only one key. Many are values in any case.
	const few, many = 3, 20
	type member struct {
		form string
		at   int
	}
	families := map[string][]member{} // by the form that they would share
	for form, g := range groups {
		for i, s := range g[0] {
			if s.raw != "" && s.form != text.form() && !s.isIdentifier() && !isName(s.raw) {
				open := formOf(g[0], i)
				families[open] = append(families[open], member{form, i})
			}
		}
	}
	largestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(len(families[b]), len(families[a])), strings.Compare(a, b))
	}
	for _, open := range slices.SortedFunc(maps.Keys(families), largestFirst) {
		members := slices.DeleteFunc(families[open], func(m member) bool { return groups[m.form] == nil })
		if len(members) < many || len(members) > 0 && members[0].at == 0 {
			// The first word says what a key is.
			members = slices.DeleteFunc(members, func(m member) bool {
				return m.at == 0 || len(groups[m.form]) > 1 && len(groups[m.form][0][m.at].values) == 0
			})
			if len(members) < few && groups[open] == nil {
				continue
			}
			members = slices.DeleteFunc(members, func(m member) bool { return len(groups[m.form]) >= many })
		}
		for _, m := range members {
			for _, key := range groups[m.form] {
				key[m.at] = key[m.at].asText()
			}
			groups[open] = append(groups[open], groups[m.form]...)
			delete(groups, m.form)
		}
	}
}

func (g group) shape(form string, isName func(string) bool) shape {
	var s shape
	values := make([][]string, len(g))
	for i, key := range g {
		var raw strings.Builder
		for _, part := range key {
			raw.WriteString(part.before + part.raw)
			values[i] = append(values[i], part.values...)
		}
		s.keys = append(s.keys, raw.String())
	}
	slices.Sort(s.keys)
	var literal strings.Builder
	n := 0
	for _, r := range form {
		if !isKind(r) {
			literal.WriteRune(r)
			continue
		}
		if kind(r) == integer && isVersion(literal.String(), values, n, isName) {
			literal.WriteString(values[0][n])
		} else {
			s.literals, s.kinds = append(s.literals, literal.String()), append(s.kinds, kind(r))
			literal.Reset()
		}
		n++
	}
	s.literals = append(s.literals, literal.String())
	return s
}

// isVersion reports whether the nth number is a fixed part of the keys, as in ":1:" or "v2".
func isVersion(before string, values [][]string, n int, isName func(string) bool) bool {
	const longest = 3
	first := values[0][n]
	if len(first) > longest || slices.ContainsFunc(values, func(v []string) bool { return v[n] != first }) {
		return false
	}
	last := ""
	if words := wordsOf(before); len(words) > 0 {
		last = words[len(words)-1]
	}
	// After a table's name it is an id, even if the sample holds only one.
	return len(values) > 1 && !isName(last) || before == ":" && n == 0 || last == "v"
}

// spell fills in the variables.
func (s shape) spell(variable func(i int) string) string {
	parts := []string{mapping.Literal(s.literals[0])}
	for i, literal := range s.literals[1:] {
		parts = append(parts, variable(i), mapping.Literal(literal))
	}
	return strings.Join(parts, "")
}

func (s shape) String() string {
	return s.spell(func(i int) string { return "<" + s.kinds[i].String() + ">" })
}

// hasOwnText reports whether a rule could tell the keys from anyone else's.
func (s shape) hasOwnText() bool {
	return strings.ContainsFunc(strings.Join(s.literals, ""), unicode.IsLetter)
}
