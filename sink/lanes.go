package sink

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"unstale/internal/change"
	"unstale/internal/pace"
)

const (
	// pipelineBytes is how many bytes of keys go into one round trip.
	pipelineBytes = 192 << 10
	// laneBytes is how far the reader may run ahead of a working primary.
	laneBytes = 1 << 20
	// totalBytes is how much may wait for failing primaries before the others have to wait too.
	totalBytes = 24 << 20
)

// kind is why keys are acted on.
type kind uint8

const (
	first kind = iota
	repeated
	swept
	expired
)

type acks struct{ deleted, finished Ack }

// task is a job, or several merged.
type task struct {
	keys     change.Keys
	kind     kind
	position fmt.Stringer
	acks     []acks
}

func (t task) size() int {
	const taskSize, ackSize = 96, 96
	return taskSize + cap(t.keys) + ackSize*len(t.acks)
}

func (t task) eachAck(do func(Ack)) {
	for _, pair := range t.acks {
		for _, ack := range [...]Ack{pair.deleted, pair.finished} {
			if ack != nil {
				do(ack)
			}
		}
	}
}

// worker does one round trip, for the keys of tasks that t stands for. It returns those to try again.
type worker func(ctx context.Context, t task, keys []change.Keys) (failed change.Keys, err error)

type laneID struct {
	target *Target
	shard  string
}

// lane is the queue of one primary. Keys that failed wait apart, so that one
// that Redis refuses, such as one outside its ACL, holds up no other.
type lane struct {
	fresh, failed []task
	freshBytes    int
	inFlight      int
	down          bool
	wake          pace.Wake
}

// lanes runs workers for each primary. Each sends whatever is ready when
// its last round trip ends, so batches grow with the load and no timer is needed.
type lanes struct {
	ctx       context.Context // lanes start when a primary first gets work
	running   *sync.WaitGroup
	newWorker func(*Target) worker
	report    func(error)
	workers   int // for each lane
	// summary, if set, replaces a failing lane's keys when there are too many, so that push does not block.
	summary change.Keys

	mu    sync.Mutex
	room  *sync.Cond
	all   map[laneID]*lane
	bytes int
}

func newLanes(ctx context.Context, running *sync.WaitGroup, newWorker func(*Target) worker, report func(error)) *lanes {
	ls := &lanes{ctx: ctx, running: running, newWorker: newWorker, report: report, workers: 1, all: map[laneID]*lane{}}
	ls.room = sync.NewCond(&ls.mu)
	running.Go(func() {
		<-ctx.Done()
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.room.Broadcast()
	})
	return ls
}

func (ls *lanes) push(id laneID, t task) error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if err := ls.ctx.Err(); err != nil {
		return err
	}
	l := ls.all[id]
	if l == nil {
		l = &lane{wake: pace.NewWake()}
		ls.all[id] = l
		for range ls.workers {
			ls.running.Go(func() { ls.serve(l, ls.newWorker(id.target)) })
		}
	}
	if ls.summary != nil && ls.bytes > totalBytes/2 {
		ls.summarise(l)
	}
	for ls.bytes > totalBytes || l.freshBytes > laneBytes && !l.down {
		if ls.room.Wait(); ls.ctx.Err() != nil {
			return ls.ctx.Err()
		}
	}
	t.eachAck(Ack.Hold)
	l.fresh = append(l.fresh, t)
	l.freshBytes += t.size()
	ls.bytes += t.size()
	if l.inFlight == 0 || l.freshBytes >= pipelineBytes {
		l.wake.Signal()
	}
	return nil
}

func (ls *lanes) summarise(l *lane) {
	summary := task{keys: ls.summary, kind: swept}
	held := map[acks]bool{}
	for _, t := range slices.Concat(l.failed, l.fresh) {
		for _, pair := range t.acks {
			if held[pair] {
				task{acks: []acks{pair}}.eachAck(Ack.Release)
			} else {
				held[pair], summary.acks = true, append(summary.acks, pair)
			}
		}
		summary.position = t.position
		ls.bytes -= t.size()
	}
	l.fresh, l.freshBytes, l.failed = nil, 0, []task{summary}
	ls.bytes += summary.size()
}

func (ls *lanes) serve(l *lane, work worker) {
	pause := pace.NewBackOff()
	var retryAt time.Time
	var keys []change.Keys
	for ls.ctx.Err() == nil {
		merged, retry, ok := ls.take(l, &keys, retryAt)
		if !ok {
			continue
		}
		failed, err := work(ls.ctx, merged, keys)
		clear(keys)
		if ls.ctx.Err() != nil {
			return
		}
		ls.finish(l, merged, failed, unreachable(err))
		if err != nil {
			ls.report(err)
			if !retryAt.After(time.Now()) {
				retryAt = time.Now().Add(pause.NextBackOff())
			}
		} else if retry {
			pause.Reset()
		}
	}
}

// take removes one round trip's worth of tasks, of one kind. If none is ready it waits, and returns false.
func (ls *lanes) take(l *lane, keys *[]change.Keys, retryAt time.Time) (merged task, retry, ok bool) {
	ls.mu.Lock()
	var retryDue <-chan time.Time
	queue := &l.fresh
	if len(l.failed) > 0 {
		if wait := time.Until(retryAt); wait <= 0 {
			queue, retry = &l.failed, true
		} else {
			retryDue = time.After(wait)
		}
	}
	// Beside a round trip under way, only a full one is worth its cost.
	if len(*queue) == 0 || l.down && retryDue != nil || !retry && l.inFlight > 0 && l.freshBytes < pipelineBytes {
		ls.mu.Unlock()
		select {
		case <-l.wake:
		case <-retryDue:
		case <-ls.ctx.Done():
		}
		return task{}, false, false
	}
	defer ls.mu.Unlock()

	merged.kind, *keys = (*queue)[0].kind, (*keys)[:0]
	size := 0
	for len(*queue) > 0 && size < pipelineBytes && (*queue)[0].kind == merged.kind {
		t := (*queue)[0]
		(*queue)[0], *queue = task{}, (*queue)[1:]
		*keys, merged.acks, merged.position = append(*keys, t.keys), append(merged.acks, t.acks...), t.position
		size += t.size()
	}
	if ls.bytes -= size; !retry {
		l.freshBytes -= size
	}
	if l.inFlight++; l.freshBytes >= pipelineBytes {
		l.wake.Signal() // for another worker
	}
	ls.room.Broadcast()
	return merged, retry, true
}

func (ls *lanes) finish(l *lane, t task, failed change.Keys, down bool) {
	if len(failed) == 0 {
		t.eachAck(Ack.Release)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.inFlight--
	if t.keys = failed; len(failed) > 0 {
		l.failed = append(l.failed, t)
		ls.bytes += t.size()
	}
	if l.down = down; down {
		ls.room.Broadcast()
	}
}

// failing reports whether any lane has keys to try again.
func (ls *lanes) failing() bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.all {
		if len(l.failed) > 0 {
			return true
		}
	}
	return false
}
