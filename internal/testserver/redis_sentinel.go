package testserver

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
)

const sentinelService = "cache"

// Sentinel is a pair of servers, and one Sentinel that fails over only when told to.
type Sentinel struct {
	Pair
	Monitor *Redis
	Client  *redis.Client // follows the primary
}

// StartSentinel starts the three servers, and waits until the replica is in step.
func StartSentinel(ctx context.Context, version RedisVersion) (*Sentinel, error) {
	s := &Sentinel{}
	if err := s.boot(ctx, version); err != nil {
		return nil, errors.Join(fmt.Errorf("start Sentinel: %w", err), s.Close())
	}
	return s, nil
}

// NewSentinel starts servers that end with the test.
func NewSentinel(tb testing.TB, version RedisVersion) *Sentinel {
	tb.Helper()
	s, err := StartSentinel(tb.Context(), version)
	closeAfter(tb, s, err)
	return s
}

func (s *Sentinel) boot(ctx context.Context, version RedisVersion) (err error) {
	if s.Primary, err = startNode(ctx, version); err != nil {
		return err
	}
	if s.Replica, err = startNode(ctx, version); err != nil {
		return err
	}
	if err := s.follow(ctx); err != nil {
		return err
	}
	// One Sentinel never reaches a quorum of two.
	config := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]d 2\nsentinel failover-timeout %[1]s 5000\n", sentinelService, s.Primary.Port)
	if s.Monitor, err = StartRedis(ctx, RedisOptions{Version: version, Args: []string{"--sentinel"}, Config: config}); err != nil {
		return err
	}
	s.Client = redis.NewFailoverClient(&redis.FailoverOptions{MasterName: sentinelService, SentinelAddrs: []string{s.Monitor.Addr()}, Protocol: 2})
	return nil
}

func (s *Sentinel) follow(ctx context.Context) error {
	if err := s.Replica.Client.Do(ctx, "REPLICAOF", "127.0.0.1", s.Primary.Port).Err(); err != nil {
		return err
	}
	return s.Sync(ctx)
}

// URL is the redis.url of database 0.
func (s *Sentinel) URL() string {
	return fmt.Sprintf("redis://%s/0?master_name=%s", s.Monitor.Addr(), sentinelService)
}

// Failover kills the primary, and waits until Sentinel names the replica instead.
func (s *Sentinel) Failover(ctx context.Context) error {
	return s.failover(ctx, func() error {
		address, err := s.Monitor.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", sentinelService).StringSlice()
		if err != nil || address[1] == strconv.Itoa(s.Primary.Port) {
			return err
		}
		return errors.Join(errors.New("the old primary is still named"), s.Monitor.Client.Do(ctx, "SENTINEL", "FAILOVER", sentinelService).Err())
	})
}

// Rejoin starts the server that Failover killed, as the replica.
func (s *Sentinel) Rejoin(ctx context.Context) error {
	if err := s.Replica.Start(ctx); err != nil {
		return err
	}
	return s.follow(ctx)
}

// Close kills the servers and removes their data.
func (s *Sentinel) Close() error {
	if s.Monitor == nil {
		return s.close()
	}
	return errors.Join(s.Client.Close(), s.Monitor.Close(), s.close())
}
