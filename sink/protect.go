package sink

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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

var (
	globPart  = regexp.MustCompile(`(?s)\\.|\[\^?(?:\\.|[^\]\\])+\]|.`)
	classPart = regexp.MustCompile(`(?s)\\.|\[`)
)

// globToRegexp translates a pattern of the kind that SCAN takes.
func globToRegexp(glob string) string {
	literal := func(part string) string {
		r, _ := utf8.DecodeLastRuneInString(part)
		return fmt.Sprintf(`\x{%x}`, r)
	}
	return `(?s)^` + globPart.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case len(part) > 1 && part[0] == '[':
			return "[" + classPart.ReplaceAllStringFunc(part[1:], literal)
		}
		return literal(part)
	}) + `$`
}
