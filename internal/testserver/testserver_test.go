package testserver

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReplicaFollowsASourceThatCrashed(t *testing.T) {
	EachMySQL(t, func(t *testing.T, version MySQLVersion) {
		ctx := t.Context()
		source := NewMySQL(t, MySQLOptions{Version: version, GTID: true})
		require.NoError(t, source.Exec(ctx, "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY)", "INSERT INTO shop.t VALUES (7)"))
		require.NoError(t, source.Kill())
		require.NoError(t, source.Start(ctx))

		replica := NewReplica(t, source)
		require.NoError(t, replica.CatchUp(ctx, source))
		var id int
		require.NoError(t, replica.DB.QueryRowContext(ctx, "SELECT id FROM shop.t").Scan(&id))
		require.Equal(t, 7, id)
		require.NoError(t, replica.Promote(ctx))
		require.NoError(t, source.PurgeBinlog(ctx))
	})
}

func TestRedisRestartsOnItsData(t *testing.T) {
	for version := range redisReleases {
		t.Run(string(version), func(t *testing.T) {
			ctx := t.Context()
			server := NewRedis(t, RedisOptions{Version: version, Password: "secret", Args: []string{"--appendonly", "yes"}})
			require.NoError(t, server.Client.Set(ctx, "key", "value", 0).Err())
			require.NoError(t, server.Restart(ctx))
			require.Equal(t, "value", server.Client.Get(ctx, "key").Val())
		})
	}
}
