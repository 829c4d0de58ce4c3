package sink

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/internal/testserver"
)

// requireSameAsScan compares a glob's protection with what SCAN matches among keys, which the server must hold.
func requireSameAsScan(t *testing.T, server *testserver.Redis, glob string, keys []string) {
	t.Helper()
	matched, cursor, err := server.Client.Scan(t.Context(), 0, glob, 1_000_000).Result()
	require.NoError(t, err)
	require.Zero(t, cursor)
	p, err := newProtection("", []string{glob}, nil)
	require.NoError(t, err)
	for _, key := range keys {
		require.Equal(t, slices.Contains(matched, key), p[len(ownKeys):].covers(key), "glob %q, key %q", glob, key)
	}
}

func TestGlobsMatchAsInRedis(t *testing.T) {
	const alphabet = `abz-^[]\*?`
	server := testserver.NewRedis(t, testserver.RedisOptions{})
	keys := []string{"\n", "é", "_"}
	for _, a := range alphabet {
		keys = append(keys, string(a))
		for _, b := range alphabet {
			keys = append(keys, string(a)+string(b))
		}
	}
	for _, key := range keys {
		require.NoError(t, server.Client.Set(t.Context(), key, 1, 0).Err())
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		glob := []byte("[")[:random.IntN(2)] // classes are the hard part
		for range 1 + random.IntN(6) {
			glob = append(glob, alphabet[random.IntN(len(alphabet))])
		}
		requireSameAsScan(t, server, string(glob), keys)
	}
}

func FuzzGlob(f *testing.F) {
	server := testserver.NewRedis(f, testserver.RedisOptions{})
	for _, seed := range [][2]string{
		{"session:*", "session:a\nb"}, {"[z-a]", "m"}, {"[abc", "b"}, {"[]", "]"}, {"[^]", "x"}, {"[a-]", "_"},
		{`a\`, `a\`}, {"??", "é"}, {"\xff*", "\xff\x00"}, {"[[:alpha:]]", "a]"}, {"a.b", "axb"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, glob, key string) {
		// Redis reads a range of bytes above ASCII as its C compiler does, and gives up on deep nests of stars.
		signed := strings.Contains(glob, "-") && strings.ContainsFunc(glob, func(r rune) bool { return r >= utf8.RuneSelf })
		if glob == "" || key == "" || signed || len(glob) > 100 {
			return
		}
		require.NoError(t, server.Client.FlushAll(t.Context()).Err())
		require.NoError(t, server.Client.Set(t.Context(), key, 1, 0).Err())
		requireSameAsScan(t, server, glob, []string{key})
		requireSameAsScan(t, server, change.EscapeGlob(glob), []string{key})
	})
}

func TestProtection(t *testing.T) {
	p, err := newProtection("app[1]:", []string{"session:*"}, []string{"stream*"})
	require.NoError(t, err)
	for key, want := range map[string]bool{
		"session:1": true, "app[1]:session:1": true, "app1:session:1": false, "my:session:1": false,
		"stream*": true, "streams": false,
		"unstale:shop:lease": true, "unstale:shop:checkpoint:default{3}": true, "unstale:shop": false,
	} {
		require.Equal(t, want, p.covers(key), key)
	}
}
