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
	// results is set by Vet: the columns of each look-up, by its SQL.
	results map[string][]change.Column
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

// NewSink starts a sink on the setup's targets.
func (s *Setup) NewSink(ctx context.Context, observer sink.Observer) *sink.Sink {
	n := s.Config.Notify
	return sink.New(ctx, sink.Options{
		Targets: s.Targets, Routes: s.Rules.Routes(), SweepRate: s.Config.SweepRate, Rows: rowChecker{s.Source, observer}, Observer: observer,
		Notify: sink.Notify{Stream: n.Stream, StreamLength: n.StreamLength, Channel: n.Channel},
	})
}
