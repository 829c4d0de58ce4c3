package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestFullRedisStopsNothing(t *testing.T) {
	t.Parallel()
	for _, version := range []testserver.RedisVersion{testserver.Redis88, testserver.Redis62, testserver.Valkey} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			s := newShopOn(t, withLeastRights(t, alone(t, version)), everyFeature)
			s.cache(productKeys(1, 3)...)
			s.do("CONFIG SET maxmemory 1")
			require.ErrorContains(t, s.redis.Client.Set(t.Context(), "more", 1, 0).Err(), "OOM")
			s.start()

			s.updateProducts(1, 1)
			s.requireOnlyFirstProductGone()
			require.Positive(t, s.number("GET product:version"))
			s.awaitEntries("del", productKey(1), 2)
			s.requireKept("unstale:default:lease", "unstale:default:checkpoint:default")

			s.exec("TRUNCATE p")
			s.catchUp()
			require.NoError(t, s.gone(productKeys(1, 3)...))
			s.awaitEntries("sweep", "product:*:detail", 1)
		})
	}
}

func TestProtectedAndOwnKeysSurvive(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), `protect = ["unstale:kept[0-9]"]
[notify]
stream = "unstale:stream"
[[rule]]
table = "shop.p"
keys = ["unstale:<slug:any>"]
`)
	kept := []string{"unstale:kept1", "unstale:other:lease", "unstale:other:checkpoint:default{7}"}
	s.start()
	s.cache(append(kept, "unstale:a", "unstale:gone")...)
	s.do("XADD unstale:stream 1-1 first entry")

	s.exec("INSERT INTO p (id, slug) VALUES (101, 'kept1'), (102, 'other:lease'), (103, 'other:checkpoint:default{7}'), (104, 'stream'), (105, 'gone')")
	s.catchUp()
	require.NoError(t, s.gone("unstale:gone"))
	s.requireKept(append(kept, "unstale:a")...)

	s.exec("TRUNCATE p")
	s.catchUp()
	require.NoError(t, s.gone("unstale:a"))
	s.requireKept(kept...)
	require.Len(t, s.do("XRANGE unstale:stream 1-1 1-1").Val(), 1)
}

func TestKeyOfTheWrongTypeIsAcknowledged(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, alone(t, testserver.Redis88), everyFeature)
	wrong := []string{"product:names", "product:tag:1", "product:version", "cache:invalidate"}
	s.cache(wrong...)
	s.start()

	s.requireExactUpdate()
	s.exec("TRUNCATE p")
	s.catchUp()

	require.NoError(t, s.logged("WRONGTYPE", "a key of another kind"))
	for _, key := range wrong {
		require.Equal(t, "cached", s.do("GET "+key).Val())
		require.NotContains(t, s.program.Logs(), key)
	}
}

func (s *shop) requireExpiring(key string) {
	s.t.Helper()
	s.eventually(func() error {
		if left := s.number("PTTL " + key); left <= 0 {
			return fmt.Errorf("the PTTL of %s is %d", key, left)
		}
		return nil
	})
}

func TestTTLIsOnlyABackstop(t *testing.T) {
	t.Parallel()
	other := testserver.NewRedis(t, testserver.RedisOptions{})
	s := newShopOn(t, alone(t, testserver.Redis88), fmt.Sprintf(`protect = ["product:9:*"]
[targets.empty]
url = %q
[[rule]]
table = "shop.p"
keys = ["product:<id>:detail", "count:<slug>"]
incr = ["count:all"]
ttl = "20s"
[[rule]]
table = "shop.p"
keys = ["slug:<slug>"]
[[rule]]
table = "shop.later_<n:int>"
keys = ["later:<n>:<id>"]
target = "empty"
`, other.URL()))
	spared := []string{productKey(9), "count:all", "slug:a", "product:x:detail"}
	s.cache(append(spared, productKey(1))...)
	s.do("SET " + productKey(2) + " cached EX 5000")
	s.start()
	s.requireExpiring(productKey(1))

	s.kill()
	s.cache(productKey(3))
	s.start()
	s.requireExpiring(productKey(3))

	require.LessOrEqual(t, s.number("TTL "+productKey(3)), int64(20))
	require.Greater(t, s.number("TTL "+productKey(2)), int64(4000))
	for _, key := range spared {
		require.EqualValues(t, -1, s.number("TTL "+key), key)
	}
}
