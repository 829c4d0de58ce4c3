package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"unstale/internal/change"
	"unstale/internal/pace"
)

const (
	// maxWaitingSweeps bounds memory and the checkpoint. Past it, sweeps lose the values bound in them.
	maxWaitingSweeps = 5000
	passGap          = 50 * time.Millisecond
)

// sweeper runs one target's passes, one after another. A sweep that comes
// during a pass waits for the next, so each gets a whole one.
type sweeper struct {
	sink   *Sink
	target *Target
	wake   pace.Wake

	mu       sync.Mutex
	waiting  sweepSet
	running  sweepSet
	position fmt.Stringer
	// Finished sweeps stay in the checkpoint for as long as notifications are owed.
	finished sweepSet
	owed     holds
}

type sweepSet map[change.Sweep]struct{}

func (set sweepSet) add(sweep change.Sweep) {
	wide := sweep
	wide.Key, wide.Field = sweep.WideKey, sweep.WideField
	_, covered := set[wide]
	if _, listed := set[sweep]; !listed && sweep.Unless == "" && (covered || len(set) >= maxWaitingSweeps) {
		sweep = wide
	}
	set[sweep] = struct{}{}
}

// Sweep queues sweeps, and does not block. One for a target that is no longer configured is dropped.
func (s *Sink) Sweep(sweeps []change.Sweep, position fmt.Stringer) {
	for _, sweep := range sweeps {
		if w := s.sweepers[sweep.Target]; w != nil {
			w.add(sweep, position)
		}
	}
}

// PendingSweeps lists the sweeps that have not had a whole pass, and its notifications, since they were last queued.
func (s *Sink) PendingSweeps() []change.Sweep {
	var pending []change.Sweep
	for _, t := range s.Targets {
		pending = slices.AppendSeq(pending, maps.Keys(s.sweepers[t.name].pending()))
	}
	return pending
}

func (w *sweeper) pending() sweepSet {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.owed.Load() == 0 {
		clear(w.finished)
	}
	all := maps.Clone(w.waiting)
	maps.Copy(all, w.running)
	maps.Copy(all, w.finished)
	return all
}

func (w *sweeper) add(sweep change.Sweep, position fmt.Stringer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting.add(sweep)
	w.position = position
	w.wake.Signal()
}

func (w *sweeper) run(ctx context.Context) {
	pause := pace.NewBackOff()
	pause.MaxInterval = 5 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		// Sweeps come in bursts, which should share a pass.
		if !pace.Sleep(ctx, passGap) {
			return
		}
		w.mu.Lock()
		sweeps, position := slices.Collect(maps.Keys(w.waiting)), w.position
		w.running, w.waiting = w.waiting, sweepSet{}
		w.mu.Unlock()
		if len(sweeps) == 0 {
			continue
		}

		pass := NewPass(sweeps, position)
		pass.announced = &w.owed
		unfinished, err := w.sink.RunPass(ctx, pass)
		for _, sweep := range unfinished {
			w.add(sweep, position)
		}
		w.mu.Lock()
		if w.running = nil; w.owed.Load() > 0 {
			for _, sweep := range sweeps {
				w.finished.add(sweep)
			}
		}
		w.mu.Unlock()
		if err == nil {
			pause.Reset()
		} else if ctx.Err() == nil {
			w.sink.Observer.Failed("redis", fmt.Errorf("a sweep starts over: %w", err))
			pace.Sleep(ctx, pause.NextBackOff())
		}
	}
}
