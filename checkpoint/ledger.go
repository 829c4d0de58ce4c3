package checkpoint

import (
	"sync"
	"sync/atomic"
)

// Ledger keeps pieces of work in the order in which they were read, while they
// finish in any order. It is safe for concurrent use.
type Ledger[T any] struct {
	mu      sync.Mutex
	entries []*Entry[T]
	settled T
}

// Entry is a piece of work. It is finished when every hold on it is released.
type Entry[T any] struct {
	// Value may be changed only by one who has a hold.
	Value T
	holds atomic.Int64
}

// Hold adds a hold. The caller must have one already.
func (e *Entry[T]) Hold() { e.holds.Add(1) }

// Release gives up a hold.
func (e *Entry[T]) Release() { e.holds.Add(-1) }

// NewLedger returns a ledger that is settled at start.
func NewLedger[T any](start T) *Ledger[T] { return &Ledger[T]{settled: start} }

// Append adds an entry, with one hold for the caller.
func (l *Ledger[T]) Append(value T) *Entry[T] {
	e := &Entry[T]{Value: value}
	e.Hold()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, e)
	return e
}

// Settled returns the value of the newest entry that is finished together with
// all before it, and the oldest entry that is not, if there is one.
func (l *Ledger[T]) Settled() (value T, next *Entry[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.entries) > 0 {
		if next = l.entries[0]; !next.Finished() {
			return l.settled, next
		}
		l.settled, l.entries[0], l.entries = next.Value, nil, l.entries[1:]
	}
	return l.settled, nil
}

// Finished reports whether every hold has been released.
func (e *Entry[T]) Finished() bool { return e.holds.Load() == 0 }
