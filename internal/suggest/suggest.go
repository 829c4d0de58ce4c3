// Package suggest owns the first draft of the rules. It samples Redis, groups
// the keys by shape, and looks for their variable parts in the tables' unique
// keys. No variable part of a key ever leaves it.
package suggest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"unstale/canal"
	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/internal/english"
	"unstale/mapping"
)

// These bound the work, whatever the size of the cache and of the schema.
const (
	sampleSize      = 20_000
	mostShapes      = 3000
	keysPerTrial    = 100
	keysPerGlance   = 10 // for a table that the keys do not mention
	mostNamesakes   = 6
	mostGlances     = 4000 // for all shapes together
	mostOffers      = 8    // for each shape
	parallelQueries = 4
)

// Proposal is a rule with one template, and the evidence for it.
type Proposal struct {
	mapping.Rule
	Evidence string
	Doubt    string // why it is commented out, or empty
}

// Draft is what was found.
type Draft struct {
	Keys, Tables int
	Proposals    []Proposal
	// Unexplained describes the shapes with no proposal, and Unlisted counts the keys that are not even described.
	Unexplained []string
	Unlisted    int
}

type finder struct {
	*catalog
	db      *canal.Source
	glances int // for each shape
}

// Find drafts rules for the setup's first target.
func Find(ctx context.Context, s *bridge.Setup) (*Draft, error) {
	c, err := readCatalog(ctx, s)
	if err != nil {
		return nil, err
	}
	sample, err := s.Targets[0].Sample(ctx, sampleSize)
	if err != nil {
		return nil, err
	}
	shapes := slices.DeleteFunc(shapesOf(sample.Keys, c.isName), func(s shape) bool { return !s.hasOwnText() || !c.mayShow(s) })
	shapes = shapes[:min(len(shapes), mostShapes)]

	f := &finder{c, s.Source, mostGlances / max(len(shapes), 1)}
	proposals := make([][]Proposal, len(shapes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, shape := range shapes {
		group.Go(func() (err error) {
			proposals[i], err = f.propose(ctx, shape)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	draft := &Draft{Keys: len(sample.Keys), Tables: len(c.tables), Proposals: slices.Concat(proposals...), Unlisted: len(sample.Keys)}
	for i, shape := range shapes {
		if draft.Unlisted -= len(shape.keys); len(proposals[i]) == 0 {
			draft.Unexplained = append(draft.Unexplained, fmt.Sprintf("%s (%s)", shape, english.Count(len(shape.keys), "key")))
		}
	}
	return draft, nil
}

func (f *finder) propose(ctx context.Context, s shape) ([]Proposal, error) {
	namesakes := f.namesakes(s)
	namesakes = namesakes[:min(len(namesakes), mostNamesakes)]
	if len(s.kinds) == 0 && len(namesakes) > 0 {
		return []Proposal{{ruleFor(namesakes[0].table, s.String(), false), "The key has no variable part", "only its name points to this table"}}, nil
	}
	fitting, err := f.fitting(ctx, s, namesakes)
	if err != nil || len(fitting) == 0 {
		return f.byColumnName(s), err
	}
	best := fitting[0]
	if best.template, err = f.allowColons(ctx, best); err != nil {
		return nil, err
	}
	evidence := fmt.Sprintf("%d of %s found in %s (%s)", best.found, english.Count(best.tried, "sampled key"), best.table, best.columnNames())
	p := Proposal{best.rule(), evidence, f.doubt(s, best, fitting[1:])}
	if p.Doubt == "" {
		return append([]Proposal{p}, f.children(s, best)...), nil
	}
	named := f.byColumnName(s)
	if best.likeness == 0 && len(named) > 0 { // a name says more than numbers that happen to be in a table
		return named, nil
	}
	return append(named, p), nil
}

// fitting lists the guesses that fit, the likeliest first and one for each table.
func (f *finder) fitting(ctx context.Context, s shape, namesakes []namesake) (fitting []guess, err error) {
	test := func(n namesake, sizes ...int) (queries int) {
		for _, g := range f.guesses(s, n) {
			for _, size := range sizes {
				queries++
				if g, err = f.try(ctx, g, spread(s.keys, size)); err != nil || !g.fits() {
					break
				}
			}
			if err != nil || g.fits() {
				fitting = append(fitting, g)
				break
			}
		}
		return queries
	}
	for i := 0; i < len(namesakes) && err == nil; i++ {
		test(namesakes[i], keysPerTrial)
	}
	if len(fitting) > 0 && fitting[0].likeness > 0 {
		return fitting, err
	}
	const enoughToDoubt = 3
	for i, spent := 0, 0; i < len(f.tables) && spent < f.glances && len(fitting) < enoughToDoubt && err == nil; i++ {
		if !slices.ContainsFunc(namesakes, func(n namesake) bool { return n.table == f.tables[i] }) {
			spent += test(namesake{table: f.tables[i]}, keysPerGlance, keysPerTrial)
		}
	}
	return fitting, err
}

// spread picks up to n keys, evenly.
func spread(keys []string, n int) []string {
	picked := make([]string, min(n, len(keys)))
	for i := range picked {
		picked[i] = keys[i*len(keys)/len(picked)]
	}
	return picked
}

// doubt says why a guess that fits may still be wrong, if it may.
func (f *finder) doubt(s shape, g guess, rivals []guess) string {
	var equals []string
	for _, rival := range rivals {
		if rival.likeness == g.likeness {
			equals = append(equals, rival.table.String())
		}
	}
	subject := stem(s.subject())
	namesOwnColumn := slices.ContainsFunc(f.idColumns[subject], func(c canal.Column) bool { return c.Table == g.table && c.Name != g.columns[0].Name })
	const convincing = 3
	switch {
	case s.holdsState():
		return "such keys are often kept in Redis alone, and would not come back"
	case len(equals) > 0:
		return "the values are also in " + english.Brief(equals)
	case g.partial:
		return "a part of the key is in no unique key, and a pattern scans Redis at each change"
	case namesOwnColumn && !slices.Contains(stemsOf(g.table.Name), subject):
		return "the number may be a " + s.subject() + "'s"
	case g.likeness == 0 && !slices.ContainsFunc(s.kinds, func(k kind) bool { return k != integer }):
		return "the key does not start with this table's name, and numbers are in many tables"
	case g.likeness == 0 && g.found < convincing:
		return "the key does not start with this table's name, and the sample is small"
	}
	return ""
}

// children offers the same key to the tables that refer to a guess's.
func (f *finder) children(s shape, g guess) (offers []Proposal) {
	const doubt = "needed only if the cached value shows rows of this table"
	if len(g.columns) > 1 {
		return nil
	}
	declared := f.referrers[canal.Column{Table: g.table, Name: g.columns[0].Name}]
	offers = f.offer(s, declared, "has a foreign key to "+g.table.String(), doubt)
	if mapping.KindOf(g.columns[0]) != change.IntegerArg && !strings.HasSuffix(strings.ToLower(g.columns[0].Name), "id") {
		return offers
	}
	named := slices.DeleteFunc(slices.Clone(f.idColumns[stem(s.subject())]), func(c canal.Column) bool {
		return c.Table == g.table || c.Table.Database != g.table.Database || slices.Contains(declared, c)
	})
	return append(offers, f.offer(s, named, "is named after "+g.table.String(), doubt)...)
}

// byColumnName offers category:<category_id> for category:7, where no unique key holds the 7.
func (f *finder) byColumnName(s shape) []Proposal {
	if len(s.kinds) > 1 || s.holdsState() {
		return nil
	}
	return f.offer(s, f.idColumns[stem(s.subject())], "is named like the key", "only its name points to this column")
}

func (f *finder) offer(s shape, columns []canal.Column, evidence, doubt string) (offers []Proposal) {
	for _, c := range columns {
		layout := f.schema[c.Table]
		if layout == nil || len(offers) == mostOffers {
			continue
		}
		if i := change.IndexOf(layout.Columns, c.Name); i >= 0 {
			if template := s.template(layout.Columns[i : i+1]); template != "" {
				offers = append(offers, Proposal{ruleFor(c.Table, template, false), fmt.Sprintf("%s.%s %s", c.Table, c.Name, evidence), doubt})
			}
		}
	}
	return offers
}
