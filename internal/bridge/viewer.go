package bridge

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/pace"
	"unstale/sink"
)

type probe interface {
	Visible(context.Context) (canal.Position, error)
}

// viewer is a server that the application reads from: the source, or a replica.
type viewer struct {
	name    string
	replica bool
	probe   probe
	wanted  pace.Wake
	latest  atomic.Pointer[poll]

	// The rest is the schedule's own.
	next int // the first round that it has not seen
	// A replica that has missed repeats is owed a sweep when it has got to
	// owedAt, and another when it has got to the last repeat that it missed.
	owing            atomic.Bool
	owedAt, owedLast canal.Position
	caughtUp         *poll // the first that covered owedAt
	repaying         *checkpoint.Entry[int]
}

// poll says that everything up to a position was visible at a time.
type poll struct {
	position canal.Position
	at       time.Time
}

func newViewer(name string, replica bool, p probe) *viewer {
	return &viewer{name: name, replica: replica, probe: p, wanted: pace.NewWake()}
}

// newViewers lists the source, and then its replicas.
func newViewers(s *Setup, from resumption) []*viewer {
	viewers := []*viewer{newViewer(s.Source.Address(), false, canal.NewSourceProbe(s.Source))}
	for _, replica := range s.Replicas {
		v := newViewer(replica.Address(), true, canal.ReplicaProbe{Replica: replica, Of: s.Server.End().Server()})
		if slices.Contains(from.behind, v.name) {
			v.owe(from.Position)
		}
		viewers = append(viewers, v)
	}
	return viewers
}

// run polls at once, for the sake of a backlog, and then whenever it is asked to.
func (v *viewer) run(ctx context.Context, polled pace.Wake, r *reporter) {
	const pauseAfterError, idlePoll = 250 * time.Millisecond, 5 * time.Second
	var idle <-chan time.Time
	if v.replica {
		idle = time.Tick(idlePoll) // to keep its link's state true
	}
	for {
		position, err := v.probe.Visible(ctx)
		if ctx.Err() != nil {
			return
		}
		if v.replica {
			r.SetLink("replica", v.name, err == nil)
		}
		if err == nil {
			v.latest.Store(&poll{position, time.Now()})
			polled.Signal()
		} else {
			r.Failed("mysql", err)
			pace.Sleep(ctx, pauseAfterError)
		}
		select {
		case <-ctx.Done():
			return
		case <-v.wanted:
		case <-idle:
		}
	}
}

func (v *viewer) owe(missed canal.Position) {
	if v.owedLast = missed; !v.owing.Swap(true) {
		v.owedAt = missed
	}
}

// repay sweeps once the replica has shown what it was missing for as long as the last repeat would have waited.
func (v *viewer) repay(p *pipeline) {
	if latest := v.latest.Load(); v.caughtUp == nil && v.owing.Load() && latest != nil && latest.position.Covers(v.owedAt) {
		v.caughtUp = latest
	}
	if v.caughtUp == nil || time.Since(v.caughtUp.at) < lastRepeat(p.setup.Config) {
		return
	}
	// The debt stands until the sweeps are queued, and any fixed keys are gone.
	if v.repaying == nil {
		v.repaying = checkpoint.NewLedger(0).Append(0)
		if p.send(p.everything("replica"), sink.Job{Position: v.caughtUp.position, Finished: v.repaying}) == nil {
			v.repaying.Release()
		}
	}
	if v.repaying.Finished() {
		v.owing.Store(!v.caughtUp.position.Covers(v.owedLast))
		v.owedAt, v.caughtUp, v.repaying = v.owedLast, nil, nil
	}
}
