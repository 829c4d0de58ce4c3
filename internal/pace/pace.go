// Package pace holds the ways in which the daemon's goroutines wait.
package pace

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// NewBackOff gives the pauses between attempts. They stay short, since a key is stale meanwhile.
func NewBackOff() *backoff.ExponentialBackOff {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = 20*time.Millisecond, 500*time.Millisecond
	return b
}

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Wake tells a goroutine that there is work. Wakings that it has not yet heard count as one.
type Wake chan struct{}

// NewWake returns a Wake that has not been signalled.
func NewWake() Wake { return make(Wake, 1) }

// Signal never blocks.
func (w Wake) Signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}
