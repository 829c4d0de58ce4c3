package bridge

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"unstale/canal"
	"unstale/checkpoint"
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
	// vetted holds the layouts and look-ups against which reloaded rules are judged.
	vetted atomic.Pointer[checkpoint.Checkpoint]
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
		return nil // it was asked to stop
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
