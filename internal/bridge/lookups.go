package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/pace"
	"unstale/sink"
)

const (
	lookupWorkers  = 4
	lookupAttempts = 3
	// Past either limit a sweep is the cheaper way.
	maxLookupRows     = 100_000
	maxWaitingLookups = 50_000
)

var errTooManyRows = fmt.Errorf("it gives more than %d rows", maxLookupRows)

// lookups runs look-ups beside the exact deletes.
type lookups struct {
	pipeline *pipeline
	queue    chan *waitingLookup

	mu      sync.Mutex
	waiting map[string]*waitingLookup
}

// waitingLookup serves every equal look-up that is added before it starts.
type waitingLookup struct {
	change.Lookup
	id   string
	job  sink.Job
	held allOf // the rounds that want it
}

func newLookups(p *pipeline) *lookups {
	return &lookups{pipeline: p, queue: make(chan *waitingLookup, maxWaitingLookups), waiting: map[string]*waitingLookup{}}
}

func (l *lookups) add(lookup change.Lookup, job sink.Job) {
	id := fmt.Sprintf("%t %q %q %x %q", job.Repeat, lookup.Rule, lookup.Context, lookup.Args, lookup.SQL)
	l.mu.Lock()
	if w := l.waiting[id]; w != nil {
		if !slices.Contains(w.held.acks, job.Finished) {
			job.Finished.Hold()
			w.held.acks = append(w.held.acks, job.Finished)
		}
		l.mu.Unlock()
		return
	}
	w := &waitingLookup{Lookup: lookup, id: id, job: job, held: allOf{[]sink.Ack{job.Finished}}}
	job.Finished.Hold()
	select {
	case l.queue <- w:
		l.waiting[id] = w
		l.mu.Unlock()
	default:
		l.mu.Unlock()
		l.finish(w, l.abandon(lookup, fmt.Errorf("more than %d look-ups are waiting", maxWaitingLookups)))
	}
}

func (l *lookups) run(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	for range lookupWorkers {
		working.Go(func() {
			var b Builder
			for {
				select {
				case <-ctx.Done():
					return
				case w := <-l.queue:
					l.mu.Lock()
					delete(l.waiting, w.id)
					l.mu.Unlock()
					if batch := l.resolve(ctx, w.Lookup, &b); ctx.Err() == nil {
						l.finish(w, batch)
					}
				}
			}
		})
	}
}

// resolve waits for a MySQL that is down, and gives up on one that refuses.
func (l *lookups) resolve(ctx context.Context, lookup change.Lookup, b *Builder) change.Batch {
	pause := pace.NewBackOff()
	for refusals := 0; ; pace.Sleep(ctx, pause.NextBackOff()) {
		err := l.pipeline.setup.Resolve(ctx, lookup, b)
		batch := b.Take()
		_, refused := errors.AsType[*canal.QueryError](err)
		if refused || errors.Is(err, context.DeadlineExceeded) {
			refusals++
		}
		switch {
		case err == nil, ctx.Err() != nil:
			return batch
		case errors.Is(err, errTooManyRows), refusals == lookupAttempts:
			return l.abandon(lookup, err)
		}
		l.pipeline.reporter.Failed("lookup", fmt.Errorf("rule %s: %w", lookup.Rule, err))
	}
}

// Resolve runs a look-up, and passes on the invalidations that its rows make.
func (s *Setup) Resolve(ctx context.Context, lookup change.Lookup, out change.Output) error {
	return s.Source.Select(ctx, lookup, func(columns []change.Column) func([]change.Value) error {
		each, rows := s.Rules.Resolve(lookup, columns, out), 0
		return func(row []change.Value) error {
			if rows++; rows > maxLookupRows {
				return errTooManyRows
			}
			each(row)
			return nil
		}
	})
}

func (l *lookups) abandon(lookup change.Lookup, why error) change.Batch {
	p := l.pipeline
	p.reporter.Failed("lookup", fmt.Errorf("rule %s: a look-up becomes a sweep: %w", lookup.Rule, why))
	p.reporter.Widened("lookup")
	var b Builder
	p.setup.Rules.Abandon(lookup, p.schema.Load().Schema, &b)
	return b.Take()
}

func (l *lookups) finish(w *waitingLookup, batch change.Batch) {
	job := w.job
	job.Finished = &w.held
	if l.pipeline.ask(batch, job); l.pipeline.send(batch, job) == nil {
		w.held.Release()
	}
}

// allOf is an Ack that stands for several.
type allOf struct{ acks []sink.Ack }

func (a *allOf) Hold() {
	for _, ack := range a.acks {
		ack.Hold()
	}
}

func (a *allOf) Release() {
	for _, ack := range a.acks {
		ack.Release()
	}
}

// rowChecker takes rows for gone where MySQL refuses to tell, as after a DROP.
type rowChecker struct {
	source   *canal.Source
	observer sink.Observer
}

func (c rowChecker) Exist(ctx context.Context, statement string, arguments [][]string) ([]bool, error) {
	exist, err := c.source.Exist(ctx, statement, arguments)
	if _, refused := errors.AsType[*canal.QueryError](err); refused {
		c.observer.Failed("lookup", fmt.Errorf("cannot tell which rows a cascade has left, so their keys go too: %w", err))
		return make([]bool, len(arguments)), nil
	}
	return exist, err
}
