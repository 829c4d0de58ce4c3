package mapping

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"unstale/internal/change"
)

// rule is a compiled Rule.
type rule struct {
	Rule
	label     string
	selectors []*selector
	variables variables
	entries   []*entry
	query     *query                          // nil without a lookup
	result    atomic.Pointer[[]change.Column] // of the query, once described
}

// entry is one template of a rule, for one of its targets.
type entry struct {
	index      int // among the rule's entries
	route      change.Route
	routeIndex int
	source     HashField // as written; only a hash has a field
	key, field template  // the key starts with the target's prefix
	wildcard   bool
	slots      []int // the variables in key and field
}

// place fills in where a problem is.
func (r *rule) place(p *Problem) error {
	p.Line, p.Rule = r.Line, r.label
	return p
}

// reactsTo reports whether an update of the column fires the rule.
func (r *rule) reactsTo(column string) bool {
	if len(r.OnlyWhenChanged) > 0 {
		return containsName(r.OnlyWhenChanged, column)
	}
	return !containsName(r.IgnoreColumns, column)
}

// isCapture reports whether each of the rule's tables captures the name.
func (r *rule) isCapture(name string) bool {
	return len(r.selectors) > 0 && !slices.ContainsFunc(r.selectors, func(s *selector) bool { return s.captureIndex(name) < 0 })
}

func indexOfName(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func containsName(names []string, name string) bool { return indexOfName(names, name) >= 0 }

type compiler struct {
	*Rules
	options      Options
	routeIndexes map[change.Route]int
	problems     []error
}

// Compile checks the rules as far as that needs no server. Its error joins a *Problem for each mistake.
func Compile(rules []Rule, o Options) (*Rules, error) {
	c := compiler{
		Rules:        &Rules{byLabel: map[string]*rule{}, named: map[change.Table][]*selector{}, foldCase: o.FoldTableCase},
		options:      o,
		routeIndexes: map[change.Route]int{},
	}
	var digested []byte
	for _, written := range rules {
		c.add(written)
		written.Line = 0
		digested = fmt.Appendf(digested, "%#v", written)
	}
	c.checkCounters()
	if len(c.problems) > 0 {
		return nil, errors.Join(c.problems...)
	}
	c.digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(digested, "%#v%#v", o, c.routes)))
	return c.Rules, nil
}

// passes notes a problem, if there is one.
func (c *compiler) passes(r *rule, p *Problem) bool {
	if p != nil {
		c.problems = append(c.problems, r.place(p))
	}
	return p == nil
}

func (c *compiler) add(written Rule) {
	r := &rule{Rule: written, label: c.newLabel(written)}
	c.rules, c.byLabel[r.label] = append(c.rules, r), r
	for _, problem := range checkSettings(written) {
		c.passes(r, problem)
	}
	for _, table := range r.Table {
		if s, problem := parseSelector(table, c.foldCase); c.passes(r, problem) {
			s.rule, r.selectors = r, append(r.selectors, s)
			if s.isPattern() {
				c.patterns = append(c.patterns, s)
			} else {
				c.named[s.literal] = append(c.named[s.literal], s)
			}
		}
	}
	if r.Lookup != "" {
		var problem *Problem
		r.query, problem = parseQuery(r.Lookup, r.isCapture, &r.variables)
		c.passes(r, problem)
	}
	entries := c.parseEntries(r)
	targets := slices.Compact(slices.Sorted(slices.Values(r.Target)))
	if len(targets) == 0 {
		targets = []string{DefaultTarget}
	}
	for _, target := range targets {
		c.addTarget(r, target, entries)
	}
}

func (c *compiler) newLabel(written Rule) string {
	base := written.Name
	if len(written.Table) > 0 {
		base = cmp.Or(base, written.Table[0])
	}
	base = cmp.Or(base, "rule")
	label := base
	for n := 2; c.byLabel[label] != nil; n++ {
		label = fmt.Sprintf("%s#%d", base, n)
	}
	return label
}

func checkSettings(r Rule) (problems []*Problem) {
	if len(r.Table) == 0 {
		problems = append(problems, mistake(`add table = "database.table"`, "it names no table"))
	}
	if len(r.Keys)+len(r.Patterns)+len(r.HashFields)+len(r.TagSets)+len(r.Incr) == 0 {
		problems = append(problems, mistake("add keys, patterns, hash_fields, tag_sets or incr", "it names no key"))
	}
	if len(r.IgnoreColumns) > 0 && len(r.OnlyWhenChanged) > 0 {
		problems = append(problems, mistake("keep one of them", "it has both ignore_columns and only_when_changed"))
	}
	if r.TTL != 0 && r.TTL < time.Second {
		problems = append(problems, mistake(`write a duration such as "1h"`, "its ttl of %s is under a second", r.TTL))
	}
	return problems
}

// parseEntries returns the rule's entries as yet without a target.
func (c *compiler) parseEntries(r *rule) (entries []entry) {
	add := func(route change.Route, source HashField, wildcards bool) {
		if e, problem := parseEntry(route, source, wildcards, &r.variables); c.passes(r, problem) {
			entries = append(entries, e)
		}
	}
	for _, key := range r.Keys {
		add(change.Route{Action: change.Delete}, HashField{Key: key}, false)
	}
	for _, pattern := range r.Patterns {
		add(change.Route{Action: change.Delete}, HashField{Key: pattern}, true)
	}
	for _, field := range r.HashFields {
		add(change.Route{Action: change.DeleteField}, field, false)
	}
	for _, set := range r.TagSets {
		if prefix, problem := parseMemberPrefix(set.MemberPrefix); c.passes(r, problem) {
			add(change.Route{Action: change.DeleteMembers, MemberPrefix: prefix}, HashField{Key: set.Key}, false)
		}
	}
	for _, counter := range r.Incr {
		add(change.Route{Action: change.Increment}, HashField{Key: counter}, false)
	}
	return entries
}

func parseEntry(route change.Route, source HashField, wildcards bool, vs *variables) (e entry, problem *Problem) {
	e = entry{route: route, source: source}
	if e.key, problem = parseTemplate(source.Key, wildcards, vs); problem != nil {
		return e, problem
	}
	if e.field, problem = parseTemplate(source.Field, false, vs); problem != nil {
		return e, problem
	}
	if !e.key.hasOwnText() {
		return e, mistake(`start it with the fixed part of the key, as in "product:<id>"`,
			"%q has no letter or digit of its own, so a sweep could not tell its keys from others", source.Key)
	}
	if route.Action == change.DeleteField && e.field == nil {
		return e, mistake(`add field = "<column>"`, "the hash %q has no field", source.Key)
	}
	e.wildcard = e.key.hasWildcard()
	slices.Concat(e.key, e.field).walk(func(x, _ *expr) {
		if x.function == fnVariable && !slices.Contains(e.slots, x.slot) {
			e.slots = append(e.slots, x.slot)
		}
	})
	return e, nil
}

func parseMemberPrefix(source string) (string, *Problem) {
	t, problem := parseTemplate(source, false, new(variables))
	if problem == nil && !t.isConstant() {
		problem = mistake("write fixed text, with << for a literal <", "member_prefix %q has a placeholder", source)
	}
	return strings.ReplaceAll(source, "<<", "<"), problem
}

func (c *compiler) addTarget(r *rule, target string, entries []entry) {
	prefix, known := c.options.Prefixes[target]
	if !known && target != DefaultTarget {
		fix := suggest(target, slices.Sorted(maps.Keys(c.options.Prefixes)), "add a [targets."+target+"] section")
		c.passes(r, mistake(fix, "there is no target %q", target))
	}
	for _, e := range entries {
		e.index, e.route.Rule, e.route.Target = len(r.entries), r.label, target
		if prefix != "" {
			e.key = slices.Concat(template{{literal: prefix}}, e.key)
		}
		if e.route.Action == change.DeleteMembers {
			e.route.MemberPrefix = prefix + e.route.MemberPrefix
		}
		if _, numbered := c.routeIndexes[e.route]; !numbered {
			c.routeIndexes[e.route], c.routes = len(c.routes), append(c.routes, e.route)
		}
		e.routeIndex = c.routeIndexes[e.route]
		r.entries = append(r.entries, &e)
	}
}

// checkCounters refuses to delete a counter: it would start again, and bring old versions back.
func (c *compiler) checkCounters() {
	type place struct{ target, key string }
	deleted := map[place]bool{}
	for _, r := range c.rules {
		for _, e := range r.entries {
			if e.route.Action == change.Delete {
				deleted[place{e.route.Target, e.source.Key}] = true
			}
		}
	}
	for _, r := range c.rules {
		for _, e := range r.entries {
			if e.route.Action == change.Increment && deleted[place{e.route.Target, e.source.Key}] {
				c.passes(r, mistake("list it under incr or under keys, not both", "%q is both incremented and deleted", e.source.Key))
			}
		}
	}
}
