package testserver

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestLinkFailsAsToldAndMends(t *testing.T) {
	ctx := t.Context()
	first, second := NewRedis(t, RedisOptions{}), NewRedis(t, RedisOptions{})
	require.NoError(t, first.Client.Set(ctx, "name", "first", 0).Err())
	require.NoError(t, second.Client.Set(ctx, "name", "second", 0).Err())
	link := NewLink(t, first.Addr())
	client := redis.NewClient(&redis.Options{Addr: link.Addr(), ReadTimeout: time.Second, MaxRetries: -1, DialerRetries: 1})
	defer client.Close()
	ping := func() error { return client.Ping(ctx).Err() }

	for name, inject := range map[string]func() error{
		"cut":       func() error { link.Cut(); return nil },
		"cut after": func() error { return link.CutAfter(2) },
		"silence":   link.Silence,
		"delay":     func() error { return link.Delay(2 * time.Second) },
	} {
		require.NoError(t, inject(), name)
		require.Error(t, ping(), name)
		require.NoError(t, link.Mend(ctx), name)
		require.NoError(t, Until(ctx, ping), name)
	}

	link.Repoint(second.Addr())
	require.Equal(t, "first", client.Get(ctx, "name").Val())
	link.Cut()
	require.NoError(t, link.Mend(ctx))
	require.NoError(t, Until(ctx, ping))
	require.Equal(t, "second", client.Get(ctx, "name").Val())
}
