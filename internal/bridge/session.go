package bridge

import (
	"context"
	"errors"
	"sync"
	"time"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/internal/pace"
)

// drainMargin is how long a shutdown waits beyond the last repeat. What is
// then still pending stays behind the checkpoint, and is replayed.
const drainMargin, longestDrain = 2 * time.Second, 8 * time.Second

func lastRepeat(c *config.Config) time.Duration {
	if len(c.RepeatAfter) == 0 {
		return 0
	}
	return c.RepeatAfter[len(c.RepeatAfter)-1]
}

// session runs the pipeline from the checkpoint. It outlasts a lost connection
// to MySQL, and ends when the checkpoint has to be found anew.
func (d *daemon) session(ctx context.Context, s *Setup) error {
	k := newKeeper(s, d.dir, d.reporter)
	from, err := d.plan(ctx, k)
	if err != nil {
		return err
	}

	// The work goes on after ctx, for as long as a shutdown drains it.
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	p := startPipeline(work, s, d.reporter, from, newViewers(s, from))
	defer p.wait()
	defer stopWork()
	d.reporter.SetLive(p.describe)
	defer d.reporter.SetLive(nil)

	save := func(ctx context.Context) (stored bool, wentBack error) {
		d.own, stored, wentBack = k.save(ctx, p.checkpoint())
		return stored, wentBack
	}
	// A new starting point is saved before the first event is read, or a crash would leave a gap.
	if from.moved {
		if stored, _ := save(ctx); !stored { // the next save finds out whatever else this would
			return errors.New("the starting point could be saved nowhere")
		}
	}
	d.From, d.gap, d.damage = "", nil, nil

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var running sync.WaitGroup
	running.Go(func() { stop(d.follow(ctx, s, p, from)) })
	for alive := true; alive; alive = pace.Sleep(ctx, savePeriod) {
		if _, err := save(work); err != nil {
			stop(err)
		}
	}
	if err = context.Cause(ctx); errors.Is(err, context.Canceled) {
		drain(work, p)
	}
	stopWork()
	running.Wait()
	p.wait()
	_, _ = save(context.WithoutCancel(ctx)) // the next session finds out whatever this would
	return err
}

func drain(ctx context.Context, p *pipeline) {
	ctx, cancel := context.WithTimeout(ctx, min(lastRepeat(p.setup.Config)+drainMargin, longestDrain))
	defer cancel()
	for ctx.Err() == nil && !p.schedule.idle() {
		pace.Sleep(ctx, tick/5)
	}
}

// follow streams the binlog into the pipeline, and reconnects for as long as the history is whole.
func (d *daemon) follow(ctx context.Context, s *Setup, p *pipeline, from resumption) error {
	done, waiting := from.State, from.prepared
	if err := p.accept(change.Batch{Sweeps: from.sweeps}, canal.Progress{Done: from.State, Read: from.Position}, waiting); err != nil {
		return err
	}
	pause, server := pace.NewBackOff(), s.Server
	for {
		streaming := false
		c := newCollector(s, d.reporter, waiting, func(batch change.Batch, progress canal.Progress, nowWaiting prepared) error {
			err := p.accept(batch, progress, nowWaiting)
			done, waiting = progress.Done, nowWaiting
			if d.reporter.Heard(time.Now()); !streaming {
				streaming = true
				pause.Reset()
				d.connected(s, progress.Done.Position)
				d.streamed.Store(true)
				d.Log.Info().Stringer("position", progress.Done.Position).Msg("streaming")
			}
			return err
		})
		err := s.Source.Stream(ctx, server, done, p.schedule.furthest(), s.Rules, c)
		for err != nil {
			if ctx.Err() != nil || errors.Is(err, canal.ErrHistoryLost) || Refusal(err) && !d.streamed.Load() {
				return err
			}
			d.disconnected(s, err)
			if pace.Sleep(ctx, pause.NextBackOff()) {
				server, err = d.reinspect(ctx, s, done.Layouts.Schema)
			}
		}
	}
}

// reinspect reads the settings of the server that answers now. It is too late to refuse one, so its problems are reported.
func (d *daemon) reinspect(ctx context.Context, s *Setup, schema change.Schema) (*canal.Server, error) {
	server, err := s.Source.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	problems, err := s.serverProblems(ctx, server, schema)
	for _, problem := range problems {
		d.reporter.Failed("mysql", problem)
	}
	return server, err
}
