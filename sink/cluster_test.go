package sink

import (
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func FuzzSlotOf(f *testing.F) {
	server := testserver.NewRedis(f, testserver.RedisOptions{Args: []string{"--cluster-enabled", "yes"}})
	for _, key := range []string{"", "product:1", "{a}b", "b{a}", "{}a", "{}{a}", "{{a}}", "{a}{b}", "}a{", "a{b", "}{a}", "\xff{\x00}", "é"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		want, err := server.Client.ClusterKeySlot(t.Context(), key).Result()
		require.NoError(t, err)
		require.EqualValues(t, want, slotOf([]byte(key)))
	})
}

func TestEachSlotHasATag(t *testing.T) {
	for slot, tag := range slotTags() {
		require.EqualValues(t, slot, slotOf([]byte("unstale:name:checkpoint:default{"+strconv.Itoa(int(tag))+"}")))
	}
}

func TestShardOf(t *testing.T) {
	var target Target
	require.Empty(t, target.shardOf([]byte("a")), "not a cluster")

	shards := shardMap{{Start: 0, End: 99}, {Start: 100, End: 100}, {Start: 101, End: 16000}}
	for i := range shards {
		shards[i].Nodes = []redis.ClusterNode{{Addr: strconv.Itoa(i)}}
	}
	target.shards.Store(&shards)
	for slot, want := range map[int]string{0: "0", 99: "0", 100: "1", 101: "2", 16383: "2"} {
		require.Equal(t, want, target.shardOf([]byte(strconv.Itoa(int(slotTags()[slot])))), slot)
	}
}

func TestSeenFrom(t *testing.T) {
	for _, c := range [][3]string{
		{"redis:7000", ":7001", "redis:7001"},
		{"10.0.0.1:7000", "127.0.0.1:7001", "10.0.0.1:7001"},
		{"10.0.0.1:7000", "10.0.0.2:7000", "10.0.0.2:7000"},
		{"10.0.0.1:7000", "10.0.0.2:0", "10.0.0.2:7000"},
		{"localhost:7000", "127.0.0.2:7000", "127.0.0.2:7000"},
		{"[::1]:7000", "b.example:7000", "b.example:7000"},
	} {
		require.Equal(t, c[2], seenFrom(c[0], c[1]))
	}
}
