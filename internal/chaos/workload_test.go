//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/pace"
)

const (
	rowsPerRound = 1500
	writePeriod  = 10 * time.Millisecond
	// slowestRefill keeps the readers well within the repeat's one second.
	slowestRefill = 300 * time.Millisecond
)

// A cache is one of the application's Redis.
type cache struct {
	name   string
	client redis.UniversalClient
}

func itemKey(id int) string { return fmt.Sprintf("item:%d", id) }

// foreignKeys look like the rule's keys, and are not.
func foreignKeys() (keys []string) {
	for i := range 100 {
		keys = append(keys, fmt.Sprintf("item:%d:views", i), fmt.Sprintf("item:x%d", i), fmt.Sprintf("session:%d", i))
	}
	return keys
}

// A round is the application's work during one fault. It has rows of its own,
// all cached, and writes each at most once, so no later delete can hide a missed one.
type round struct {
	*world
	first   int
	next    atomic.Int64 // the row to write
	written atomic.Int64
	refills atomic.Int64
	writing sync.Mutex // held to pause the writer
	stop    func()
}

func (w *world) startRound(number int, seed uint64) *round {
	r := &round{world: w, first: number * rowsPerRound}
	r.next.Store(int64(r.first))
	values := make([]string, rowsPerRound)
	for i := range values {
		values[i] = fmt.Sprintf("(%d, 0)", r.first+i)
	}
	// Outside the binlog, the new rows cause no deletes that could empty the cache.
	insert := "SET sql_log_bin = 0; INSERT INTO shop.items VALUES " + strings.Join(values, ",")
	w.must(errors.Join(w.source.Exec(w.ctx, insert), w.spare.Exec(w.ctx, insert)))
	for _, c := range w.caches {
		w.fill(c, r.keys(), "0")
	}

	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	r.stop = func() { cancel(); running.Wait() }
	w.Cleanup(r.stop)
	running.Go(func() { r.write(ctx) })
	for i, c := range w.caches {
		for reader := range 2 {
			running.Go(func() { r.read(ctx, c, rand.New(rand.NewPCG(seed, uint64(2*i+reader)))) })
		}
	}
	return r
}

func (r *round) keys() []string {
	keys := make([]string, rowsPerRound)
	for i := range keys {
		keys[i] = itemKey(r.first + i)
	}
	return keys
}

func (w *world) fill(c *cache, keys []string, value string) {
	w.until(func() error {
		pipe := c.client.Pipeline()
		for _, key := range keys {
			pipe.Set(w.ctx, key, value, 0)
		}
		_, err := pipe.Exec(w.ctx)
		return err
	})
}

func (r *round) hasRowsLeft() bool { return int(r.next.Load()) < r.first+rowsPerRound-1 }

func (r *round) write(ctx context.Context) {
	for pace.Sleep(ctx, writePeriod) && r.hasRowsLeft() {
		r.writing.Lock()
		// A statement that is cancelled might still commit later.
		if _, err := r.db.Load().ExecContext(r.ctx, "UPDATE shop.items SET version = version + 1 WHERE id = ?", r.next.Load()); err == nil {
			r.written.Add(1)
		}
		r.next.Add(1)
		r.writing.Unlock()
	}
}

// read refills the row that is about to be written, so that refills race with deletes.
// Like an application, it shrugs off a server that fails.
func (r *round) read(ctx context.Context, c *cache, random *rand.Rand) {
	for pace.Sleep(ctx, writePeriod) {
		if r.refill(c, int(r.next.Load()), time.Duration(random.Int64N(int64(2*writePeriod)))) == nil {
			r.refills.Add(1)
		}
	}
}

func (r *round) refill(c *cache, id int, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(r.ctx, slowestRefill)
	defer cancel()
	var version int
	if err := r.db.Load().QueryRowContext(ctx, "SELECT version FROM shop.items WHERE id = ?", id).Scan(&version); err != nil {
		return err
	}
	if !pace.Sleep(ctx, pause) {
		return ctx.Err()
	}
	// As after a miss: overwriting an entry could hide that it was stale.
	return c.client.SetNX(ctx, itemKey(id), version, 0).Err()
}

// letWrite waits for so many more commits.
func (r *round) letWrite(commits int64) {
	r.Helper()
	goal := r.written.Load() + commits
	r.until(func() error {
		if r.written.Load() < goal && r.hasRowsLeft() {
			return errors.New("the writer is not getting on")
		}
		return nil
	})
}
