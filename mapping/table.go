package mapping

import (
	"regexp"
	"slices"
	"strings"

	"unstale/internal/change"
)

// selector is one item of a rule's `table`: a name, or a pattern with captures.
type selector struct {
	rule *rule
	// literal is the table, or for a pattern the text that its two names start with.
	literal        change.Table
	database, name *regexp.Regexp // nil unless it is a pattern
	captures       []capture
}

type capture struct {
	name   string
	digits bool
}

func (c capture) shape() string {
	if c.digits {
		return digitsShape
	}
	return textByte + `+`
}

// match is a table that a rule names, with the text of each of the selector's captures.
type match struct {
	*selector
	table    change.Table
	captured []string // nil leaves them unknown
}

func parseSelector(source string, foldCase bool) (*selector, *Problem) {
	database, name, _ := strings.Cut(source, ".")
	if database == "" || name == "" {
		return nil, mistake(`write it as "database.table"`, "table %q lacks a database or a name", source)
	}
	s := &selector{}
	var problem *Problem
	if s.literal.Database, database, problem = s.parseName(database, foldCase); problem != nil {
		return nil, problem
	}
	if s.literal.Name, name, problem = s.parseName(name, foldCase); problem != nil {
		return nil, problem
	}
	if s.isPattern() {
		s.database, s.name = regexp.MustCompile(database), regexp.MustCompile(name)
	}
	return s, nil
}

// parseName returns the text before the first capture, and a regular expression for the whole name.
func (s *selector) parseName(source string, foldCase bool) (head, pattern string, problem *Problem) {
	var names variables
	t, problem := parseTemplate(strings.ToValidUTF8(source, "\uFFFD"), true, &names)
	if problem != nil {
		return "", "", problem
	}
	for i, p := range t {
		switch {
		case p.literal != "":
			if foldCase {
				p.literal = strings.ToLower(p.literal)
			}
			if i == 0 {
				head = p.literal
			}
			pattern += regexp.QuoteMeta(p.literal)
		case p.wildcard || p.expr.function != fnVariable:
			return "", "", mistake("write <x> for any text, or <x:int> for digits", "%q is not a pattern for tables", source)
		default:
			s.captures = append(s.captures, capture{names[p.expr.slot].name, p.hint == hintInt})
			if p.hint == hintInt {
				pattern += `(` + digitsShape + `)`
			} else {
				pattern += `(.+)`
			}
		}
	}
	return head, `(?s)^` + pattern + `$`, nil
}

func (s *selector) isPattern() bool { return len(s.captures) > 0 }

func (s *selector) captureIndex(name string) int {
	return slices.IndexFunc(s.captures, func(c capture) bool { return strings.EqualFold(c.name, name) })
}

func (s *selector) match(t change.Table) (match, bool) {
	if !s.isPattern() {
		return match{selector: s, table: t}, t == s.literal
	}
	if !strings.HasPrefix(t.Name, s.literal.Name) || !strings.HasPrefix(t.Database, s.literal.Database) {
		return match{}, false
	}
	inDatabase, inName := s.database.FindStringSubmatch(t.Database), s.name.FindStringSubmatch(t.Name)
	if inDatabase == nil || inName == nil {
		return match{}, false
	}
	captured := slices.Concat(inDatabase[1:], inName[1:])
	for i, c := range s.captures {
		if captured[i] != captured[s.captureIndex(c.name)] {
			return match{}, false
		}
	}
	return match{s, t, captured}, true
}

// matchesIn lists the selector's tables in order. A literal name counts even if the schema lacks it.
func (s *selector) matchesIn(schema change.Schema) []match {
	if !s.isPattern() {
		return []match{{selector: s, table: s.literal}}
	}
	var matches []match
	for t := range schema {
		if m, ok := s.match(t); ok {
			matches = append(matches, m)
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return compareTables(a.table, b.table) })
	return matches
}
