//go:build chaos && linux

package chaos

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/testserver"
)

// settling is how long the program has to notice a fault and mend what it undid.
const settling = 15 * time.Second

// awaitDone waits until the active copy is through with what the source has committed so far.
func (w *world) awaitDone() {
	w.Helper()
	end, err := w.source.BinlogEnd(w.ctx)
	w.must(err)
	var server string
	w.must(w.source.DB.QueryRowContext(w.ctx, "SELECT @@server_uuid").Scan(&server))
	w.until(func() error {
		active := w.active()
		status, err := active.status(w.ctx)
		if err != nil {
			return err
		}
		file, offset, _ := strings.Cut(status.Position, ":")
		at := testserver.Position{File: file}
		at.Offset, _ = strconv.ParseUint(offset, 10, 64) // none between two sessions
		source, err := w.single.Client.HGet(w.ctx, "unstale:default:lease", "source").Result()
		if err != nil || source != server || at.Before(end) || len(status.Sweeps)+status.SweepsWaiting > 0 {
			return errors.Join(fmt.Errorf("the program is at %s on %s, and the source at %v", status.Position, source, end), err)
		}
		return nil
	})
}

// A verdict compares the caches with MySQL.
type verdict struct {
	compared int
	stale    []string
	// lost are keys that the program had no reason to delete.
	lost []string
}

// judge compares every cached value of the rows from first to before end.
func (w *world) judge(first, end int) (v verdict) {
	var keys, versions []string
	rows, err := w.source.DB.QueryContext(w.ctx, "SELECT id, version FROM shop.items WHERE id >= ? AND id < ?", first, end)
	w.must(err)
	defer rows.Close()
	for rows.Next() {
		var id int
		var version string
		w.must(rows.Scan(&id, &version))
		keys, versions = append(keys, itemKey(id)), append(versions, version)
	}
	w.must(rows.Err())

	foreign := foreignKeys()
	for _, c := range w.caches {
		for i, value := range w.values(c, keys) {
			if value != "" {
				if v.compared++; value != versions[i] {
					v.stale = append(v.stale, c.name+" "+keys[i])
				}
			}
		}
		for i, value := range w.values(c, foreign) {
			if value == "" {
				v.lost = append(v.lost, c.name+" "+foreign[i])
			}
		}
	}
	return v
}

// values has an empty string for each key that is not cached.
func (w *world) values(c *cache, keys []string) []string {
	values := make([]string, len(keys))
	w.until(func() error {
		pipe, replies := c.client.Pipeline(), make([]*redis.StringCmd, len(keys))
		for i, key := range keys {
			replies[i] = pipe.Get(w.ctx, key)
		}
		_, _ = pipe.Exec(w.ctx) // each reply has its own error
		for i, reply := range replies {
			if err := reply.Err(); err != nil && !errors.Is(err, redis.Nil) {
				return err
			}
			values[i] = reply.Val()
		}
		return nil
	})
	return values
}
