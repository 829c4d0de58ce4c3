package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/sink"
)

// resumption is where a session starts.
type resumption struct {
	mark
	seen   canal.Position
	behind []string
	// moved says that no stored checkpoint leads here: at a first start, by --from, or over a gap.
	moved bool
	// gap says why the place to resume from is lost, if it is.
	gap error
	// unknown lists the targets whose keys may be of any age.
	unknown []string
}

// recover finds the newest place from which no primary misses a delete.
func (d *daemon) recover(ctx context.Context, k *keeper) (r resumption, err error) {
	if overheard := d.overheard.Swap(nil); overheard != nil {
		d.own = cmp.Or(checkpoint.Adopt(*overheard), d.own)
	}
	copies, err := k.read(ctx, d.own)
	if errors.Is(err, sink.ErrRefused) && !d.streamed.Load() {
		return r, err
	} else if err != nil && ctx.Err() == nil {
		d.reporter.Failed("redis", err)
	}
	recovery, err := checkpoint.Recover(d.own, copies)
	if err != nil {
		return r, err
	}
	r.unknown = recovery.Unknown
	if len(recovery.Candidates) == 0 {
		r.startAt(k.setup.Server.End())
		r.gap = d.damage
	}
	for i, c := range recovery.Candidates {
		position, err := canal.PositionOf(c.Position)
		seen, seenErr := canal.PositionOf(c.Seen)
		switch err := errors.Join(err, seenErr); {
		case err != nil:
			r.gap = fmt.Errorf("%w: %w", checkpoint.ErrDamaged, err)
		case i == 0 || r.Position.Covers(position):
			r.State, r.prepared = canal.State{Position: position, Layouts: c.Layouts}, c.Prepared
		case !position.Covers(r.Position):
			r.gap = fmt.Errorf("%w: the checkpoints in Redis are from different histories", canal.ErrHistoryLost)
		}
		if i == 0 || seen.Covers(r.seen) {
			r.seen = seen
		}
		r.sweeps, r.behind = append(r.sweeps, c.Sweeps...), append(r.behind, c.Behind...)
	}
	// What this process has read counts even if no checkpoint has come to say so.
	if d.own != nil && d.streamed.Load() {
		if seen, err := canal.PositionOf(d.own.Seen); err == nil && seen.Covers(r.seen) {
			r.seen = seen
		}
	}
	r.gap = cmp.Or(r.gap, d.gap)
	return r, ctx.Err()
}

// plan settles where a session starts, and what it must first sweep.
func (d *daemon) plan(ctx context.Context, k *keeper) (r resumption, err error) {
	s := k.setup
	if r, err = d.recover(ctx, k); err != nil {
		return r, err
	}
	switch {
	case d.From != "":
		position, err := s.Source.Seek(ctx, s.Server, d.From)
		if err != nil {
			return r, startError(err)
		}
		r.startAt(position)
	case r.gap != nil && s.Config.StopOnGap:
		return r, &fatalError{fmt.Errorf(`%w; on_gap is "stop", so start once with --from now, and then run "unstale sweep --all"`, r.gap)}
	case r.gap != nil:
		d.reporter.Failed("mysql", fmt.Errorf("%w; sweeping, and going on from its end", r.gap))
		d.reporter.widened("gap", change.Table{})
		r.startAt(s.Server.End())
		r.unknown = r.unknown[:0]
		for _, target := range s.Targets {
			r.unknown = append(r.unknown, target.Name())
		}
	case len(r.unknown) > 0:
		d.reporter.widened("redis", change.Table{})
	}
	if r.State, err = s.Source.Prepare(ctx, s.Server, r.State, s.Rules); err != nil {
		return r, err
	}
	if r.moved {
		r.Position = r.seen
	}

	var b Builder
	if len(r.unknown) > 0 {
		widen(s.Rules, change.Table{}, r.Layouts.Schema, false, &b)
		// Fixed keys become sweeps too, since those are what the checkpoint can hold.
		r.sweeps = append(r.sweeps, slices.DeleteFunc(b.Take().AsSweeps(s.Rules.Routes()), func(sweep change.Sweep) bool {
			return !slices.Contains(r.unknown, sweep.Target)
		})...)
	}
	change.Batch{Sweeps: r.sweeps}.CopyTo(&b)
	r.sweeps = b.Take().Sweeps
	return r, nil
}

// startAt jumps to a position. The layouts stay, for the shapes of dropped
// columns, but with no position they are all read again.
func (r *resumption) startAt(position canal.Position) {
	r.Position, r.seen, r.prepared, r.moved = canal.Position{}, position, nil, true
}

func startError(err error) error {
	if errors.Is(err, canal.ErrHistoryLost) {
		return &fatalError{fmt.Errorf("--from: %w", err)}
	} else if errors.Is(err, canal.ErrBadStart) {
		return &config.Error{Cause: "--from is not understood", Fix: err.Error()}
	}
	return err
}
