package sink

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// Notify says where invalidations are announced.
type Notify struct {
	Stream       string
	StreamLength int64
	Channel      string
}

func (n Notify) on() bool { return n.Stream != "" || n.Channel != "" }

var actionNames = [...]string{first: "del", repeated: "del", swept: "sweep", expired: "expired"}

// announce queues a notification of each of a task's keys.
func (s *Sink) announce(t task) error {
	if !s.Notify.on() || len(t.keys) == 0 {
		return nil
	}
	var finished []acks
	for _, pair := range t.acks {
		if pair.finished != nil && (len(finished) == 0 || finished[len(finished)-1].finished != pair.finished) {
			finished = append(finished, acks{finished: pair.finished})
		}
	}
	t.acks = finished
	return s.notices.push(laneID{target: s.Targets[0]}, t)
}

// announceAndWait is for a pass. It does not wait for a Redis that is refusing
// notifications, which must not stop the sweeps.
func (s *Sink) announceAndWait(ctx context.Context, p *Pass, t task) error {
	sent := &signal{done: make(chan struct{})}
	sent.Hold()
	t.position, t.acks = p.position, []acks{{finished: sent}, {finished: p.announced}}
	if err := s.announce(t); err != nil {
		return err
	}
	sent.Release()
	for !s.notices.failing() {
		select {
		case <-sent.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(passGap):
		}
	}
	return nil
}

// holds is an Ack that only counts.
type holds struct{ atomic.Int64 }

func (h *holds) Hold()    { h.Add(1) }
func (h *holds) Release() { h.Add(-1) }

// signal is an Ack that closes done when it is released.
type signal struct {
	holds
	done chan struct{}
}

func (s *signal) Release() {
	if s.Add(-1) == 0 {
		close(s.done)
	}
}

func (s *Sink) newAnnouncer(target *Target) worker {
	return func(ctx context.Context, t task, batches []change.Keys) (failed change.Keys, err error) {
		keys := slices.Concat(batches...)
		client, err := target.Client(ctx)
		if err != nil {
			return keys, err
		}
		position := ""
		if t.position != nil {
			position = t.position.String()
		}
		// What all entries share is boxed once.
		entry := slices.Concat(target.wordsFor(addEntry), []any{s.Notify.Stream, "maxlen", "~", s.Notify.StreamLength, "*", "key", nil})
		keyAt := len(entry) - 1
		entry = append(entry, "action", actionNames[t.kind], "position", position)
		pipe := client.Pipeline()
		var entries []*redis.Cmd
		for key := range keys.All() {
			if entry[keyAt] = view(key.Name); s.Notify.Stream != "" {
				entries = append(entries, pipe.Do(ctx, slices.Clone(entry)...))
			}
			if s.Notify.Channel != "" {
				message := redis.NewIntCmd(ctx, "publish", s.Notify.Channel, entry[keyAt])
				_ = pipe.Process(ctx, message) // it only queues
			}
		}
		_, err = pipe.Exec(ctx)
		// A message is best effort, so only entries are sent again.
		for key := range keys.All() {
			if len(entries) == 0 {
				break
			}
			if failure := entries[0].Err(); failure != nil && !wrongType(failure) {
				failed, err = failed.Append(key), cmp.Or(err, failure)
			}
			entries = entries[1:]
		}
		return failed, target.note(ctx, err)
	}
}
