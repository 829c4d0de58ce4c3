package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/mapping"
	"unstale/sink"
)

// Ready inspects MySQL and validates the rules, for a command that uses them
// and does not read the binlog. It returns the tables that matter to them.
func (s *Setup) Ready(ctx context.Context) (change.Schema, error) {
	if err := s.Inspect(ctx); err != nil {
		return nil, err
	}
	problems, schema, err := s.Vet(ctx, nil)
	problems = slices.DeleteFunc(problems, func(problem error) bool {
		_, inServer := errors.AsType[*canal.Problem](problem)
		return inServer
	})
	return schema, errors.Join(append(problems, err)...)
}

// LiveSchema reads the present layouts of the tables that matter to the rules.
func (s *Setup) LiveSchema(ctx context.Context) (change.Schema, error) {
	state, err := s.Source.Prepare(ctx, s.Server, canal.State{}, s.Rules)
	if err != nil {
		return nil, err
	}
	return state.Layouts.Schema, nil
}

// Vet finds what would keep the promises from being kept: mistakes in the rules
// and unsuitable settings of MySQL. A table, column or look-up that the
// checkpoint knows, which may be nil, is no mistake even if it has been dropped
// or broken since. err is a failure to find out.
func (s *Setup) Vet(ctx context.Context, known *checkpoint.Checkpoint) (problems []error, schema change.Schema, err error) {
	known = cmp.Or(known, &checkpoint.Checkpoint{})
	state, err := s.Source.Prepare(ctx, s.Server, canal.State{Position: s.Server.End(), Layouts: known.Layouts}, s.Rules)
	if err != nil {
		return nil, nil, err
	}
	schema = state.Layouts.Schema
	if problems, err = s.describeLookups(ctx, schema, known.Results); err != nil {
		return nil, nil, err
	}
	if s.Rules.Validate(existing(schema)) != nil {
		if schema, err = s.schemaForErrors(ctx, schema); err != nil {
			return nil, nil, err
		}
		if err := s.Config.Locate(s.Rules.Validate(schema)); err != nil {
			problems = append(problems, err)
		}
	}
	settings, err := s.serverProblems(ctx, s.Server, schema)
	return append(problems, settings...), schema, err
}

func (s *Setup) serverProblems(ctx context.Context, server *canal.Server, schema change.Schema) ([]error, error) {
	return s.Source.Problems(ctx, server, schema, func(t change.Table) change.Needs {
		if binding := s.Rules.Bind(t, schema[t].Columns, schema); binding != nil {
			return binding.Needs()
		}
		return change.Needs{}
	})
}

// existing leaves out the tables that were asked for and never found.
func existing(schema change.Schema) change.Schema {
	schema = maps.Clone(schema)
	maps.DeleteFunc(schema, func(_ change.Table, l *change.Layout) bool { return len(l.Columns)+len(l.Former) == 0 })
	return schema
}

// schemaForErrors is the live schema, with the columns of the stored one as
// former ones, and with the names of other tables to suggest.
func (s *Setup) schemaForErrors(ctx context.Context, stored change.Schema) (change.Schema, error) {
	live, err := s.LiveSchema(ctx)
	if err != nil {
		return nil, err
	}
	for table, layout := range live {
		if old := stored[table]; old != nil {
			layout.Former = slices.Concat(old.Columns, old.Former)
		}
	}
	live = existing(live)
	tables, err := s.Source.Tables(ctx, s.Server)
	for _, table := range tables {
		if live[table] == nil {
			live[table] = &change.Layout{}
		}
	}
	return live, err
}

// describeLookups runs each look-up once, to learn its columns.
func (s *Setup) describeLookups(ctx context.Context, schema change.Schema, known map[string][]change.Column) (problems []error, err error) {
	enough := errors.New("only the columns are wanted")
	s.results = map[string][]change.Column{}
	for _, lookup := range s.Rules.Queries(schema) {
		columns := known[lookup.SQL]
		err := s.Source.Select(ctx, lookup, func(result []change.Column) func([]change.Value) error {
			columns = result
			return func([]change.Value) error { return enough }
		})
		refusal, refused := errors.AsType[*canal.QueryError](err)
		if err != nil && !refused && !errors.Is(err, enough) {
			return nil, err
		}
		if columns == nil {
			rule := s.Config.Rules[slices.Index(s.Rules.Labels(), lookup.Rule)]
			err = &mapping.Problem{
				Line: rule.Line, Rule: lookup.Rule, Refusal: refusal, Cause: fmt.Sprintf("its lookup fails with %v", refusal),
				Fix: "mend the SELECT, name its tables with their database, and grant SELECT on them",
			}
		} else {
			s.results[lookup.SQL], err = columns, s.Rules.Describe(lookup.Rule, columns)
		}
		if err != nil {
			problems = append(problems, s.Config.Locate(err))
		}
	}
	return problems, nil
}

// Refusal reports whether an error lies in the configuration or the servers' set-up, so that waiting will not help.
func Refusal(err error) bool {
	_, inConfig := errors.AsType[*config.Error](err)
	_, inMySQL := errors.AsType[*canal.Problem](err)
	return inConfig || inMySQL || errors.Is(err, sink.ErrRefused)
}
