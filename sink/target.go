package sink

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	dialTimeout  = time.Second
	replyTimeout = 3 * time.Second
	bufferSize   = 64 << 10
)

// TargetOptions say how to reach one Redis, and which of its keys are off limits.
type TargetOptions struct {
	Name string
	// URL is in one of go-redis's forms. A cluster is recognised by asking it.
	URL      string
	Password string
	TLS      *tls.Config
	Prefix   string
	Protect  []string
}

// Target is one Redis: alone, behind Sentinel, or a cluster.
type Target struct {
	name, address string
	options       redis.UniversalOptions
	protected     protection
	nodes         nodes

	client          atomic.Pointer[redis.UniversalClient]
	shards          atomic.Pointer[shardMap] // nil but for a cluster
	migrating, full condition
}

// OpenTarget prepares a Target. It does not connect. reserved are further keys never to delete.
func OpenTarget(o TargetOptions, reserved ...string) (*Target, error) {
	options, network, err := parseURL(o.URL)
	if err != nil {
		return nil, fmt.Errorf("the url of Redis %q is not valid", o.Name) // the cause may quote a password
	}
	options.Password = cmp.Or(o.Password, options.Password)
	// These keep the handshake acceptable to proxies.
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	options.ContextTimeoutEnabled, options.DialerRetries = true, 1
	options.DialTimeout = cmp.Or(options.DialTimeout, dialTimeout)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, replyTimeout)
	options.WriteBufferSize, options.PoolSize, options.MaxRetries = bufferSize, 10, 1
	t := &Target{name: o.Name, address: options.Addrs[0]}
	// The client's own dialer would check every node against the first one's name.
	options.Dialer = func(ctx context.Context, _, address string) (net.Conn, error) {
		dialer, address := &net.Dialer{Timeout: options.DialTimeout}, t.withHost(address)
		if o.TLS == nil {
			return dialer.DialContext(ctx, network, address)
		}
		conn, err := (&tls.Dialer{NetDialer: dialer, Config: o.TLS}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return alertingConn{conn}, nil
	}
	t.options, t.nodes.options, t.nodes.clients = options, options, map[string]*redis.Client{}
	if t.protected, err = newProtection(o.Prefix, o.Protect, reserved); err != nil {
		return nil, fmt.Errorf("protect of Redis %q: %w", o.Name, err)
	}
	return t, nil
}

func parseURL(text string) (o redis.UniversalOptions, network string, err error) {
	u, err := url.Parse(text)
	if err != nil {
		return o, "", err
	}
	query := u.Query()
	if query.Has("master_name") {
		f, err := redis.ParseFailoverURL(text)
		if err != nil {
			return o, "", err
		}
		return redis.UniversalOptions{
			Addrs: f.SentinelAddrs, MasterName: f.MasterName, DB: f.DB, Username: f.Username, Password: f.Password,
			SentinelUsername: f.SentinelUsername, SentinelPassword: f.SentinelPassword,
			DialTimeout: f.DialTimeout, ReadTimeout: f.ReadTimeout,
		}, "tcp", nil
	}
	seeds := query["addr"]
	query.Del("addr")
	u.RawQuery = query.Encode()
	s, err := redis.ParseURL(u.String())
	if err != nil {
		return o, "", err
	}
	return redis.UniversalOptions{
		Addrs: append([]string{s.Addr}, seeds...), DB: s.DB, Username: s.Username, Password: s.Password,
		DialTimeout: s.DialTimeout, ReadTimeout: s.ReadTimeout,
	}, s.Network, nil
}

// Name is the target's name in the configuration.
func (t *Target) Name() string { return t.name }

// Protects reports whether a key must never be deleted, changed or expired.
func (t *Target) Protects(key string) bool { return t.protected.covers(key) }

func (t *Target) connected() redis.UniversalClient {
	if client := t.client.Load(); client != nil {
		return *client
	}
	return nil
}

// Client returns the target's client. The first call that reaches the server finds out whether it is a cluster.
func (t *Target) Client(ctx context.Context) (redis.UniversalClient, error) {
	if client := t.connected(); client != nil {
		return client, nil
	}
	client, err := t.newClient(ctx)
	if err != nil {
		return nil, t.explain(err)
	}
	// Callers race, since a lock would make each wait out the others' time limits.
	if !t.client.CompareAndSwap(nil, &client) {
		_ = client.Close() // it has sent nothing that matters
	}
	return t.connected(), nil
}

func (t *Target) newClient(ctx context.Context) (redis.UniversalClient, error) {
	if t.options.MasterName != "" {
		return redis.NewFailoverClient(t.options.Failover()), nil
	}
	if len(t.options.Addrs) == 1 {
		single := redis.NewClient(t.options.Simple())
		clustered, err := isCluster(ctx, single)
		if !clustered && err == nil {
			return single, nil
		}
		if _ = single.Close(); err != nil { // it has sent nothing that matters
			return nil, err
		}
	}
	options := t.options.Cluster()
	options.ClusterSlots = t.readShards
	return redis.NewClusterClient(options), nil
}

// isCluster takes a refusal of INFO for a no, unless CLUSTER works: a proxy offers neither.
func isCluster(ctx context.Context, client redis.UniversalClient) (bool, error) {
	if err := client.Ping(ctx).Err(); err != nil && !redis.IsPermissionError(err) {
		return false, err
	}
	info, err := client.Info(ctx, "cluster").Result()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return client.ClusterSlots(ctx).Err() == nil, nil
	}
	return strings.Contains(info, "cluster_enabled:1"), err
}

// Ping connects and logs in.
func (t *Target) Ping(ctx context.Context) error {
	client, err := t.Client(ctx)
	if err != nil {
		return err
	}
	return t.note(ctx, client.Ping(ctx).Err())
}

// roundTrip bounds a pipeline, which the client would otherwise send to a silent server several times.
func (t *Target) roundTrip(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, t.options.DialTimeout+max(t.options.ReadTimeout, replyTimeout))
}

// Close closes the target's connections, which ends any command under way.
func (t *Target) Close() error {
	t.nodes.close()
	if client := t.connected(); client != nil {
		return client.Close()
	}
	return nil
}
