package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/internal/pace"
	"unstale/internal/stats"
	"unstale/sink"
)

// Options configure the daemon.
type Options struct {
	Config *config.Config
	// From, if set, is where to start instead of at the checkpoint; see canal.Source.Seek.
	From   string
	Reload <-chan os.Signal
	Board  *stats.Board
	Log    zerolog.Logger
}

// daemon is what lasts from one session to the next.
type daemon struct {
	Options
	reporter *reporter
	dir      *checkpoint.Dir

	own    *checkpoint.Checkpoint // nil before the first
	damage error                  // why the file gave no own
	gap    error                  // found by the last session
	// overheard holds the active copy's checkpoints, as a standby last read them.
	overheard atomic.Pointer[[]checkpoint.Copy]
	// vetted holds the layouts against which new rules are judged.
	vetted atomic.Pointer[change.Layouts]
	// streamed says that the daemon has worked. From then on it waits for a fault to be mended.
	streamed atomic.Bool
	source   atomic.Pointer[sourceLink]
}

// fatalError ends the daemon whenever it happens.
type fatalError struct{ error }

func (e *fatalError) Unwrap() error { return e.error }

var (
	errReloaded = errors.New("the configuration was reloaded")
	errStandby  = errors.New("another copy holds the lease")
)

// Run is the daemon. When ctx ends it finishes its repeats, saves the checkpoint and returns nil.
func Run(ctx context.Context, o Options) error {
	dir, err := checkpoint.OpenDir(o.Config.StateDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	d := &daemon{Options: o, reporter: newReporter(o.Board, o.Log), dir: dir}
	if d.own, err = checkpoint.Load(o.Config.StateDir); errors.Is(err, checkpoint.ErrDamaged) {
		d.damage = err
		d.reporter.Failed("checkpoint", err)
	} else if err != nil {
		return err
	}

	s, err := Open(o.Config)
	if err != nil {
		return err
	}
	d.show(s)
	if err = d.await(ctx, s); err != nil {
		s.Close()
	}
	for err == nil {
		current := s
		s, err = d.serve(ctx, current)
		current.Close()
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // it was asked to stop
	}
	return err
}

// await vets a setup, and waits for a MySQL that is merely down.
func (d *daemon) await(ctx context.Context, s *Setup) error {
	for pause := pace.NewBackOff(); ; pace.Sleep(ctx, pause.NextBackOff()) {
		err := d.vet(ctx, s, d.knownLayouts(ctx, s))
		if err == nil || Refusal(err) || ctx.Err() != nil {
			return err
		}
		d.disconnected(s, err)
	}
}

// knownLayouts are those of the file or, for a copy that has none, of the checkpoint in Redis.
func (d *daemon) knownLayouts(ctx context.Context, s *Setup) *change.Layouts {
	if d.own != nil {
		return d.own.Layouts
	}
	copies, _ := newKeeper(s, d.dir, d.reporter).read(ctx, nil) // the session reports what fails
	if recovery, _ := checkpoint.Recover(nil, copies); len(recovery.Candidates) > 0 {
		return recovery.Candidates[0].Layouts
	}
	return nil
}

func (d *daemon) vet(ctx context.Context, s *Setup, known *change.Layouts) error {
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
		d.vetted.Store(&change.Layouts{Schema: schema})
	}
	return err
}

// show puts a setup's rules and servers on the board.
func (d *daemon) show(s *Setup) {
	links := []stats.Link{{Kind: "mysql", Name: s.Source.Address()}}
	for _, target := range s.Targets {
		links = append(links, stats.Link{Kind: "redis", Name: target.Name()})
	}
	for _, replica := range s.Replicas {
		links = append(links, stats.Link{Kind: "replica", Name: replica.Address(), Up: true})
	}
	var labels []string
	if s.Rules != nil {
		labels = s.Rules.Labels()
	}
	d.Board.Configure(labels, links)
}

// serve runs one setup until a reload brings the next.
func (d *daemon) serve(ctx context.Context, s *Setup) (next *Setup, err error) {
	d.show(s)
	d.connected(s, s.Server.End())
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	turns := make(chan context.Context)
	running.Go(func() { stop(d.keepLease(ctx, s, turns)) })
	running.Go(func() {
		if next = d.awaitReload(ctx, s); next != nil {
			stop(errReloaded)
		}
	})
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case turn := <-turns:
			if err := d.work(turn, s); err != nil {
				stop(err)
			}
		}
	}
	running.Wait()
	if err = context.Cause(ctx); errors.Is(err, errReloaded) {
		d.Log.Info().Int("rules", len(next.Config.Rules)).Msg("reloaded")
		return next, nil
	}
	return nil, err
}

// work runs sessions for as long as this copy is active. Its error is fatal.
func (d *daemon) work(ctx context.Context, s *Setup) error {
	pause := pace.NewBackOff()
	for fresh := time.Since(s.inspected) < time.Second; ctx.Err() == nil; fresh = false {
		var err error
		if !fresh {
			err = s.refresh(ctx)
		}
		started := time.Now()
		if err == nil {
			err = d.session(ctx, s)
		}
		_, fatal := errors.AsType[*fatalError](err)
		switch {
		case ctx.Err() != nil:
		case fatal, errors.Is(err, checkpoint.ErrNewer), Refusal(err) && !d.streamed.Load():
			return err
		case errors.Is(err, canal.ErrHistoryLost):
			d.gap = err
		case errors.Is(err, sink.ErrWentBack):
			d.Log.Warn().Msgf("%v; resuming from the checkpoint that it holds", err)
		default:
			d.disconnected(s, err)
		}
		if time.Since(started) > time.Second {
			pause.Reset()
		}
		pace.Sleep(ctx, pause.NextBackOff())
	}
	return nil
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

// sourceLink is how the connection to MySQL stands.
type sourceLink struct {
	server    string    // empty while it is down
	downSince time.Time // zero while it is up
}

func (d *daemon) connected(s *Setup, at canal.Position) {
	d.source.Store(&sourceLink{server: at.Server()})
	d.Board.SetLink("mysql", s.Source.Address(), true)
}

func (d *daemon) disconnected(s *Setup, err error) {
	if link := d.source.Load(); link == nil || link.downSince.IsZero() {
		d.source.Store(&sourceLink{downSince: time.Now()})
	}
	d.Board.SetLink("mysql", s.Source.Address(), false)
	d.reporter.Failed("mysql", err)
}
