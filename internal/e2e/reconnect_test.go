package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// outage is long enough for several attempts to connect to fail.
const outage = 2 * time.Second

func durableRedis(t *testing.T) *testserver.Redis {
	t.Helper()
	return testserver.NewRedis(t, testserver.RedisOptions{Args: []string{"--appendonly", "yes"}})
}

// requireExactUpdate updates product 1 and checks that its key alone goes.
func (s *shop) requireExactUpdate() {
	s.t.Helper()
	s.cache(productKey(1), productKey(2))
	s.exec("UPDATE p SET v = v + 1 WHERE id = 1")
	s.requireOnlyFirstProductGone()
}

func (s *shop) requireOnlyFirstProductGone() {
	s.t.Helper()
	s.catchUp()
	require.NoError(s.t, s.gone(productKey(1)))
	s.requireKept(productKey(2))
}

func TestReconnectsToMySQL(t *testing.T) {
	t.Parallel()
	faults := []struct {
		name   string
		inject func(s *shop)
	}{
		{"connections killed", func(s *shop) {
			for _, id := range s.column("SELECT id FROM information_schema.processlist WHERE user = '" + testserver.User + "'") {
				_, _ = s.db.ExecContext(s.t.Context(), "KILL "+id) // the program may close it first
			}
		}},
		{"restart", func(s *shop) { require.NoError(s.t, s.mysql.Restart(s.t.Context())) }},
		{"crash", func(s *shop) {
			require.NoError(s.t, s.mysql.Kill())
			time.Sleep(outage)
			require.NoError(s.t, s.mysql.Start(s.t.Context()))
		}},
	}
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		t.Parallel()
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		s.start()
		for _, fault := range faults {
			t.Log(fault.name)
			connects := s.program.Logged("streaming")
			fault.inject(s)
			s.requireExactUpdate()
			require.Greater(t, s.program.Logged("streaming"), connects)
		}
	})
}

func TestChangesDuringARedisOutageAreNotLost(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{redis: durableRedis(t)})
	s.start()
	s.cache(productKey(1), productKey(2))
	before, err := s.mysql.BinlogEnd(t.Context())
	require.NoError(t, err)

	require.NoError(t, s.redis.Stop(t.Context()))
	s.exec("UPDATE p SET v = 1 WHERE id = 1")
	time.Sleep(outage)
	saved, err := s.program.Checkpoint()
	require.NoError(t, err)
	require.False(t, before.Before(saved.Position), "the checkpoint passed a change whose key is still cached")

	require.NoError(t, s.redis.Start(t.Context()))
	s.requireOnlyFirstProductGone()
}

func TestReconnectsToRedis(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	s.start()
	killed, err := s.redis.Client.ClientKillByFilter(t.Context(), "TYPE", "normal").Result()
	require.NoError(t, err)
	require.Positive(t, killed)
	s.requireExactUpdate()
}

func TestWaitsForServersThatAreDownAtStart(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, testserver.MySQLOptions{})})
	require.NoError(t, s.mysql.Stop(ctx))
	require.NoError(t, s.redis.Stop(ctx))

	require.NoError(t, s.program.Launch(ctx))
	time.Sleep(outage)
	require.NoError(t, s.mysql.Start(ctx))
	require.NoError(t, s.redis.Start(ctx))

	require.NoError(t, s.program.WaitLog(ctx, "streaming", 1))
	s.requireExactUpdate()
}
