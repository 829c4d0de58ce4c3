package bridge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/pace"
	"unstale/sink"
)

const (
	// tick is how often rounds are closed, servers are polled and repeats are sent.
	tick       = 50 * time.Millisecond
	roundBytes = 512 << 10
	// replicaPatience is how long exact repeats wait for a replica. After that it is owed a sweep.
	replicaPatience = 5 * time.Minute
)

// round is the batches of one tick. They share a poll, their repeats and an entry in the ledger.
type round struct {
	entry *checkpoint.Entry[mark]
	read  canal.Position
	work  stash
	asks  bool
	// sent is a time before which none of the work was last sent.
	sent time.Time
	// visible is, for each viewer, when a poll first saw the round's commits.
	visible []time.Time
}

// step is something that happens to each round in turn, a delay after a viewer has seen it.
type step struct {
	viewer   int
	delay    time.Duration
	asksOnly bool
	next     int // the first round that has not had it
}

// schedule sends work again once its commits have been visible for a while, so
// that a reader who loaded the old row cannot leave it in the cache.
type schedule struct {
	pipeline *pipeline
	ledger   *checkpoint.Ledger[mark]
	store    *spill
	viewers  []*viewer // the source first
	steps    []step
	polled   pace.Wake
	busy     pace.Wake

	mu     sync.Mutex
	open   *round
	closed []*round // not yet taken up by run
	// read is how far the present stream has got, and seen how far any has.
	read, seen canal.Position

	rounds  []*round // run's own
	builder Builder
}

func newSchedule(p *pipeline, from resumption, viewers []*viewer) *schedule {
	s := &schedule{
		pipeline: p, ledger: checkpoint.NewLedger(from.mark), read: from.Position, seen: from.seen,
		store:  &spill{dir: p.setup.Config.StateDir, report: func(err error) { p.reporter.Failed("checkpoint", err) }},
		polled: pace.NewWake(), busy: pace.NewWake(),
		viewers: viewers,
		steps:   []step{{asksOnly: true}},
	}
	for i := range s.viewers {
		delays := p.setup.Config.RepeatAfter
		if len(delays) == 0 && i > 0 {
			delays = []time.Duration{0}
		}
		for _, delay := range delays {
			s.steps = append(s.steps, step{viewer: i, delay: delay})
		}
	}
	return s
}

// add files a batch that is about to be sent. It never waits for Redis. The caller must release the result.
func (s *schedule) add(batch change.Batch, progress canal.Progress, waiting prepared, now time.Time) sink.Ack {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = &round{entry: s.ledger.Append(mark{}), sent: now}
		s.busy.Signal()
	}
	r := s.open
	done := &r.entry.Value
	done.State, done.prepared, s.read = progress.Done, waiting, progress.Read
	r.entry.Hold()
	if batch.Empty() {
		return r.entry
	}
	done.since = cmp.Or(done.since, progress.Since, now)
	r.read, r.asks = progress.Read, r.asks || asks(batch)
	if r.work.add(batch); r.work.size >= roundBytes {
		s.closeRound()
	}
	return r.entry
}

func (s *schedule) closeRound() {
	switch r := s.open; {
	case r == nil:
	case r.work.size == 0:
		r.entry.Release()
	default:
		s.store.keep(&r.work)
		s.closed = append(s.closed, r)
	}
	s.open = nil
}

// progress tells what is done, what has been read, and which replicas are owed a sweep.
func (s *schedule) progress() (done mark, seen canal.Position, behind []string) {
	done, _ = s.ledger.Settled()
	for _, v := range s.viewers {
		if v.owing.Load() {
			behind = append(behind, v.name)
		}
	}
	return done, s.furthest(), behind
}

func (s *schedule) furthest() canal.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.seen.Covers(s.read) || s.read.Covers(s.seen) {
		s.seen = s.read
	}
	return s.seen
}

// unacknowledgedSince is the time of the oldest commit with work left, or zero.
func (s *schedule) unacknowledgedSince() (since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, oldest := s.ledger.Settled(); oldest != nil {
		since = oldest.Value.since
	}
	return since
}

// idle reports whether everything that was added is acknowledged.
func (s *schedule) idle() bool {
	_, next := s.ledger.Settled()
	return next == nil
}

func (s *schedule) run(ctx context.Context) {
	var polling sync.WaitGroup
	defer s.store.close()
	defer polling.Wait()
	for _, v := range s.viewers {
		polling.Go(func() { v.run(ctx, s.polled, s.pipeline.reporter) })
	}
	var ticks <-chan time.Time // nil while nothing waits
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.busy:
			if ticks == nil {
				ticks = time.Tick(tick)
			}
		case <-s.polled:
			s.notice()
			s.advance(s.steps[:1])
		case <-ticks:
			if !s.onTick() {
				ticks = nil
			}
		}
	}
}

// onTick reports whether anything is left to wait for.
func (s *schedule) onTick() (waiting bool) {
	s.mu.Lock()
	s.closeRound()
	for _, r := range s.closed {
		r.visible = make([]time.Time, len(s.viewers))
	}
	s.rounds, s.closed = append(s.rounds, s.closed...), nil
	s.mu.Unlock()

	s.notice()
	for _, v := range s.viewers {
		if v.repay(s.pipeline); v.next < len(s.rounds) || v.owing.Load() {
			v.wanted.Signal()
			waiting = true
		}
	}
	// Repeats go only on a tick, so that servers that saw a round at the same poll share one.
	s.advance(s.steps)
	s.retire()
	return waiting || len(s.rounds) > 0
}

// notice applies each viewer's last poll. In a catch-up, one poll covers the whole backlog.
func (s *schedule) notice() {
	for i, v := range s.viewers {
		poll := v.latest.Load()
		for ; v.next < len(s.rounds); v.next++ {
			if r := s.rounds[v.next]; poll != nil && poll.position.Covers(r.read) {
				r.visible[i] = poll.at
			} else if i > 0 && time.Since(r.sent) > replicaPatience {
				v.owe(r.read)
			} else {
				break
			}
		}
	}
}

func (s *schedule) advance(steps []step) {
	for i := range steps {
		for st := &steps[i]; st.next < s.viewers[st.viewer].next; st.next++ {
			r := s.rounds[st.next]
			due, now := r.visible[st.viewer].Add(st.delay), time.Now()
			if due.After(now) {
				break
			}
			if st.asksOnly && r.asks {
				s.resend(r, false)
			} else if !st.asksOnly && r.sent.Before(due) {
				r.sent = now
				s.resend(r, true)
			}
		}
	}
}

func (s *schedule) resend(r *round, repeat bool) {
	job := sink.Job{Repeat: repeat, Position: r.read, Finished: r.entry}
	batches, ok := s.store.load(&r.work)
	if !ok {
		batches = []change.Batch{s.pipeline.everything("overflow")}
	}
	for i, batch := range batches {
		// Under a light load the batches are small, and hot keys are in many of them.
		if batch.CopyTo(&s.builder); !s.builder.Full() && i < len(batches)-1 {
			continue
		}
		batch = s.builder.Take()
		if s.pipeline.ask(batch, job); repeat || !ok {
			if s.pipeline.send(batch, job) != nil {
				r.entry.Hold() // the session has ended, and the round must not count as done
			}
		}
	}
}

// retire lets go of the rounds that have had every step.
func (s *schedule) retire() {
	n := slices.MinFunc(s.steps, func(a, b step) int { return a.next - b.next }).next
	for _, r := range s.rounds[:n] {
		s.store.drop(&r.work)
		r.entry.Release()
	}
	s.rounds = slices.Delete(s.rounds, 0, n)
	for i := range s.steps {
		s.steps[i].next -= n
	}
	for _, v := range s.viewers {
		v.next -= n
	}
}
