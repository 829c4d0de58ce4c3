package testserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A RedisVersion names a supported cache server.
type RedisVersion string

// The supported cache servers.
const (
	Redis88 RedisVersion = "8.8"
	Redis62 RedisVersion = "6.2"
	Valkey  RedisVersion = "valkey"
)

var redisReleases = map[RedisVersion]release{
	Redis88: {"redis-server", "Redis server v=8.8.", "redis-server", "8.8", "redis:8.8"},
	Redis62: {"redis-server", "Redis server v=6.2.", "redis-server", "6.2", "redis:6.2"},
	Valkey:  {"valkey-server", "Valkey", "valkey-server", "9.1", "valkey/valkey:9.1"},
}

// RedisOptions describe a server that by default saves nothing to disk.
type RedisOptions struct {
	Version  RedisVersion // Redis88 when empty
	Args     []string     // further arguments, such as "--appendonly", "yes" or "--sentinel"
	Config   string       // the text of redis.conf, which a Sentinel needs
	Password string       // the default user's
}

// Redis is a running server.
type Redis struct {
	server
	RedisOptions
	Client *redis.Client
}

// StartRedis starts an empty server.
func StartRedis(ctx context.Context, options RedisOptions) (*Redis, error) {
	options.Version = cmp.Or(options.Version, Redis88)
	release, ok := redisReleases[options.Version]
	if !ok {
		return nil, fmt.Errorf("unknown Redis version %q: use 8.8, 6.2 or valkey", options.Version)
	}
	base, err := newServer(ctx)
	if err != nil {
		return nil, err
	}
	r := &Redis{server: base, RedisOptions: options}
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr(), Password: r.Password, Protocol: 2, ReadTimeout: patience})
	r.ping = r.answers
	if err := r.boot(ctx, release); err != nil {
		return nil, errors.Join(fmt.Errorf("start Redis %s: %w", r.Version, err), r.Close())
	}
	return r, nil
}

func (r *Redis) boot(ctx context.Context, release release) error {
	args := []string{"--port", strconv.Itoa(r.Port)}
	if !slices.Contains(r.Args, "--sentinel") {
		args = append(args, "--save", "")
	}
	if r.Password != "" {
		args = append(args, "--requirepass", r.Password)
	}
	args = append(args, r.Args...)

	binary, err := release.binary(ctx)
	switch {
	case errors.Is(err, errNotInstalled):
		r.host, err = newDockerHost(ctx, release, r.Port, args)
	case err == nil:
		config := filepath.Join(r.Dir, "redis.conf")
		r.host = &localHost{binary: binary, args: append([]string{config, "--bind", "127.0.0.1", "--dir", r.Dir}, args...)}
		err = os.WriteFile(config, []byte(r.Config), 0o600)
	}
	if err != nil {
		return err
	}
	return r.Start(ctx)
}

// answers dials first, because the client logs each failure and then backs off.
func (r *Redis) answers(ctx context.Context) error {
	options := r.Client.Options()
	conn, err := options.Dialer(ctx, options.Network, options.Addr)
	if err != nil {
		return err
	}
	return errors.Join(conn.Close(), r.Client.Ping(ctx).Err())
}

// Close kills the server and removes its data.
func (r *Redis) Close() error { return errors.Join(r.Client.Close(), r.close()) }

// URL is the redis.url of database 0.
func (r *Redis) URL() string {
	if r.Password != "" {
		return fmt.Sprintf("redis://:%s@%s/0", r.Password, r.Addr())
	}
	return fmt.Sprintf("redis://%s/0", r.Addr())
}
