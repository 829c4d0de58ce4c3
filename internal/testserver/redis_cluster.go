package testserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// ClusterSlots is how many slots a Cluster has.
const ClusterSlots = 16384

const clusterShards = 3

// ClusterOptions describe a Cluster of three shards, which fails over only when told to.
type ClusterOptions struct {
	Version  RedisVersion // Redis88 when empty
	Replicas bool         // one for each shard
}

// Cluster is a running Redis Cluster. At first, each shard has a third of the slots, in order.
type Cluster struct {
	Shards []*Pair
	Client *redis.ClusterClient

	owners [ClusterSlots]*Pair
}

// StartCluster starts the servers, and waits until they all agree.
func StartCluster(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	c := &Cluster{}
	if err := c.boot(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("start a Cluster: %w", err), c.Close())
	}
	return c, nil
}

// NewCluster starts a Cluster that ends with the test.
func NewCluster(tb testing.TB, options ClusterOptions) *Cluster {
	tb.Helper()
	c, err := StartCluster(tb.Context(), options)
	closeAfter(tb, c, err)
	return c
}

func (c *Cluster) boot(ctx context.Context, options ClusterOptions) error {
	for i := range clusterShards {
		if err := c.addShard(ctx, options, i*ClusterSlots/clusterShards, (i+1)*ClusterSlots/clusterShards-1); err != nil {
			return err
		}
	}
	var seeds []string
	nodes := c.Nodes()
	for i, node := range nodes {
		seeds = append(seeds, node.Addr())
		// Gossip alone would take seconds.
		for _, other := range nodes[:i] {
			if err := node.Client.ClusterMeet(ctx, "127.0.0.1", strconv.Itoa(other.Port)).Err(); err != nil {
				return err
			}
		}
	}
	c.Client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: seeds, Protocol: 2})
	for _, shard := range c.Shards {
		if shard.Replica == nil {
			continue
		}
		id := shard.Primary.nodeID(ctx)
		if err := Until(ctx, func() error { return shard.Replica.Client.ClusterReplicate(ctx, id).Err() }); err != nil {
			return err
		}
		if err := shard.Sync(ctx); err != nil {
			return err
		}
	}
	return c.agree(ctx, nodes)
}

func (c *Cluster) addShard(ctx context.Context, options ClusterOptions, first, last int) (err error) {
	args := []string{
		"--cluster-enabled", "yes", "--cluster-node-timeout", "4000", "--cluster-replica-no-failover", "yes",
		"--cluster-require-full-coverage", "no", "--cluster-allow-replica-migration", "no",
	}
	shard := &Pair{}
	c.Shards = append(c.Shards, shard)
	if shard.Primary, err = startNode(ctx, options.Version, args...); err != nil {
		return err
	}
	if options.Replicas {
		if shard.Replica, err = startNode(ctx, options.Version, args...); err != nil {
			return err
		}
	}
	for slot := first; slot <= last; slot++ {
		c.owners[slot] = shard
	}
	client := shard.Primary.Client
	return errors.Join(client.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", len(c.Shards)).Err(), client.ClusterAddSlotsRange(ctx, first, last).Err())
}

// agree waits until each of the nodes serves, and knows who has each slot.
func (c *Cluster) agree(ctx context.Context, nodes []*Redis) error {
	return Until(ctx, func() error {
		for _, node := range nodes {
			ranges, err := node.Client.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS
			known := 0
			for _, r := range ranges {
				for slot := r.Start; slot <= r.End; slot++ {
					if strings.HasSuffix(r.Nodes[0].Addr, ":"+strconv.Itoa(c.owners[slot].Primary.Port)) {
						known++
					}
				}
			}
			if known < ClusterSlots || !strings.Contains(node.Client.ClusterInfo(ctx).Val(), "cluster_state:ok") {
				return errors.Join(fmt.Errorf("%s is not ready, and knows %d slots", node.Addr(), known), err)
			}
		}
		return nil
	})
}

// Nodes lists the primaries and the replicas.
func (c *Cluster) Nodes() (nodes []*Redis) {
	for _, shard := range c.Shards {
		if nodes = append(nodes, shard.Primary); shard.Replica != nil {
			nodes = append(nodes, shard.Replica)
		}
	}
	return nodes
}

// URL is a redis.url that names every node.
func (c *Cluster) URL() string {
	var addresses []string
	for _, node := range c.Nodes() {
		addresses = append(addresses, node.Addr())
	}
	return "redis://" + addresses[0] + "?addr=" + strings.Join(addresses[1:], "&addr=")
}

// Owner is the shard that has a slot.
func (c *Cluster) Owner(slot int) *Pair { return c.owners[slot] }

// Failover kills a shard's primary, and waits until the others know its replica in its place.
func (c *Cluster) Failover(ctx context.Context, shard *Pair) error {
	err := shard.failover(ctx, func() error {
		if state, err := shard.Primary.replication(ctx); err != nil || state.primary {
			return err
		}
		return shard.Primary.Client.Do(ctx, "CLUSTER", "FAILOVER", "TAKEOVER").Err()
	})
	if err != nil {
		return err
	}
	defer c.Client.ReloadState(ctx)
	return c.agree(ctx, slices.DeleteFunc(c.Nodes(), func(node *Redis) bool { return node == shard.Replica }))
}

// Rejoin starts the server that Failover killed, and waits until it is the replica.
func (c *Cluster) Rejoin(ctx context.Context, shard *Pair) error {
	if err := shard.Replica.Start(ctx); err != nil {
		return err
	}
	if err := shard.Sync(ctx); err != nil {
		return err
	}
	return c.agree(ctx, c.Nodes())
}

// Reshard moves slots and their keys to a shard, one at a time, as redis-cli does.
func (c *Cluster) Reshard(ctx context.Context, to *Pair, slots ...int) error {
	for _, slot := range slots {
		if from := c.owners[slot]; from != to {
			if err := c.moveSlot(ctx, slot, from.Primary, to.Primary); err != nil {
				return fmt.Errorf("move slot %d: %w", slot, err)
			}
			c.owners[slot] = to
		}
	}
	return c.agree(ctx, c.Nodes())
}

func (c *Cluster) moveSlot(ctx context.Context, slot int, from, to *Redis) error {
	const keysPerMove = 10
	setSlot := func(node *Redis, state string, other *Redis) error {
		return Until(ctx, func() error { return node.Client.Do(ctx, "CLUSTER", "SETSLOT", slot, state, other.nodeID(ctx)).Err() })
	}
	if err := errors.Join(setSlot(to, "IMPORTING", from), setSlot(from, "MIGRATING", to)); err != nil {
		return err
	}
	for {
		keys, err := from.Client.ClusterGetKeysInSlot(ctx, slot, keysPerMove).Result()
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			return errors.Join(setSlot(to, "NODE", to), setSlot(from, "NODE", to))
		}
		command := []any{"MIGRATE", "127.0.0.1", to.Port, "", 0, patience.Milliseconds(), "KEYS"}
		for _, key := range keys {
			command = append(command, key)
		}
		if err := from.Client.Do(ctx, command...).Err(); err != nil {
			return err
		}
	}
}

// nodeID is empty for a node that does not answer, which fails the command that it is for.
func (r *Redis) nodeID(ctx context.Context) string { return r.Client.ClusterMyID(ctx).Val() }

// Close kills the servers and removes their data.
func (c *Cluster) Close() (err error) {
	if c.Client != nil {
		err = c.Client.Close()
	}
	for _, shard := range c.Shards {
		err = errors.Join(err, shard.close())
	}
	return err
}
