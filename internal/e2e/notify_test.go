package e2e

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

const notifyingRules = `
[notify]
stream = "cache:invalidate"
channel = "cache:invalidate"
expired = true

[[rule]]
table = "shop.p"
keys = ["product:<id>:detail"]
`

func (s *shop) entries(action, key string) (count int) {
	s.t.Helper()
	entries, err := s.redis.Client.XRange(s.t.Context(), "cache:invalidate", "-", "+").Result()
	require.NoError(s.t, err)
	for _, entry := range entries {
		if entry.Values["action"] == action && entry.Values["key"] == key {
			count++
		}
	}
	return count
}

func (s *shop) awaitEntries(action, key string, atLeast int) {
	s.t.Helper()
	s.eventually(func() error {
		if count := s.entries(action, key); count < atLeast {
			return fmt.Errorf("the stream has %d entries of %s %s", count, action, key)
		}
		return nil
	})
}

func TestEachInvalidationIsAnnounced(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), notifyingRules)
	s.do("CONFIG SET notify-keyspace-events Ex")
	channel := s.redis.Client.Subscribe(t.Context(), "cache:invalidate")
	defer channel.Close()
	hear := func() string {
		received, err := channel.ReceiveTimeout(t.Context(), promptly)
		require.NoError(t, err)
		if message, ok := received.(*redis.Message); ok {
			return message.Payload
		}
		return ""
	}
	hear() // the subscription
	s.start()

	s.cache(productKey(1))
	s.updateProducts(1, 1)
	require.Equal(t, productKey(1), hear())
	require.NoError(t, s.gone(productKey(1)), "announced before it was deleted")
	require.Equal(t, productKey(1), hear(), "the repeat")
	s.catchUp()
	require.Equal(t, 2, s.entries("del", productKey(1)))

	s.do("SET foreign brief PX 1")
	s.requireGone("foreign")
	s.do("SET " + productKey(2) + " brief PX 1")
	require.Equal(t, productKey(2), hear())
	require.Equal(t, 1, s.entries("expired", productKey(2)))

	s.cache(productKey(3))
	s.exec("TRUNCATE p")
	require.Equal(t, "product:*:detail", hear())
	require.NoError(t, s.gone(productKey(3)), "announced before it was swept")
	require.Positive(t, s.entries("sweep", "product:*:detail"))
}

func TestEntriesOwedAtAKillAreSentAfterIt(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, withLeastRights(t, alone(t, testserver.Redis88)), notifyingRules)
	s.start()
	for _, c := range []struct{ statement, action, key string }{
		{"UPDATE p SET v = 1 WHERE id = 1", "del", productKey(1)},
		{"TRUNCATE p", "sweep", "product:*:detail"},
	} {
		s.do("ACL SETUSER unstale -xadd")
		s.cache(productKey(1))
		s.exec(c.statement)
		s.requireGone(productKey(1))
		s.awaitSaves(3)

		s.kill()
		s.do("ACL SETUSER unstale +xadd")
		s.start()
		s.awaitEntries(c.action, c.key, 1)
		s.catchUp()
	}
}

// awaitSaves waits until the checkpoint has been written to Redis so many more times.
func (s *shop) awaitSaves(times int64) {
	s.t.Helper()
	const serial = "HGET unstale:default:checkpoint:default serial"
	goal := s.number(serial) + times
	s.eventually(func() error {
		if left := goal - s.number(serial); left > 0 {
			return fmt.Errorf("%d saves are yet to come", left)
		}
		return nil
	})
}
