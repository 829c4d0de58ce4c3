// Package sink owns Redis: exact deletes, sweeps, notifications, the expiry
// backstop, and the storage of the lease and of the checkpoint's copies. It
// retries until Redis has done the work, and only then acknowledges it.
package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"unstale/internal/change"
	"unstale/internal/pace"
)

// Ack counts the unfinished parts of some work.
type Ack interface {
	Hold()
	Release()
}

// Job is keys to act on.
type Job struct {
	Keys   change.Keys
	Repeat bool
	// Position is where in the binlog the keys come from, for notifications.
	Position fmt.Stringer
	// Deleted is held until Redis has acted, and Finished until that is announced too. Either may be nil.
	Deleted, Finished Ack
}

// Observer hears what the sink does. It is told no keys.
type Observer interface {
	Acted(rule string, keys, removed int, repeat bool)
	Failed(part string, err error)
	Sweeping(*Pass)
	Swept(*Pass)
}

// Options configure a Sink.
type Options struct {
	Targets   []*Target // the first one carries the notifications
	Routes    []change.Route
	Notify    Notify
	SweepRate int
	Rows      RowChecker
	Observer  Observer
}

// Sink carries out invalidations until its context ends.
type Sink struct {
	Options
	targets  map[string]*Target
	byRoute  []*Target
	simple   bool // every route leads to the same lane, unless the target is a cluster
	sweepers map[string]*sweeper

	// Each kind of work has lanes of its own, so that none waits behind a slower kind.
	deletes, tagSets, notices *lanes
	running                   sync.WaitGroup
}

// New prepares a Sink whose work ends with ctx. Call Wait afterwards.
func New(ctx context.Context, o Options) *Sink {
	s := &Sink{Options: o, targets: map[string]*Target{}, sweepers: map[string]*sweeper{}, simple: true}
	for _, t := range o.Targets {
		s.targets[t.name] = t
		s.sweepers[t.name] = &sweeper{sink: s, target: t, wake: pace.NewWake(), waiting: sweepSet{}, finished: sweepSet{}}
	}
	for _, route := range o.Routes {
		s.byRoute = append(s.byRoute, s.targets[route.Target])
		s.simple = s.simple && route.Target == o.Routes[0].Target && route.Action != change.DeleteMembers
	}
	s.deletes = newLanes(ctx, &s.running, s.newDeleter, s.reporter("redis"))
	s.deletes.workers = 2 // so that Redis has the next pipeline while one is being answered
	s.tagSets = newLanes(ctx, &s.running, s.newTagReader, s.reporter("redis"))
	s.notices = newLanes(ctx, &s.running, s.newAnnouncer, s.reporter("notify"))
	s.notices.summary = change.Keys{}.Append(change.Key{Name: []byte("*")})
	for _, sweeper := range s.sweepers {
		s.running.Go(func() { sweeper.run(ctx) })
	}
	return s
}

// Wait returns once the context has ended and all work has stopped.
func (s *Sink) Wait() { s.running.Wait() }

func (s *Sink) reporter(part string) func(error) {
	return func(err error) { s.Observer.Failed(part, err) }
}

// Send queues a job. It blocks while Redis is behind, and fails only when the sink's context has ended.
func (s *Sink) Send(job Job) error {
	t := task{keys: job.Keys, position: job.Position, acks: []acks{{job.Deleted, job.Finished}}}
	if job.Repeat {
		t.kind = repeated
	}
	return s.distribute(t, true)
}

// distribute gives each primary's lane its share of a task.
func (s *Sink) distribute(t task, readTagSets bool) error {
	if len(t.keys) == 0 {
		return nil
	}
	if s.simple && s.byRoute[0].shards.Load() == nil {
		return s.deletes.push(laneID{target: s.byRoute[0]}, t)
	}
	type destination struct {
		lanes *lanes
		id    laneID
	}
	shares := map[destination]change.Keys{}
	for key := range t.keys.All() {
		target := s.byRoute[key.Route]
		to := destination{s.deletes, laneID{target, target.shardOf(key.Name)}}
		if readTagSets && s.Routes[key.Route].Action == change.DeleteMembers {
			to.lanes = s.tagSets
		}
		shares[to] = shares[to].Append(key)
	}
	for to, keys := range shares {
		t.keys = keys
		if err := to.lanes.push(to.id, t); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sink) newDeleter(target *Target) worker {
	w := &writer{target: target, routes: s.Routes, observer: s.Observer, keepDone: s.Notify.on()}
	return func(ctx context.Context, t task, keys []change.Keys) (change.Keys, error) {
		done, failed, err := w.apply(ctx, t.kind, keys...)
		t.keys = done
		return failed, errors.Join(err, s.announce(t))
	}
}

func (s *Sink) newTagReader(target *Target) worker {
	return func(ctx context.Context, t task, sets []change.Keys) (change.Keys, error) {
		all := slices.Concat(sets...)
		err := target.eachMember(ctx, s.Routes, all, s.Observer, func(members change.Keys) error {
			t.keys = members
			return s.distribute(t, false)
		})
		if err != nil {
			return all, err
		}
		return nil, nil
	}
}
