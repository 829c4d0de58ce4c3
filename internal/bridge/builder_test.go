package bridge

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"unstale/internal/change"
	_ "unstale/internal/testserver/seeded"
)

func keySet(keys change.Keys) map[string]bool {
	set := map[string]bool{}
	for key := range keys.All() {
		set[fmt.Sprintf("%d %q %q", key.Route, key.Name, key.Field)] = true
	}
	return set
}

// A key may be merged within a batch, and never with one of an earlier batch.
func TestBuilderLosesNoKey(t *testing.T) {
	text := rapid.SliceOfN(rapid.ByteRange(0, 2), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		b := Builder{base: rapid.SampledFrom([]uint32{0, 1<<31 - 40}).Draw(t, "base")}
		for range 4 {
			var all change.Keys
			for range rapid.IntRange(0, 30).Draw(t, "keys") {
				key := change.Key{Route: rapid.IntRange(0, 1).Draw(t, "route"), Name: text.Draw(t, "name"), Field: text.Draw(t, "field")}
				all = all.Append(key)
				b.Key(key)
			}
			require.Equal(t, keySet(all), keySet(b.Take().Keys))
		}
	})
}

func TestBuilderMergesWithoutAllocating(t *testing.T) {
	var b Builder
	key := change.Key{Name: []byte("product:1")}
	require.Zero(t, testing.AllocsPerRun(1000, func() { b.Key(key) }))
	require.Equal(t, change.Keys{}.Append(key), b.Take().Keys)
}

func TestSpillKeepsWhatMemoryCannot(t *testing.T) {
	s := &spill{dir: t.TempDir(), report: func(err error) { t.Error(err) }}
	defer s.close()
	batch := func(i int) change.Batch {
		return change.Batch{
			Keys:    change.Keys{}.Append(change.Key{Route: i, Name: make([]byte, 1<<20)}),
			Sweeps:  []change.Sweep{{Key: change.Pattern{Glob: fmt.Sprint(i)}}},
			Lookups: []change.Lookup{{Args: []change.Arg{{Text: []byte{0xff}}}}},
		}
	}
	stashes := make([]stash, 2*stashMemory>>20)
	for i := range stashes {
		stashes[i].add(batch(i))
		s.keep(&stashes[i])
	}
	require.LessOrEqual(t, s.memory, stashMemory)
	files, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	require.Empty(t, files, "a crash would leave these behind")

	for i := range stashes {
		loaded, ok := s.load(&stashes[i])
		require.True(t, ok)
		require.Equal(t, []change.Batch{batch(i)}, loaded)
		s.drop(&stashes[i])
	}
	require.Zero(t, s.memory)
	require.Zero(t, s.disk)
	require.Empty(t, s.segments)
}

func TestSpillAdmitsWhatItCouldNotKeep(t *testing.T) {
	var reported error
	s := &spill{dir: filepath.Join(t.TempDir(), "missing"), report: func(err error) { reported = err }}
	var work stash
	work.add(change.Batch{Keys: make(change.Keys, stashMemory)})
	s.keep(&work)
	_, ok := s.load(&work)
	require.False(t, ok)
	require.ErrorContains(t, reported, "become a sweep")
}
