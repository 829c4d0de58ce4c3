package testserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Pair is a Redis primary and its replica. A failover swaps them.
type Pair struct {
	Primary *Redis
	Replica *Redis // nil in a Cluster without replicas
}

// startNode starts a server that can be either half of a pair.
func startNode(ctx context.Context, version RedisVersion, args ...string) (*Redis, error) {
	return StartRedis(ctx, RedisOptions{Version: version, Args: slices.Concat([]string{"--repl-diskless-sync-delay", "0"}, args)})
}

// Sync waits until the replica has all that the primary has now.
func (p *Pair) Sync(ctx context.Context) error {
	want, err := p.Primary.replication(ctx)
	if err != nil {
		return err
	}
	return Until(ctx, func() error {
		have, err := p.Replica.replication(ctx)
		if err == nil && (!have.linked || have.offset < want.offset) {
			return fmt.Errorf("the replica is at %+v, and the primary at %+v", have, want)
		}
		return err
	})
}

// Lag stops the replica from getting anything more, until a failover promotes it.
func (p *Pair) Lag(ctx context.Context) error {
	if err := p.Sync(ctx); err != nil {
		return err
	}
	client := p.Replica.Client
	return errors.Join(client.ConfigSet(ctx, "masterauth", "wrong").Err(), client.ClientKillByFilter(ctx, "TYPE", "master").Err())
}

// failover kills the primary, and calls promote until the replica has taken its place.
func (p *Pair) failover(ctx context.Context, promote func() error) error {
	if err := p.Primary.Kill(); err != nil {
		return err
	}
	p.Primary, p.Replica = p.Replica, p.Primary
	if err := Until(ctx, promote); err != nil {
		return err
	}
	// Sentinel has saved the wrong password of Lag in the file.
	client := p.Primary.Client
	return errors.Join(client.ConfigSet(ctx, "masterauth", "").Err(), client.ConfigRewrite(ctx).Err())
}

func (p *Pair) close() (err error) {
	for _, node := range []*Redis{p.Primary, p.Replica} {
		if node != nil {
			err = errors.Join(err, node.Close())
		}
	}
	return err
}

type replication struct {
	primary, linked bool
	offset          int64
}

func (r *Redis) replication(ctx context.Context) (state replication, err error) {
	info := r.Client.InfoMap(ctx, "replication")
	if err := info.Err(); err != nil {
		return state, err
	}
	item := func(name string) string { return info.Item("Replication", name) }
	state = replication{primary: item("role") == "master", linked: item("master_link_status") == "up"}
	_, err = fmt.Sscan(item("master_repl_offset"), &state.offset)
	return state, err
}
