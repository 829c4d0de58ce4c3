package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unstale/checkpoint"
	"unstale/sink"
)

const (
	savePeriod    = 500 * time.Millisecond
	markerTimeout = 1500 * time.Millisecond
)

// keeper stores the checkpoint: first in every Redis primary, then in the file.
type keeper struct {
	setup    *Setup
	dir      *checkpoint.Dir
	reporter *reporter
	encoder  checkpoint.Encoder
	lastFile []byte // without its stamps

	mu      sync.Mutex
	stamps  map[string]checkpoint.Stamp
	markers map[string]sink.Marker // those read or written in this session
}

func newKeeper(s *Setup, dir *checkpoint.Dir, r *reporter) *keeper {
	return &keeper{setup: s, dir: dir, reporter: r, stamps: map[string]checkpoint.Stamp{}, markers: map[string]sink.Marker{}}
}

// eachMarker visits all primaries side by side, so that a dead one holds up no
// other. For a target that cannot be reached at all, it calls unlisted.
func (k *keeper) eachMarker(ctx context.Context, visit func(context.Context, *sink.Target, sink.Marker) error, unlisted func(*sink.Target)) error {
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	return errors.Join(inParallel(k.setup.Targets, func(target *sink.Target) error {
		markers, err := target.Markers(ctx, k.setup.Config.Name)
		errs := []error{err}
		if err != nil {
			unlisted(target)
		} else {
			errs = inParallel(markers, func(m sink.Marker) error { return visit(ctx, target, m) })
		}
		// After an error, an old stamp may be the only sign of a step back in time.
		if errors.Join(errs...) == nil {
			k.forgetOthers(ctx, target, markers)
		}
		if !errors.Is(ctx.Err(), context.Canceled) {
			k.reporter.SetLink("redis", target.Name(), !slices.ContainsFunc(errs, sink.Unreachable))
		}
		return errors.Join(errs...)
	})...)
}

func inParallel[T any](items []T, do func(T) error) []error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(item) })
	}
	running.Wait()
	return errs
}

// forgetOthers removes markers that resharding has left behind. A later start might take one for a step back in time.
func (k *keeper) forgetOthers(ctx context.Context, target *sink.Target, current []sink.Marker) {
	gone := func(id string) bool {
		return checkpoint.Within(id, target.Name()) && !slices.ContainsFunc(current, func(m sink.Marker) bool { return m.ID == id })
	}
	k.mu.Lock()
	maps.DeleteFunc(k.stamps, func(id string, _ checkpoint.Stamp) bool { return gone(id) })
	all := maps.Clone(k.markers)
	k.mu.Unlock()
	for id, old := range all {
		if gone(id) && old.Remove(ctx) == nil {
			k.mu.Lock()
			delete(k.markers, id)
			k.mu.Unlock()
		}
	}
}

// read fetches the copies in Redis. It starts from the stamps of own, which may be nil.
func (k *keeper) read(ctx context.Context, own *checkpoint.Checkpoint) (copies []checkpoint.Copy, err error) {
	if own != nil {
		maps.Copy(k.stamps, own.Stamps)
	}
	add := func(c checkpoint.Copy) {
		k.mu.Lock()
		defer k.mu.Unlock()
		copies = append(copies, c)
	}
	err = k.eachMarker(ctx, func(ctx context.Context, target *sink.Target, m sink.Marker) error {
		stamp, stored, err := m.Read(ctx)
		add(checkpoint.Copy{Primary: m.ID, Target: target.Name(), Unreachable: err != nil, Stamp: checkpoint.Stamp(stamp), Stored: stored})
		if err == nil {
			k.record(m, stamp)
		}
		return err
	}, func(target *sink.Target) { add(checkpoint.Copy{Target: target.Name(), Unreachable: true}) })
	return copies, err
}

func (k *keeper) record(m sink.Marker, stamp sink.Stamp) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.markers[m.ID], k.stamps[m.ID] = m, checkpoint.Stamp(stamp)
}

// save stores c, and returns it with its stamps. An error that wraps sink.ErrWentBack
// says that the session must start over. stored tells whether any place took it.
func (k *keeper) save(ctx context.Context, c checkpoint.Checkpoint) (_ *checkpoint.Checkpoint, stored bool, wentBack error) {
	encoded, err := k.encoder.Encode(c)
	if err != nil {
		k.reporter.Failed("checkpoint", err)
		return &c, false, nil
	}
	var inRedis atomic.Bool
	err = k.eachMarker(ctx, func(ctx context.Context, _ *sink.Target, m sink.Marker) error {
		err := k.write(ctx, m, encoded)
		inRedis.CompareAndSwap(false, err == nil)
		return err
	}, func(*sink.Target) {})
	if errors.Is(err, sink.ErrWentBack) {
		wentBack = err
	} else if err != nil && ctx.Err() == nil {
		k.reporter.Failed("redis", fmt.Errorf("cannot keep the checkpoint in Redis: %w", err))
	}

	c.Stamps = maps.Clone(k.stamps)
	if bytes.Equal(encoded, k.lastFile) {
		return &c, true, wentBack
	}
	stamped, err := k.encoder.Encode(c)
	if err == nil {
		err = k.dir.Save(stamped)
	}
	if err != nil {
		k.reporter.Failed("checkpoint", err)
	} else {
		k.lastFile = encoded
	}
	return &c, err == nil || inRedis.Load(), wentBack
}

func (k *keeper) write(ctx context.Context, m sink.Marker, encoded []byte) error {
	k.mu.Lock()
	_, met := k.markers[m.ID]
	stamp, stamped := k.stamps[m.ID]
	k.mu.Unlock()
	last := sink.Stamp(stamp)
	if !met || !stamped {
		var err error
		if last, _, err = m.Read(ctx); err != nil {
			return err
		}
		// A primary that only goes by another slot has nothing new to tell.
		if !k.hasMet(last.History) {
			return fmt.Errorf("Redis %q is new, or %w", m.ID, sink.ErrWentBack) //nolint:staticcheck // a proper name
		}
	}
	next, err := m.Write(ctx, last, encoded)
	if err == nil {
		k.record(m, next)
	}
	return err
}

func (k *keeper) hasMet(history string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id := range k.markers {
		if history != "" && k.stamps[id].History == history {
			return true
		}
	}
	return false
}
