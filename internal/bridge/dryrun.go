package bridge

import (
	"cmp"
	"context"
	"errors"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/stats"
)

// DryRun reads the binlog as Run would, and shows each batch instead of
// carrying it out. It writes nothing, and does not connect to Redis.
func DryRun(ctx context.Context, s *Setup, o Options, show func(change.Batch)) error {
	if err := s.Inspect(ctx); err != nil {
		return err
	}
	own, err := checkpoint.Load(s.Config.StateDir)
	if err != nil {
		return err
	}
	from, waiting, err := dryStart(ctx, s, own, o.From)
	if err != nil {
		return err
	}
	problems, _, err := s.Vet(ctx, own)
	if err := errors.Join(append(problems, err)...); err != nil {
		return err
	}
	o.Board.Configure(s.Rules.Labels(), []stats.Link{})
	r, streaming := newReporter(o.Board, o.Log), false
	var b Builder
	c := newCollector(s, r, waiting, func(batch change.Batch, progress canal.Progress, _ prepared) error {
		if !streaming {
			streaming = true
			o.Log.Info().Stringer("position", progress.Done.Position).Bool("dry_run", true).Msg("streaming")
		}
		for _, lookup := range batch.Lookups {
			if err := s.Resolve(ctx, lookup, &b); err != nil {
				r.Failed("lookup", err)
				s.Rules.Abandon(lookup, progress.Done.Layouts.Schema, &b)
			}
		}
		batch.Lookups = nil
		batch.CopyTo(&b)
		show(b.Take())
		return nil
	})
	if err := s.Source.Stream(ctx, s.Server, from, from.Position, s.Rules, c); ctx.Err() == nil {
		return err
	}
	return nil
}

func dryStart(ctx context.Context, s *Setup, own *checkpoint.Checkpoint, from string) (canal.State, prepared, error) {
	if own != nil && from == "" {
		position, err := canal.PositionOf(own.Position)
		return canal.State{Position: position, Layouts: own.Layouts}, own.Prepared, err
	}
	position, err := s.Source.Seek(ctx, s.Server, cmp.Or(from, "now"))
	return canal.State{Position: position}, nil, startError(err)
}
