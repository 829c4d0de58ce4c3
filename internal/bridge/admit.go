package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/internal/pace"
	"unstale/sink"
)

// await vets a setup, and waits for a MySQL that is merely down.
func (d *daemon) await(ctx context.Context, s *Setup) error {
	for pause := pace.NewBackOff(); ; pace.Sleep(ctx, pause.NextBackOff()) {
		err := d.vet(ctx, s, d.lastCheckpoint(ctx, s))
		if err == nil || Refusal(err) || ctx.Err() != nil {
			return err
		}
		d.disconnected(s, err)
	}
}

// lastCheckpoint is the file or, for a copy that has none, one in Redis.
func (d *daemon) lastCheckpoint(ctx context.Context, s *Setup) *checkpoint.Checkpoint {
	if d.own != nil {
		return d.own
	}
	copies, _ := newKeeper(s, d.dir, d.reporter).read(ctx, nil) // the session reports what fails
	if recovery, _ := checkpoint.Recover(nil, copies); len(recovery.Candidates) > 0 {
		return recovery.Candidates[0]
	}
	return nil
}

func (d *daemon) vet(ctx context.Context, s *Setup, known *checkpoint.Checkpoint) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	refusals := make(chan error, 1)
	go func() {
		errs := inParallel(s.Targets, func(t *sink.Target) error {
			ctx, cancel := context.WithTimeout(ctx, markerTimeout)
			defer cancel()
			return t.Ping(ctx)
		})
		refusals <- errors.Join(slices.DeleteFunc(errs, func(err error) bool { return !Refusal(err) })...)
	}()
	if err := s.Inspect(ctx); err != nil {
		return err
	}
	problems, schema, err := s.Vet(ctx, known)
	if err = cmp.Or(err, errors.Join(append(problems, <-refusals)...)); err == nil {
		d.vetted.Store(&checkpoint.Checkpoint{Layouts: &change.Layouts{Schema: schema}, Results: s.results})
	}
	return err
}

// awaitReload returns the next good setup, or nil when ctx ends. Meanwhile the present one goes on working.
func (d *daemon) awaitReload(ctx context.Context, current *Setup) *Setup {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-d.Reload:
		}
		next, err := d.load(ctx, current.Config)
		if err == nil {
			return next
		}
		d.reporter.Failed("rules", fmt.Errorf("not reloaded, so the old rules stay in force: %w", err))
	}
}

func (d *daemon) load(ctx context.Context, old *config.Config) (*Setup, error) {
	c, err := config.Load(old.Path)
	if err != nil {
		return nil, err
	}
	if c.Name != old.Name || c.StateDir != old.StateDir || c.Listen != old.Listen {
		return nil, errors.New("a change of name, state_dir or http.listen needs a restart")
	}
	s, err := Open(c)
	if err != nil {
		return nil, err
	}
	if err := d.vet(ctx, s, d.vetted.Load()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
