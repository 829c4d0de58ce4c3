package bridge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/stats"
	"unstale/mapping"
	"unstale/sink"
)

// mark is a place to resume from, with the work that is carried past it.
type mark struct {
	canal.State
	prepared prepared
	// sweeps are those that a session starts with, until they have had their repeat.
	sweeps []change.Sweep
	// since is the first commit with work since the mark before.
	since time.Time
}

// pipeline carries out batches, and knows which are done.
type pipeline struct {
	setup    *Setup
	reporter *reporter
	sink     *sink.Sink
	lookups  *lookups
	schedule *schedule
	running  sync.WaitGroup

	schema atomic.Pointer[change.Layouts] // as far as the binlog has been read
	// deliveries holds the commit time of each batch until its first deletes are done.
	deliveries *checkpoint.Ledger[time.Time]
	readLag    atomic.Int64
}

// startPipeline starts work that ends with ctx. Call wait afterwards.
func startPipeline(ctx context.Context, s *Setup, r *reporter, from resumption, viewers []*viewer) *pipeline {
	p := &pipeline{setup: s, reporter: r, sink: s.NewSink(ctx, r), deliveries: checkpoint.NewLedger(time.Time{})}
	p.schema.Store(from.Layouts)
	p.lookups = newLookups(p)
	p.schedule = newSchedule(p, from, viewers)
	p.running.Go(func() { p.lookups.run(ctx) })
	p.running.Go(func() { p.schedule.run(ctx) })

	hasTTL := slices.ContainsFunc(s.Config.Rules, func(r mapping.Rule) bool { return r.TTL > 0 })
	for _, target := range s.Targets {
		if !slices.ContainsFunc(s.Rules.Routes(), func(r change.Route) bool { return r.Target == target.Name() }) {
			continue
		}
		if hasTTL {
			p.running.Go(func() { p.sink.Backstop(ctx, target, p.owned) })
		}
		if s.Config.Notify.Expired {
			p.running.Go(func() { p.sink.RelayExpiries(ctx, target, p.owned) })
		}
	}
	return p
}

func (p *pipeline) wait() {
	p.running.Wait()
	p.sink.Wait()
}

// owned lists the keys of every template, by the latest layouts.
func (p *pipeline) owned() (owned []sink.Owned) {
	for _, o := range p.setup.Rules.Owned(p.schema.Load().Schema) {
		owned = append(owned, sink.Owned{Sweep: o.Sweep, TTL: o.TTL})
	}
	return owned
}

// accept sends a batch that has just been read, and schedules what must follow.
func (p *pipeline) accept(batch change.Batch, progress canal.Progress, waiting prepared) error {
	now := time.Now()
	since := cmp.Or(progress.Since, now)
	p.schema.Store(progress.Done.Layouts)
	p.readLag.Store(int64(now.Sub(since)))
	finished := p.schedule.add(batch, progress, waiting, now)
	if !batch.Empty() {
		p.deliveries.Settled() // so that it stays short
		d := &delivery{entry: p.deliveries.Append(since), board: p.reporter.Board}
		d.Hold()
		if err := p.send(batch, sink.Job{Position: progress.Read, Deleted: d, Finished: finished}); err != nil {
			return err // still held, so the checkpoint stays before it
		}
		d.Release()
	}
	finished.Release()
	return nil
}

// send starts the work of a batch that does not depend on its commit being visible.
func (p *pipeline) send(batch change.Batch, job sink.Job) error {
	job.Keys = batch.Keys
	p.sink.Sweep(selectSweeps(batch, false), job.Position)
	return p.sink.Send(job)
}

// ask starts the work of a batch that queries MySQL.
func (p *pipeline) ask(batch change.Batch, job sink.Job) {
	p.sink.Sweep(selectSweeps(batch, true), job.Position)
	for _, lookup := range batch.Lookups {
		p.lookups.add(lookup, job)
	}
}

func selectSweeps(batch change.Batch, querying bool) (sweeps []change.Sweep) {
	for _, sweep := range batch.Sweeps {
		if (sweep.Unless != "") == querying {
			sweeps = append(sweeps, sweep)
		}
	}
	return sweeps
}

func asks(batch change.Batch) bool { return len(batch.Lookups)+len(selectSweeps(batch, true)) > 0 }

// everything covers all keys of all rules.
func (p *pipeline) everything(cause string) change.Batch {
	p.reporter.widened(cause, change.Table{})
	var b Builder
	widen(p.setup.Rules, change.Table{}, p.schema.Load().Schema, false, &b)
	return b.Take()
}

// checkpoint returns the place to resume from. Work is handed on to the
// sweepers before it is acknowledged, so they are asked last.
func (p *pipeline) checkpoint() checkpoint.Checkpoint {
	done, seen, behind := p.schedule.progress()
	return checkpoint.Checkpoint{
		Position: done.Position.Bookmark(), Seen: seen.Bookmark(), Layouts: done.Layouts, Results: p.setup.results,
		Prepared: done.prepared, Behind: behind, Sweeps: append(p.sink.PendingSweeps(), done.sweeps...),
	}
}

// describe fills in a snapshot.
func (p *pipeline) describe(s *stats.Snapshot) {
	done, _, _ := p.schedule.progress()
	s.Position = done.Position.String()
	s.LagSeconds = time.Duration(p.readLag.Load()).Seconds()
	if _, oldest := p.deliveries.Settled(); oldest != nil {
		s.LagSeconds = max(s.LagSeconds, s.Time.Sub(oldest.Value).Seconds())
	}
	if since := p.schedule.unacknowledgedSince(); !since.IsZero() {
		s.UnacknowledgedSeconds = s.Time.Sub(since).Seconds()
	}
	s.Sweeps, s.SweepsWaiting = p.reporter.sweeps(), len(p.sink.PendingSweeps())
	for _, sweep := range s.Sweeps {
		s.SweepsWaiting = max(s.SweepsWaiting-sweep.Patterns, 0)
	}
}

// delivery times the first deletes of a batch.
type delivery struct {
	entry *checkpoint.Entry[time.Time]
	board *stats.Board
	holds atomic.Int32
}

func (d *delivery) Hold() { d.holds.Add(1) }

func (d *delivery) Release() {
	if d.holds.Add(-1) == 0 {
		d.board.Deleted(time.Since(d.entry.Value))
		d.entry.Release()
	}
}
