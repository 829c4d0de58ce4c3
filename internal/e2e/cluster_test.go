package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unstale/internal/testserver"
)

func slotsOf(t *testing.T, c *testserver.Cluster, keys []string) (slots []int) {
	t.Helper()
	for _, key := range keys {
		slot, err := c.Shards[0].Primary.Client.ClusterKeySlot(t.Context(), key).Result()
		require.NoError(t, err)
		slots = append(slots, int(slot))
	}
	return slots
}

func TestReshardingUnderLoadMissesNoKey(t *testing.T) {
	t.Parallel()
	c := testserver.NewCluster(t, testserver.ClusterOptions{})
	top := topologyOf(t, c)
	top.url = "redis://" + c.Shards[0].Primary.Addr() // a Cluster is recognised by one node
	s := newShopOn(t, top, "[[rule]]\ntable = \"shop.p\"\nkeys = [\"{hot}:<id>\", \"product:<id>:detail\"]\n")
	const rows = 1500
	insert, keys := insertProducts(100, 1, rows)
	s.exec(insert)
	for id := range rows {
		keys = append(keys, fmt.Sprintf("{hot}:%d", 100+id))
	}
	s.start()
	s.cache(append(keys, "{hot}:foreign")...)

	// One slot holds half of the keys, so its commands meet it half moved. The last slots hold the checkpoints.
	slots := append(slotsOf(t, c, []string{"{hot}"}), 5460, 16383)
	writing, written := context.WithCancel(t.Context())
	var moving errgroup.Group
	moving.Go(func() (err error) {
		for i := 0; err == nil && writing.Err() == nil; i++ {
			err = c.Reshard(t.Context(), c.Shards[i%len(c.Shards)], slots...)
		}
		return err
	})
	for first := 100; first < 100+rows; first += 50 {
		s.updateProducts(first, first+49)
		s.requireGone(productKey(first))
	}
	written()
	require.NoError(t, moving.Wait())

	s.requireGone(keys...)
	s.requireKept("{hot}:foreign")
	require.Zero(t, s.program.Logged("swept"))
}

func TestSweepFindsKeysThatMoveBehindIt(t *testing.T) {
	t.Parallel()
	c := testserver.NewCluster(t, testserver.ClusterOptions{})
	top := topologyOf(t, c)
	s := newShopOn(t, top, "")
	rule := "[[rule]]\ntable = \"shop.p\"\nkeys = [\"{hot}:<id>\"]\n"
	require.NoError(t, s.program.WriteConfig("repeat_after = []\nsweep_rate = 1000\n"+testserver.Connections(s.mysql.URL(), top.url)+rule))
	var keys []string
	for id := range 3000 {
		keys = append(keys, fmt.Sprintf("{hot}:%d", id))
	}
	s.cache(keys...)
	slot := slotsOf(t, c, keys[:1])[0]
	from := c.Owner(slot)
	to := c.Shards[(slices.Index(c.Shards, from)+1)%len(c.Shards)]
	s.start()

	// The other primaries are empty, so their scans are over when this one has got some way.
	s.exec("TRUNCATE p")
	s.eventually(func() error {
		if left := from.Primary.Client.DBSize(t.Context()).Val(); left > 2700 {
			return fmt.Errorf("%d keys are left", left)
		}
		return nil
	})
	require.NoError(t, c.Reshard(t.Context(), to, slot))

	s.catchUp()
	require.NoError(t, s.gone(keys...))
}

// outages are the ways in which a server stops answering, and starts again with its data.
var outages = map[string]struct {
	begin, end func(context.Context, *testserver.Redis) error
}{
	"dead": {
		func(ctx context.Context, r *testserver.Redis) error {
			if err := r.Client.Save(ctx).Err(); err != nil {
				return err
			}
			return r.Kill()
		},
		func(ctx context.Context, r *testserver.Redis) error { return r.Start(ctx) },
	},
	"silent": {
		func(_ context.Context, r *testserver.Redis) error { return r.Signal(syscall.SIGSTOP) },
		func(_ context.Context, r *testserver.Redis) error { return r.Signal(syscall.SIGCONT) },
	},
}

// checkOutage expects the healthy keys to go while the victim is away. Once that
// has been noticed, it expects the same after a restart, and by a sweep.
func (s *shop) checkOutage(outage string, victim *testserver.Redis, healthy []string, noticed func() error) {
	s.t.Helper()
	const swept = "slug:{a}" // of no row, and in the last shard
	ctx := s.t.Context()
	requireHealthyGone := func() {
		s.t.Helper()
		// Each step of a start gives a silent server some time.
		ctx, cancel := context.WithTimeout(ctx, 3*promptly)
		defer cancel()
		require.NoError(s.t, s.program.Until(ctx, func() error { return s.gone(healthy...) }))
	}
	s.start()
	require.NoError(s.t, outages[outage].begin(ctx, victim))
	for range 2 { // the second time, keys are already waiting
		s.cache(healthy...)
		s.updateProducts(1, shopProducts)
		s.requireGone(healthy...)
	}

	require.NoError(s.t, testserver.Until(ctx, noticed))
	s.kill()
	s.cache(healthy...)
	require.NoError(s.t, s.program.Launch(ctx))
	requireHealthyGone()

	healthy = []string{swept}
	s.cache(healthy...)
	s.exec("TRUNCATE p")
	requireHealthyGone()
	require.NoError(s.t, outages[outage].end(ctx, victim))
	s.catchUp()
}

func TestOneShardAwayStopsNoOther(t *testing.T) {
	t.Parallel()
	for outage := range outages {
		t.Run(outage, func(t *testing.T) {
			t.Parallel()
			c := testserver.NewCluster(t, testserver.ClusterOptions{})
			s := newShopOn(t, topologyOf(t, c), "")
			keys := productKeys(1, shopProducts)
			var healthy []string
			for i, slot := range slotsOf(t, c, keys) {
				if c.Owner(slot) != c.Shards[0] {
					healthy = append(healthy, keys[i])
				}
			}
			s.cache(keys...)
			s.checkOutage(outage, c.Shards[0].Primary, healthy, func() error {
				if info := c.Shards[1].Primary.Client.ClusterInfo(t.Context()).Val(); strings.Contains(info, "cluster_slots_fail:0") {
					return errors.New("the cluster has not yet given the shard up")
				}
				return nil
			})
			require.NoError(t, s.gone(keys...))
		})
	}
}

func TestOneTargetAwayStopsNoOther(t *testing.T) {
	t.Parallel()
	for outage := range outages {
		t.Run(outage, func(t *testing.T) {
			t.Parallel()
			// The victim is the one that holds the lease.
			victim, top := testserver.NewRedis(t, testserver.RedisOptions{}), alone(t, testserver.Redis88)
			rules := fmt.Sprintf("[targets.other]\nurl = %q\n%starget = [\"default\", \"other\"]\n", top.url, shopRules)
			top.url = victim.URL()
			s := newShopOn(t, top, rules)
			keys := productKeys(1, shopProducts)
			require.NoError(t, setKeys(t.Context(), victim.Client, keys))
			s.checkOutage(outage, victim, keys, func() error { return s.logged("error") })
			require.Zero(t, victim.Client.Exists(t.Context(), keys...).Val())
		})
	}
}
