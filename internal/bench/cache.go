package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/testserver"
)

// route is the way between the program and its servers.
type route int

const (
	direct    route = iota
	delayed         // Redis is 1 ms away
	encrypted       // TLS to both
	clustered       // three Redis primaries
)

// cache is the Redis side of a stage. The benchmark itself always reaches it directly.
type cache struct {
	url, address string // for unstale, and for the baseline
	client       redis.UniversalClient
	nodes        []*redis.Client
	parts        []io.Closer
}

func (c *cache) start(ctx context.Context, way route, certificates testserver.Certificates) error {
	if way == clustered {
		cluster, err := testserver.StartCluster(ctx, testserver.ClusterOptions{})
		if err != nil {
			return err
		}
		c.url, c.client, c.parts = cluster.URL(), cluster.Client, []io.Closer{cluster}
		for _, node := range cluster.Nodes() {
			c.nodes = append(c.nodes, node.Client)
		}
		return nil
	}

	var options testserver.RedisOptions
	tlsPort, err := testserver.FreePort(ctx)
	if err != nil {
		return err
	}
	if way == encrypted {
		options.Args = []string{
			"--tls-port", fmt.Sprint(tlsPort), "--tls-auth-clients", "no",
			"--tls-cert-file", certificates.ServerCert, "--tls-key-file", certificates.ServerKey,
		}
	}
	server, err := testserver.StartRedis(ctx, options)
	if err != nil {
		return err
	}
	*c = cache{server.URL(), server.Addr(), server.Client, []*redis.Client{server.Client}, []io.Closer{server}}
	if way == encrypted {
		c.url = "rediss://" + testserver.Loopback(tlsPort)
	}
	if way != delayed {
		return nil
	}
	link, err := testserver.StartLink(ctx, server.Addr())
	if err != nil {
		return err
	}
	c.url, c.address, c.parts = link.RedisURL(), link.Addr(), append(c.parts, link)
	return link.Delay(time.Millisecond)
}

func (c *cache) close() (err error) {
	for _, part := range c.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
