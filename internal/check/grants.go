package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/internal/english"
)

// hidden is what the account may not read.
type hidden struct {
	tables  map[change.Table]string // with why each is needed
	lookups []int                   // the lines of their rules
}

// grants tests SELECT and TRIGGER. Of the mistakes in the rules, it reports those that no missing grant explains.
func (c *checker) grants(ctx context.Context, section *Section, account canal.Account, mistakes []error) error {
	needed := c.neededTables()
	h, err := c.findHidden(ctx, account, needed)
	if err != nil {
		return err
	}
	for _, mistake := range mistakes {
		if !h.explains(mistake) {
			c.rules.fail(mistake)
			if located, ok := errors.AsType[*config.Error](mistake); ok {
				c.faulty[located.Line] = true
			}
		}
	}
	for _, t := range sortedTables(h.tables) {
		section.add(Problem, fmt.Sprintf("cannot see %s, which %s: if it exists, the account may not read it", t, h.tables[t]), account.Grant("SELECT", t.SQL()))
	}

	c.schema = maps.Clone(c.schema)
	if c.schema == nil {
		c.schema = change.Schema{}
	}
	maps.DeleteFunc(c.schema, func(t change.Table, l *change.Layout) bool {
		return needed[t] == "" || h.tables[t] != "" || len(l.Columns) == 0
	})
	if len(h.tables) == 0 && len(c.schema) > 0 {
		section.fine("the account may read what the rules need: %s", english.Count(len(c.schema), "table"))
	}
	if len(h.tables)+len(mistakes) == 0 {
		c.rules.fine("the tables, columns and look-ups of %s are right", english.Count(len(c.lines), "rule"))
	}
	return c.triggers(ctx, section, account)
}

// neededTables says of each table why it is needed.
func (c *checker) neededTables() map[change.Table]string {
	needed := map[change.Table]string{}
	for child, layout := range c.schema {
		for _, key := range layout.Cascades {
			needed[key.Parent] = "cascades into " + child.String()
		}
	}
	named, _ := c.Rules.Tables()
	for _, t := range slices.AppendSeq(named, maps.Keys(c.schema)) {
		if c.Rules.Watches(t) {
			needed[t] = "a rule names"
		}
	}
	return needed
}

func (c *checker) findHidden(ctx context.Context, account canal.Account, needed map[change.Table]string) (hidden, error) {
	h := hidden{tables: map[change.Table]string{}}
	for t, why := range needed {
		if layout := c.schema[t]; layout != nil && len(layout.Columns) > 0 && account.Allow("SELECT", t) {
			continue
		}
		if hides, err := c.Source.Hides(ctx, t); err != nil {
			return h, err
		} else if hides {
			h.tables[t] = why
		}
	}
	for _, lookup := range c.Rules.Queries(c.schema) {
		tables, err := c.Source.HiddenFrom(ctx, lookup)
		if err != nil {
			return h, err
		}
		for _, t := range tables {
			h.tables[t], h.lookups = "the lookup of rule "+lookup.Rule+" reads", append(h.lookups, c.lines[lookup.Rule])
		}
	}
	return h, nil
}

func (h hidden) explains(err error) bool {
	mistake, ok := errors.AsType[*config.Error](err)
	if !ok || mistake.Problem == nil {
		return false
	}
	// With a grant on some columns alone, the others look as if they were missing.
	return h.tables[mistake.Problem.Missing] != "" || mistake.Problem.Refusal != nil && slices.Contains(h.lookups, mistake.Line)
}

// triggers tells, for each database, "none" from "cannot see".
func (c *checker) triggers(ctx context.Context, section *Section, account canal.Account) error {
	cascades := map[string]int{} // by database
	for t, layout := range c.schema {
		if cascades[t.Database] += len(layout.Cascades); c.Server.LogsCascades() {
			cascades[t.Database] = 0
		}
	}
	var seen []string
	var triggers, foreignKeys int
	for _, database := range slices.Sorted(maps.Keys(cascades)) {
		fix := account.Grant("TRIGGER", change.QuoteName(database)+".*")
		if account.Allow("TRIGGER", change.Table{Database: database}) {
			n, err := c.Source.Triggers(ctx, database)
			if err != nil {
				return err
			}
			seen, triggers, foreignKeys = append(seen, database), triggers+n, foreignKeys+cascades[database]
			continue
		}
		if c.Rules.WatchesDatabase(database) {
			section.add(Warning, "cannot see the triggers of "+database+": a write in statement format to any of its tables sweeps every rule", fix)
		}
		if c.Server.HidesForeignKeys() && cascades[database] > 0 {
			section.add(Warning, "cannot see what the foreign keys of "+database+" do: each is taken to cascade", fix)
		}
	}
	if len(seen) > 0 {
		section.fine("%s: %s, and %s that the binlog leaves out", english.Brief(seen), english.Count(triggers, "trigger"), english.Count(foreignKeys, "cascade"))
	}
	return nil
}
