package suggest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"unstale/canal"
	"unstale/internal/bridge"
	"unstale/internal/change"
)

// catalog is the tables that the account can see, indexed by their names.
type catalog struct {
	tables    []change.Table
	schema    change.Schema
	byStem    map[string][]change.Table
	idColumns map[string][]canal.Column // those named like product_id, by the stem of "product"
	referrers map[canal.Column][]canal.Column
}

func readCatalog(ctx context.Context, s *bridge.Setup) (*catalog, error) {
	server, err := s.Source.Settings(ctx)
	if err != nil {
		return nil, err
	}
	c := &catalog{byStem: map[string][]change.Table{}, idColumns: map[string][]canal.Column{}}
	if c.tables, err = s.Source.Tables(ctx, server); err != nil {
		return nil, err
	}
	// A rule's table ends its database at the first dot, and takes * for a mistake.
	c.tables = slices.DeleteFunc(c.tables, func(t change.Table) bool {
		return strings.Contains(t.Database, ".") || strings.Contains(t.String(), "*")
	})
	slices.SortFunc(c.tables, func(a, b change.Table) int { return strings.Compare(a.String(), b.String()) })
	if c.schema, err = s.Source.Describe(ctx, server, c.tables); err != nil {
		return nil, err
	}
	for _, t := range c.tables {
		for _, stem := range stemsOf(t.Name) {
			c.byStem[stem] = append(c.byStem[stem], t)
		}
		for _, column := range c.schema[t].Columns {
			if words := wordsOf(column.Name); len(words) > 1 && words[len(words)-1] == "id" {
				subject := stem(words[:len(words)-1]...)
				c.idColumns[subject] = append(c.idColumns[subject], canal.Column{Table: t, Name: column.Name})
			}
		}
	}
	c.referrers, err = s.Source.Referrers(ctx, server)
	return c, err
}

func (c *catalog) isName(word string) bool {
	return word != "" && len(c.byStem[stem(wordsOf(word)...)]) > 0
}

// mayShow reports whether a shape's fixed text is safe to write out. In a lone
// key any word may be a value, so it must name a table and go on with known words.
func (c *catalog) mayShow(s shape) bool {
	if len(s.keys) > 1 {
		return true
	}
	words := wordsOf(strings.Join(s.literals, " "))
	first := slices.IndexFunc(words, c.isName)
	return first >= 0 && !s.holdsState() && !slices.ContainsFunc(words[first:], func(w string) bool { return !c.isName(w) && !viewWord.MatchString(w) })
}

// namesake is a table that a key mentions.
type namesake struct {
	table change.Table
	// likeness is 0 for a mention after the key's first variable, as "orders" is in user:7:orders.
	likeness int
}

// namesakes lists the tables that a shape mentions, the likeliest first.
func (c *catalog) namesakes(s shape) (found []namesake) {
	inKey := func(database string) bool {
		return slices.ContainsFunc(s.mentions(), func(m mention) bool { return m.stem == stem(wordsOf(database)...) })
	}
	for _, m := range s.mentions() {
		for _, t := range c.byStem[m.stem] {
			n := namesake{t, 4 * m.weight}
			if m.weight > 0 && stem(wordsOf(t.Name)...) == m.stem { // the whole name, not only its end
				n.likeness += 2
			}
			if m.weight > 0 && inKey(t.Database) {
				n.likeness++
			}
			found = append(found, n)
		}
	}
	slices.SortStableFunc(found, func(a, b namesake) int { return cmp.Compare(b.likeness, a.likeness) })
	seen := map[change.Table]bool{}
	return slices.DeleteFunc(found, func(n namesake) bool {
		again := seen[n.table]
		seen[n.table] = true
		return again
	})
}
