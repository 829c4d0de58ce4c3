package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestLateRefillDoesNotStick(t *testing.T) {
	t.Parallel()
	require.Zero(t, staleAfterRefillRaces(t, ""))
}

// This shows that the race is real, and so that the test above can fail.
func TestLateRefillSticksWithoutTheRepeat(t *testing.T) {
	t.Parallel()
	require.Positive(t, staleAfterRefillRaces(t, "repeat_after = []"))
}

// staleAfterRefillRaces updates each product while four readers load it, and
// counts the cache entries that keep the old value.
func staleAfterRefillRaces(t *testing.T, settings string) (stale int) {
	const firstID, writes, readers = 100, 600, 4
	ctx := t.Context()
	s := newShop(t, shopOptions{settings: settings})
	insert, keys := insertProducts(firstID, 1, writes)
	s.exec(insert + "; UPDATE p SET v = 0")
	s.db.SetMaxIdleConns(readers + 1)
	s.start()

	random := rand.New(rand.NewPCG(5, 6))
	for id := firstID; id < firstID+writes; id++ {
		var race errgroup.Group
		for range readers {
			pause := time.Duration(random.Int64N(int64(5 * time.Millisecond)))
			race.Go(func() error { return s.readThroughCache(ctx, id, pause) })
		}
		race.Go(func() error {
			_, err := s.db.ExecContext(ctx, "UPDATE p SET v = 1 WHERE id = ?", id)
			return err
		})
		require.NoError(t, race.Wait())
	}
	s.catchUp()

	values, err := s.redis.Client.MGet(ctx, keys...).Result()
	require.NoError(t, err)
	for _, value := range values {
		if value == "0" {
			stale++
		}
	}
	t.Logf("%d of %d entries are stale", stale, writes)
	return stale
}

// readThroughCache is a cache-aside reader that pauses between SELECT and SET.
func (s *shop) readThroughCache(ctx context.Context, id int, pause time.Duration) error {
	if err := s.redis.Client.Get(ctx, productKey(id)).Err(); !errors.Is(err, redis.Nil) {
		return err
	}
	var value int
	if err := s.db.QueryRowContext(ctx, "SELECT v FROM p WHERE id = ?", id).Scan(&value); err != nil {
		return err
	}
	time.Sleep(pause)
	return s.redis.Client.Set(ctx, productKey(id), value, 0).Err()
}
