package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"unstale/internal/change"
)

// Rules are compiled rules. They are safe for concurrent use, and only Describe changes them.
type Rules struct {
	rules    []*rule
	byLabel  map[string]*rule
	named    map[change.Table][]*selector
	patterns []*selector
	routes   []change.Route
	digest   string
	foldCase bool
	family   atomic.Pointer[family] // of the latest schema
}

// Labels names each rule for logs and metrics. A label never holds a key.
func (r *Rules) Labels() []string {
	labels := make([]string, len(r.rules))
	for i, rule := range r.rules {
		labels[i] = rule.label
	}
	return labels
}

// Routes is what change.Key.Route indexes.
func (r *Rules) Routes() []change.Route { return r.routes }

// Digest is equal for two sets of rules only if they make the same keys on the same routes.
func (r *Rules) Digest() string { return r.digest }

// Watches reports whether a rule names the table.
func (r *Rules) Watches(t change.Table) bool { return len(r.matches(t)) > 0 }

// WatchesDatabase reports whether a rule could name a table of the database.
func (r *Rules) WatchesDatabase(name string) bool {
	if r.foldCase {
		name = strings.ToLower(name)
	}
	for t := range r.named {
		if t.Database == name {
			return true
		}
	}
	return slices.ContainsFunc(r.patterns, func(s *selector) bool { return s.database.MatchString(name) })
}

// Tables lists the tables that rules name in full, and says whether any rule has a pattern.
func (r *Rules) Tables() (named []change.Table, patterns bool) {
	return slices.SortedFunc(maps.Keys(r.named), compareTables), len(r.patterns) > 0
}

func compareTables(a, b change.Table) int {
	return cmp.Or(strings.Compare(a.Database, b.Database), strings.Compare(a.Name, b.Name))
}

// matches holds one match for each rule that names the table.
func (r *Rules) matches(t change.Table) (matches []match) {
	for _, selectors := range [...][]*selector{r.named[t], r.patterns} {
		for _, s := range selectors {
			if m, ok := s.match(t); ok && !slices.ContainsFunc(matches, func(m match) bool { return m.rule == s.rule }) {
				matches = append(matches, m)
			}
		}
	}
	return matches
}
