package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// A topology is one way to run Redis.
type topology struct {
	url    string
	client *redis.Client
	nodes  []*testserver.Redis
	// remember notes the present state, and goBack returns to it, for at least some keys.
	remember, goBack func(context.Context) error
}

func alone(t *testing.T, version testserver.RedisVersion) topology {
	t.Helper()
	r := testserver.NewRedis(t, testserver.RedisOptions{Version: version})
	return topology{
		url: r.URL(), client: r.Client, nodes: []*testserver.Redis{r},
		remember: func(ctx context.Context) error { return r.Client.Save(ctx).Err() },
		goBack:   func(ctx context.Context) error { return errors.Join(r.Kill(), r.Start(ctx)) },
	}
}

func behindSentinel(t *testing.T, version testserver.RedisVersion) topology {
	t.Helper()
	s := testserver.NewSentinel(t, version)
	return topology{
		url: s.URL(), client: patientClient(t, s.Client), nodes: []*testserver.Redis{s.Primary, s.Replica},
		remember: s.Lag,
		goBack:   func(ctx context.Context) error { return errors.Join(s.Failover(ctx), s.Rejoin(ctx)) },
	}
}

func clustered(t *testing.T, version testserver.RedisVersion) topology {
	t.Helper()
	return topologyOf(t, testserver.NewCluster(t, testserver.ClusterOptions{Version: version, Replicas: true}))
}

func topologyOf(t *testing.T, c *testserver.Cluster) topology {
	t.Helper()
	shard := c.Shards[1]
	return topology{
		url: c.URL(), client: patientClient(t, c.Client), nodes: c.Nodes(),
		remember: shard.Lag,
		goBack:   func(ctx context.Context) error { return errors.Join(c.Failover(ctx, shard), c.Rejoin(ctx, shard)) },
	}
}

// patientClient looks like a client of one server, and sits out the failovers of any kind.
func patientClient(t *testing.T, behind redis.UniversalClient) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{})
	client.AddHook(relay{behind})
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

// relay is a hook that hands every command to another client.
type relay struct{ to redis.UniversalClient }

func (r relay) DialHook(next redis.DialHook) redis.DialHook { return next }

func (r relay) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { return r.send(ctx, []redis.Cmder{cmd}) }
}

func (r relay) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return r.send
}

func (r relay) send(ctx context.Context, cmds []redis.Cmder) (err error) {
	_ = testserver.Until(ctx, func() error {
		pipe := r.to.Pipeline()
		for _, cmd := range cmds {
			cmd.SetErr(nil)
			_ = pipe.Process(ctx, cmd) // it only queues
		}
		if _, err = pipe.Exec(ctx); errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return err
}

// quickRepeat saves a second at each catchUp.
const quickRepeat = "repeat_after = [\"100ms\"]\n"

// shopProducts is how many rows a shop on a topology has: enough to reach every shard.
const shopProducts = 60

// newShopOn is newShop for any topology. rules may open with further settings of [redis].
func newShopOn(t *testing.T, top topology, rules string) *shop {
	t.Helper()
	s := newShop(t, shopOptions{redis: &testserver.Redis{Client: top.client}})
	require.NoError(t, s.program.WriteConfig(quickRepeat+testserver.Connections(s.mysql.URL(), top.url)+cmp.Or(rules, shopRules)))
	insert, _ := insertProducts(3, 1, shopProducts-2)
	s.exec(insert)
	return s
}

// productKeys lists the keys of the products from first to last.
func productKeys(first, last int) (keys []string) {
	for id := first; id <= last; id++ {
		keys = append(keys, productKey(id))
	}
	return keys
}

func (s *shop) updateProducts(first, last int) {
	s.t.Helper()
	s.exec(fmt.Sprintf("UPDATE p SET v = COALESCE(v, 0) + 1 WHERE id BETWEEN %d AND %d", first, last))
}

// do runs a Redis command whose words hold no spaces.
func (s *shop) do(command string) *redis.Cmd {
	s.t.Helper()
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	reply := s.redis.Client.Do(s.t.Context(), words...)
	if err := reply.Err(); !errors.Is(err, redis.Nil) {
		require.NoError(s.t, err, command)
	}
	return reply
}

func (s *shop) number(command string) int64 {
	s.t.Helper()
	n, err := s.do(command).Int64()
	require.NoError(s.t, err, command)
	return n
}
