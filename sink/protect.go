package sink

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unstale/internal/change"
)

// ownKeys are the keys that any unstale keeps in Redis.
var ownKeys = []string{"unstale:*:lease", "unstale:*:checkpoint:*"}

// protection is the keys that are never touched.
type protection []protectedKeys

type protectedKeys struct {
	start string // spares most keys the regular expression
	all   change.Matcher
}

// newProtection takes each glob both with and without the prefix, whichever the user meant.
func newProtection(prefix string, globs, names []string) (protection, error) {
	all := slices.Concat(ownKeys, globs)
	for _, glob := range globs {
		if prefix != "" {
			all = append(all, change.EscapeGlob(prefix)+glob)
		}
	}
	for _, name := range names {
		all = append(all, change.EscapeGlob(name))
	}
	var p protection
	for _, glob := range all {
		matcher, err := change.Pattern{Exact: globToRegexp(change.BytesToRunes(glob))}.Compile()
		if err != nil {
			return nil, fmt.Errorf("%q is not a valid pattern", glob)
		}
		p = append(p, protectedKeys{glob[:strings.IndexAny(glob+"*", globSyntax)], matcher})
	}
	return p, nil
}

func (p protection) covers(key string) bool {
	for i := range p {
		if strings.HasPrefix(key, p[i].start) && p[i].all.Match(key) {
			return true
		}
	}
	return false
}

const globSyntax = `*?[\`

// The grammar is Redis's own, in which any pattern is valid: a class may be
// empty or left open, and a range may run backwards or end in a bracket.
const classMemberSyntax = `\\.|[^\]]-.|[^\]]`

var (
	globPart    = regexp.MustCompile(`(?s)\\.|\[(\^?)((?:` + classMemberSyntax + `)*)\]?|.`)
	classMember = regexp.MustCompile(`(?s)` + classMemberSyntax)
)

// globToRegexp translates a pattern of the kind that SCAN takes.
func globToRegexp(glob string) string {
	var exact strings.Builder
	for _, part := range globPart.FindAllStringSubmatch(glob, -1) {
		switch text := part[0]; text[0] {
		case '*':
			exact.WriteString(".*")
		case '?':
			exact.WriteString(".")
		case '[':
			// The first member stands for no byte, and keeps the class from being empty.
			exact.WriteString("[" + part[1] + `\x{100}` + classMember.ReplaceAllStringFunc(part[2], toRange) + "]")
		default:
			exact.WriteString("[" + toRange(text) + "]")
		}
	}
	return `(?s)^` + exact.String() + `$`
}

// toRange translates a byte, an escaped byte, or a range.
func toRange(member string) string {
	runes := []rune(member)
	from, to := runes[0], runes[len(runes)-1]
	if from == '\\' {
		from = to
	}
	return fmt.Sprintf(`\x{%x}-\x{%x}`, min(from, to), max(from, to))
}
