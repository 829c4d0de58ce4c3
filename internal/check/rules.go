package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"unstale/internal/change"
	"unstale/internal/english"
	"unstale/internal/explain"
	"unstale/mapping"
	"unstale/sink"
)

const (
	sampleSize = 50_000
	// keysPerTemplate is how many of a template's keys are traced to their rows.
	keysPerTemplate = 20
)

// patterns warns of rules whose table patterns match nothing.
func (c *checker) patterns() {
	fed := map[string]bool{}
	for _, o := range c.owned {
		fed[o.Sweep.Rule] = fed[o.Sweep.Rule] || len(o.Sources) > 0
	}
	for _, label := range c.Rules.Labels() {
		if !fed[label] {
			c.faulty[c.lines[label]] = true
			c.aboutRule(Warning, label, "it matches no table that the account can see", "check the pattern, and that the account has SELECT on the database")
		}
	}
}

// colons finds the columns whose keys a sweep would miss.
func (c *checker) colons(ctx context.Context) {
	columns := map[change.Table][]string{}
	for _, o := range c.owned {
		for _, source := range o.Sources {
			for _, column := range source.TextColumns {
				if l := c.schema[source.Table]; l != nil && change.IndexOf(l.Columns, column) >= 0 && !slices.Contains(columns[source.Table], column) {
					columns[source.Table] = append(columns[source.Table], column)
				}
			}
		}
	}
	tables := sortedTables(columns)
	found, errs := make([][]string, len(tables)), make([]error, len(tables))
	inParallel(len(tables), func(i int) {
		found[i], errs[i] = c.Source.WithColons(ctx, tables[i], c.schema[tables[i]], columns[tables[i]])
	})
	for i, t := range tables {
		if columns[t] = found[i]; errs[i] != nil {
			c.rules.add(Warning, fmt.Sprintf("the text of %s was not sampled: %v", t, errs[i]))
		}
	}
	// The tables of a pattern, and the targets of a rule, share one finding.
	reported := map[[3]string]bool{}
	for _, o := range c.owned {
		for _, source := range o.Sources {
			for _, column := range source.TextColumns {
				if id := [3]string{o.Sweep.Rule, o.Template, column}; !reported[id] && slices.Contains(columns[source.Table], column) {
					reported[id] = true
					c.aboutRule(Mistake, o.Sweep.Rule,
						fmt.Sprintf("%s.%s has values with a ':', whose keys a sweep of %q would miss", source.Table, column, o.Template),
						fmt.Sprintf("end its placeholder with :any, as in <%s:any>", mapping.Name(column)))
				}
			}
		}
	}
}

func inParallel(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(parallelQueries)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // no task fails
}

// sample compares the rules with some of a target's keys.
func (c *checker) sample(ctx context.Context, target *sink.Target) error {
	owned := slices.DeleteFunc(slices.Clone(c.owned), func(o mapping.Owned) bool { return o.Sweep.Target != target.Name() })
	if len(owned) == 0 {
		return nil
	}
	sample, err := target.Sample(ctx, sampleSize)
	if err != nil {
		return err
	}
	size := len(sample.Keys)
	if size == 0 {
		c.rules.add(Warning, target.String()+" has no keys to test the templates against", "check the database number in its url, or check again once the cache is in use")
		return nil
	}
	patterns := make([]change.Pattern, len(owned))
	for i, o := range owned {
		patterns[i] = o.Sweep.Key
	}
	if !sample.Whole {
		sample.Keys = append(sample.Keys, cachedFixedKeys(ctx, target, patterns)...)
	}
	matched := sample.Matching(patterns, keysPerTemplate)
	scope := fmt.Sprintf("%s in Redis %q", english.Count(size, "key"), target.Name())
	if !sample.Whole {
		scope = "a sample of " + scope
	}
	c.unmatched(owned, matched, scope)
	if c.schema != nil {
		c.orphans(ctx, owned, matched)
	}
	return nil
}

// cachedFixedKeys asks for the keys that have no variable part, since a sample would hardly hold them.
func cachedFixedKeys(ctx context.Context, target *sink.Target, patterns []change.Pattern) (cached []string) {
	var fixed []sink.Entry
	for _, p := range patterns {
		if p.Glob == change.EscapeGlob(p.Literal) {
			fixed = append(fixed, sink.Entry{Key: change.RunesToBytes(p.Literal)})
		}
	}
	found, _ := target.Find(ctx, fixed) // for an account without PTTL, the sample has to do
	for i, presence := range found {
		if presence.Cached {
			cached = append(cached, fixed[i].Key)
		}
	}
	return cached
}

func (c *checker) unmatched(owned []mapping.Owned, matched [][]string, scope string) {
	type template struct{ rule, text string }
	cached := map[template]bool{} // a template has a shape for each kind of table
	for i, o := range owned {
		id := template{o.Sweep.Rule, o.Template}
		cached[id] = cached[id] || len(matched[i]) > 0
	}
	idle := map[string][]string{}
	for _, o := range owned {
		if text := strconv.Quote(o.Template); !cached[template{o.Sweep.Rule, o.Template}] && !slices.Contains(idle[o.Sweep.Rule], text) {
			idle[o.Sweep.Rule] = append(idle[o.Sweep.Rule], text)
		}
	}
	if len(idle) == 0 {
		c.rules.fine("every template has a match among %s", scope)
	}
	for _, label := range c.Rules.Labels() {
		if templates := idle[label]; templates != nil && !c.faulty[c.lines[label]] {
			c.aboutRule(Warning, label, fmt.Sprintf("no key matches %s, among %s", english.Brief(templates), scope),
				"if the application caches such keys, compare their spelling, prefix and database number")
		}
	}
}

// orphans warns of keys that a template matches and no row accounts for.
func (c *checker) orphans(ctx context.Context, owned []mapping.Owned, matched [][]string) {
	// Only a unique key promises a row, and an index to find it. Several rules may feed one key.
	sources := map[string][]mapping.Source{}
	var firsts []int
	for i, o := range owned {
		for _, source := range o.Sources {
			if glob := o.Sweep.Key.Glob; source.Unique && c.schema[source.Table] != nil && len(matched[i]) > 0 {
				if sources[glob] = append(sources[glob], source); len(sources[glob]) == 1 {
					firsts = append(firsts, i)
				}
			}
		}
	}
	hasRow, errs := make([]map[string]bool, len(firsts)), make([]error, len(firsts))
	inParallel(len(firsts), func(n int) {
		hasRow[n], errs[n] = c.trace(ctx, matched[firsts[n]], sources[owned[firsts[n]].Sweep.Key.Glob])
	})
	for n, i := range firsts {
		orphans := 0
		for _, found := range hasRow[n] {
			if !found {
				orphans++
			}
		}
		if o := owned[i]; errs[n] != nil {
			c.aboutRule(Warning, o.Sweep.Rule, fmt.Sprintf("the rows behind %q were not looked for: %v", o.Template, errs[n]))
		} else if orphans > 0 {
			c.aboutRule(Warning, o.Sweep.Rule, fmt.Sprintf("no row is behind %d of %s that match %q", orphans, english.Count(len(hasRow[n]), "sampled key"), o.Template),
				"unless they are cached misses or left from deleted rows, correct the table or column; a sweep would delete them")
		}
	}
}

// trace tells, for each key that one of the sources can read back, whether any has its row.
func (c *checker) trace(ctx context.Context, keys []string, sources []mapping.Source) (map[string]bool, error) {
	hasRow := map[string]bool{}
	for _, source := range sources {
		found, err := explain.Trace(ctx, c.Source, source, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return hasRow[key] }))
		if err != nil {
			return nil, err
		}
		maps.Copy(hasRow, found)
	}
	return hasRow, nil
}
