package canal

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"unstale/internal/change"
	_ "unstale/internal/testserver/seeded"
)

// Every copy keeps its own transactions, whatever is added to later ones.
func TestGTIDsAgreeWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ours, err := parseGTIDs("", false)
		require.NoError(t, err)
		theirs := mysql.NewMysqlGTIDSet()
		copies := map[string]gtids{}
		for i := range rapid.IntRange(1, 2*maxRuns).Draw(t, "count") {
			from := origin{uuid: [16]byte{byte(rapid.IntRange(0, 2).Draw(t, "server"))}, tag: mysql.NewTag(rapid.SampledFrom([]string{"", "a"}).Draw(t, "tag"))}
			number := rapid.Uint64Range(1, 40).Draw(t, "number")
			ours.add(from, number)
			if theirs.AddGTIDWithTag(from.uuid, from.tag, int64(number)); i%50 == 0 {
				copies[theirs.String()] = ours
			}
		}
		copies[theirs.String()] = ours
		for want, copied := range copies {
			require.Equal(t, want, copied.set().String())
			require.True(t, ours.contains(copied))
			union := copied.union(ours)
			require.Equal(t, theirs.String(), union.set().String())
		}
	})
}

func TestCovers(t *testing.T) {
	at := func(server, file string, offset uint64, gtid ...string) Position {
		b := change.Bookmark{Server: server, File: file, Offset: offset}
		if len(gtid) > 0 {
			b.GTID, b.MariaDB = &gtid[0], true
		}
		p, err := PositionOf(b)
		require.NoError(t, err)
		require.Equal(t, b, p.Bookmark())
		return p
	}
	require.True(t, at("a", "b.1000000", 4).Covers(at("a", "b.999999", 900)))
	require.False(t, at("a", "b.000002", 4).Covers(at("a", "b.000002", 5)))
	require.False(t, at("a", "b.000009", 4).Covers(at("b", "b.000002", 4)), "offsets mean nothing on another server")
	require.True(t, at("a", "b.000001", 4, "0-2-9,1-1-5").Covers(at("b", "b.000002", 4, "0-1-8")))
	require.False(t, at("a", "b.000009", 4, "0-2-9").Covers(at("a", "b.000002", 4, "0-1-8,1-1-1")))
}
