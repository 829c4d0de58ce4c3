// Package bridge is the pipeline that joins canal, mapping, sink and checkpoint.
//
// A row goes from canal through the collector into a batch, which the pipeline
// sends to the sink at once and the schedule sends again when its repeat is due.
// Acknowledgements flow back into a ledger, from which the keeper writes the
// checkpoint. A session is one run of all that from one checkpoint; the daemon
// starts sessions for as long as it holds the lease.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/mapping"
	"unstale/sink"
)

// Setup is a configuration joined to its servers.
type Setup struct {
	Config   *config.Config
	Source   *canal.Source
	Replicas []*canal.Source
	Targets  []*sink.Target // the default target first

	// These are set by Inspect.
	Server    *canal.Server
	Rules     *mapping.Rules
	inspected time.Time
}

// Open prepares the connections of a configuration. It does not connect.
func Open(c *config.Config) (*Setup, error) {
	s := &Setup{Config: c}
	for _, m := range slices.Concat([]config.MySQL{c.MySQL}, c.Replicas) {
		source, err := canal.Open(canal.Options{
			Network: m.Network, Address: m.Address, User: m.User, Password: m.Password, TLS: m.TLS,
			ServerID: c.ServerID, TimeZone: c.TimeZone,
		})
		if err != nil {
			return nil, err
		}
		s.Replicas = append(s.Replicas, source)
	}
	s.Source, s.Replicas = s.Replicas[0], s.Replicas[1:]

	var reserved []string
	if c.Notify.Stream != "" {
		reserved = append(reserved, c.Notify.Stream)
	}
	for _, r := range c.Targets {
		target, err := sink.OpenTarget(sink.TargetOptions(r), reserved...)
		if err != nil {
			return nil, &config.Error{Path: c.Path, Cause: err.Error()}
		}
		s.Targets = append(s.Targets, target)
	}
	return s, nil
}

// Close closes all connections. Nothing is buffered in them, so their errors do not matter.
func (s *Setup) Close() {
	_ = s.Source.Close()
	for _, replica := range s.Replicas {
		_ = replica.Close()
	}
	for _, target := range s.Targets {
		_ = target.Close()
	}
}

// Target finds a target by name.
func (s *Setup) Target(name string) *sink.Target {
	return s.Targets[slices.IndexFunc(s.Targets, func(t *sink.Target) bool { return t.Name() == name })]
}

// Inspect reads MySQL's settings, and compiles the rules for them.
func (s *Setup) Inspect(ctx context.Context) (err error) {
	if err = s.refresh(ctx); err == nil {
		s.Rules, err = s.Config.CompileRules(s.Server.FoldsTableCase())
	}
	return err
}

func (s *Setup) refresh(ctx context.Context) error {
	server, err := s.Source.Inspect(ctx)
	if err == nil {
		s.Server, s.inspected = server, time.Now()
	}
	return err
}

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
// and unsuitable settings of MySQL. stored, which may be nil, are the layouts
// of a checkpoint: a table or column that they know is no misspelling, even if
// it has been dropped since. err is a failure to find out.
func (s *Setup) Vet(ctx context.Context, stored *change.Layouts) (problems []error, schema change.Schema, err error) {
	state, err := s.Source.Prepare(ctx, s.Server, canal.State{Position: s.Server.End(), Layouts: stored}, s.Rules)
	if err != nil {
		return nil, nil, err
	}
	schema = state.Layouts.Schema
	if problems, err = s.describeLookups(ctx, schema); err != nil {
		return nil, nil, err
	}
	if stored != nil && len(stored.Schema) > 0 {
		// A look-up may be failing because of a later change, and then widens.
		problems = nil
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
func (s *Setup) describeLookups(ctx context.Context, schema change.Schema) (problems []error, err error) {
	enough := errors.New("only the columns are wanted")
	for _, lookup := range s.Rules.Queries(schema) {
		var mistake error
		err := s.Source.Select(ctx, lookup, func(columns []change.Column) func([]change.Value) error {
			mistake = s.Rules.Describe(lookup.Rule, columns)
			return func([]change.Value) error { return enough }
		})
		if refusal, ok := errors.AsType[*canal.QueryError](err); ok {
			rule := s.Config.Rules[slices.Index(s.Rules.Labels(), lookup.Rule)]
			mistake = &mapping.Problem{
				Line: rule.Line, Rule: lookup.Rule, Refusal: refusal, Cause: fmt.Sprintf("its lookup fails with %v", refusal),
				Fix: "mend the SELECT, name its tables with their database, and grant SELECT on them",
			}
		} else if err != nil && !errors.Is(err, enough) {
			return nil, err
		}
		if mistake != nil {
			problems = append(problems, s.Config.Locate(mistake))
		}
	}
	return problems, nil
}

// NewSink starts a sink on the setup's targets.
func (s *Setup) NewSink(ctx context.Context, observer sink.Observer) *sink.Sink {
	n := s.Config.Notify
	return sink.New(ctx, sink.Options{
		Targets: s.Targets, Routes: s.Rules.Routes(), SweepRate: s.Config.SweepRate, Rows: rowChecker{s.Source, observer}, Observer: observer,
		Notify: sink.Notify{Stream: n.Stream, StreamLength: n.StreamLength, Channel: n.Channel},
	})
}

// rowChecker takes rows for gone where MySQL refuses to tell, as after a DROP.
type rowChecker struct {
	source   *canal.Source
	observer sink.Observer
}

func (c rowChecker) Exist(ctx context.Context, statement string, arguments [][]string) ([]bool, error) {
	exist, err := c.source.Exist(ctx, statement, arguments)
	if _, refused := errors.AsType[*canal.QueryError](err); refused {
		c.observer.Failed("lookup", fmt.Errorf("cannot tell which rows a cascade has left, so their keys go too: %w", err))
		return make([]bool, len(arguments)), nil
	}
	return exist, err
}

// Refusal reports whether an error lies in the configuration or the servers' set-up, so that waiting will not help.
func Refusal(err error) bool {
	_, inConfig := errors.AsType[*config.Error](err)
	_, inMySQL := errors.AsType[*canal.Problem](err)
	return inConfig || inMySQL || errors.Is(err, sink.ErrRefused)
}
