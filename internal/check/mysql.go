package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/english"
	"unstale/internal/pace"
)

const reachMySQL = "check that it is running, and its url"

// source tests MySQL, and the rules against its tables.
func (c *checker) source(ctx context.Context) *Section {
	section := &Section{Title: "MySQL at " + c.Source.Address()}
	if err := c.testSource(ctx, section); err != nil {
		section.fail(err, reachMySQL)
		c.rules.add(Warning, "tables, columns and look-ups were not tested", "mend MySQL, and check again")
		c.schema = nil
	}
	return section
}

func (c *checker) testSource(ctx context.Context, section *Section) error {
	account, err := c.Source.Account(ctx)
	if err != nil {
		return err
	}
	settings, err := c.Source.Settings(ctx)
	if err != nil {
		return err
	}
	section.Title = fmt.Sprintf("MySQL %s at %s, as %s", settings.Version(), c.Source.Address(), account.Name)

	missing := strings.Join(account.MissingReplication(), ", ")
	if missing != "" {
		section.add(Problem, "the account may not read the binlog", account.Grant(missing, "*.*"))
	}
	if off := settings.NoBinlog(); off != nil {
		section.fail(off)
	} else {
		retention(section, c.Source.Retention(ctx, settings))
	}

	var faults []error
	if err = c.Inspect(ctx); err == nil {
		faults, c.schema, err = c.Vet(ctx, nil)
	} else if missing != "" || settings.NoBinlog() != nil {
		faults, err = c.vetWithoutBinlog(ctx, settings)
	}
	if err != nil {
		return err
	}
	var mistakes []error
	for _, fault := range leaves(faults...) {
		if _, inServer := errors.AsType[*canal.Problem](fault); inServer {
			section.fail(fault)
		} else {
			mistakes = append(mistakes, fault)
		}
	}
	if (Report{section}).Count(Problem) == 0 {
		section.fine("it logs all that the rules need, and the account may read the binlog")
	}
	return c.grants(ctx, section, account, mistakes)
}

// vetWithoutBinlog does as much of Vet as needs no binlog. That leaves out look-ups and cascades.
func (c *checker) vetWithoutBinlog(ctx context.Context, settings *canal.Server) (faults []error, err error) {
	rules, err := c.Config.CompileRules(settings.FoldsTableCase())
	if err != nil {
		return nil, err
	}
	c.Server, c.Rules = settings, rules
	visible, err := c.Source.Tables(ctx, settings)
	if err != nil {
		return nil, err
	}
	if c.schema, err = c.Source.Describe(ctx, settings, slices.DeleteFunc(visible, func(t change.Table) bool { return !rules.Watches(t) })); err != nil {
		return nil, err
	}
	faults, err = c.Source.Problems(ctx, settings, c.schema, func(t change.Table) change.Needs {
		return rules.Bind(t, c.schema[t].Columns, c.schema).Needs()
	})
	if _, refused := errors.AsType[*canal.Problem](err); refused { // for want of the same grant
		err = nil
	}
	return append(faults, c.Config.Locate(rules.Validate(c.schema))), err
}

func retention(section *Section, r canal.Retention) {
	const day, cost = 24 * time.Hour, ": if unstale is down for longer, it has to sweep every rule"
	switch {
	case r.Hidden:
		section.add(Warning, "cannot see how long RDS keeps the binlog, and by default it keeps none", r.Fix)
	case r.Forever:
		section.fine("the binlog is kept until it is purged by hand")
	case r.Kept < day:
		section.add(Warning, "the binlog is kept for only "+r.Kept.String()+cost, r.Fix)
	default:
		section.fine("the binlog is kept for %s", english.Count(int(r.Kept/day), "day"))
	}
}

func (c *checker) replica(ctx context.Context, replica *canal.Source) *Section {
	const patience, pause = 2 * time.Second, 100 * time.Millisecond
	section := &Section{Title: "Replica at " + replica.Address()}
	account, err := replica.Account(ctx)
	if err != nil {
		section.fail(err, reachMySQL)
		return section
	}
	end, unknownEnd := c.Source.End(ctx)
	for began := time.Now(); len(section.Findings) == 0 && ctx.Err() == nil; {
		switch applied, err := (canal.ReplicaProbe{Replica: replica}).Visible(ctx); {
		case err != nil && slices.Contains(account.MissingReplication(), "REPLICATION CLIENT"):
			section.add(Problem, "the account may not read its progress", account.Grant("REPLICATION CLIENT", "*.*"))
		case err != nil:
			section.fail(err, reachMySQL)
		case unknownEnd != nil:
			section.fine("its progress is readable")
		case applied.Covers(end):
			section.fine("its progress is readable, and it has caught up")
		case time.Since(began) > patience:
			section.add(Warning, fmt.Sprintf("it is more than %s behind, or follows another source", patience), "see SHOW REPLICA STATUS there")
		default:
			pace.Sleep(ctx, pause)
		}
	}
	return section
}

func sortedTables[V any](tables map[change.Table]V) []change.Table {
	return slices.SortedFunc(maps.Keys(tables), func(a, b change.Table) int { return strings.Compare(a.String(), b.String()) })
}
