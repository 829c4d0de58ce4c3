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
	waiting  map[change.Sweep]struct{}
	running  []change.Sweep
	position fmt.Stringer
}

// Sweep queues sweeps, and does not block. One for a target that is no longer configured is dropped.
func (s *Sink) Sweep(sweeps []change.Sweep, position fmt.Stringer) {
	for _, sweep := range sweeps {
		if w := s.sweepers[sweep.Target]; w != nil {
			w.add(sweep, position)
		}
	}
}

// PendingSweeps lists the sweeps that have not had a whole pass since they were last queued.
func (s *Sink) PendingSweeps() []change.Sweep {
	var pending []change.Sweep
	for _, t := range s.Targets {
		w := s.sweepers[t.name]
		w.mu.Lock()
		pending = slices.AppendSeq(pending, maps.Keys(w.waiting))
		for _, sweep := range w.running {
			if _, listed := w.waiting[sweep]; !listed {
				pending = append(pending, sweep)
			}
		}
		w.mu.Unlock()
	}
	return pending
}

func (w *sweeper) add(sweep change.Sweep, position fmt.Stringer) {
	wide := sweep
	wide.Key, wide.Field = sweep.WideKey, sweep.WideField
	w.mu.Lock()
	defer w.mu.Unlock()
	_, covered := w.waiting[wide]
	if _, listed := w.waiting[sweep]; !listed && sweep.Unless == "" && (covered || len(w.waiting) >= maxWaitingSweeps) {
		sweep = wide
	}
	w.waiting[sweep], w.position = struct{}{}, position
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
		w.running, w.waiting = sweeps, map[change.Sweep]struct{}{}
		w.mu.Unlock()
		if len(sweeps) == 0 {
			continue
		}

		unfinished, err := w.sink.RunPass(ctx, NewPass(sweeps, position))
		for _, sweep := range unfinished {
			w.add(sweep, position)
		}
		w.mu.Lock()
		w.running = nil
		w.mu.Unlock()
		if err == nil {
			pause.Reset()
		} else if ctx.Err() == nil {
			w.sink.Observer.Failed("redis", fmt.Errorf("a sweep starts over: %w", err))
			pace.Sleep(ctx, pause.NextBackOff())
		}
	}
}
