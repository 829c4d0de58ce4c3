package sink

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// nodes is the servers of a cluster, with a client for each. The cluster's own
// client forgets a primary that has failed, and waits long on a silent one.
type nodes struct {
	options redis.UniversalOptions // with the seeds

	mu      sync.Mutex
	clients map[string]*redis.Client
	closed  bool
}

func (n *nodes) client(address string) *redis.Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	client := n.clients[address]
	if client == nil {
		options := n.options.Simple()
		options.Addr = address
		if client = redis.NewClient(options); n.closed {
			_ = client.Close() // so that its commands fail
		}
		n.clients[address] = client
	}
	return client
}

// addresses lists the seeds, and the servers that a map names.
func (n *nodes) addresses(shards shardMap) []string {
	all := slices.Clone(n.options.Addrs)
	for _, shard := range shards {
		for _, node := range shard.Nodes {
			all = append(all, node.Addr)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// readShards asks the servers in a random order, so that no outdated one is
// believed for long. It gives each a moment before it asks the next one too.
func (n *nodes) readShards(ctx context.Context, last shardMap) (_ shardMap, err error) {
	const moment = 200 * time.Millisecond
	type answer struct {
		shards shardMap
		err    error
	}
	addresses := n.addresses(last)
	answers, order := make(chan answer, len(addresses)), rand.Perm(len(addresses))
	for failed := 0; failed < len(addresses); {
		if len(order) > 0 {
			address := addresses[order[0]]
			order = order[1:]
			go func() {
				shards, err := n.ask(ctx, address)
				answers <- answer{shards, err}
			}()
		}
		select {
		case <-time.After(moment):
		case a := <-answers:
			if a.err == nil {
				n.keepOnly(n.addresses(a.shards))
				return a.shards, nil
			}
			failed, err = failed+1, cmp.Or(err, a.err)
		}
	}
	return nil, err
}

func (n *nodes) ask(ctx context.Context, address string) (shardMap, error) {
	slots, err := n.client(address).ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS
	shards := shardMap(slices.DeleteFunc(slots, func(s redis.ClusterSlot) bool { return len(s.Nodes) == 0 }))
	if err != nil || len(shards) == 0 {
		return nil, cmp.Or(err, errors.New("the cluster serves no slots"))
	}
	for _, shard := range shards {
		for i, node := range shard.Nodes {
			shard.Nodes[i].Addr = seenFrom(address, node.Addr)
		}
	}
	slices.SortFunc(shards, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	return shards, nil
}

// seenFrom resolves an address that a server announces. No host, loopback, or port 0 means its own.
func seenFrom(server, announced string) string {
	serverHost, serverPort, _ := net.SplitHostPort(server)
	host, port, _ := net.SplitHostPort(announced)
	if host == "" || net.ParseIP(host).IsLoopback() && !net.ParseIP(serverHost).IsLoopback() && serverHost != "localhost" {
		host = serverHost
	}
	if port == "0" {
		port = serverPort
	}
	return net.JoinHostPort(host, port)
}

func (n *nodes) keepOnly(sorted []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for address, client := range n.clients {
		if _, wanted := slices.BinarySearch(sorted, address); !wanted {
			_ = client.Close() // whatever it was doing is retried elsewhere
			delete(n.clients, address)
		}
	}
}

func (n *nodes) close() {
	n.mu.Lock()
	n.closed = true
	n.mu.Unlock()
	n.keepOnly(nil)
}
