//go:build chaos && linux

package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"unstale/internal/pace"
)

var (
	faultCount = flag.Int("faults", 200, "how many faults to inject")
	worldCount = flag.Int("worlds", 3, "how many sets of servers share the faults, side by side")
	seed       = flag.Uint64("seed", 1, "seeds the order and the details of the faults")
)

func TestMain(m *testing.M) {
	redis.SetLogger(&logging.VoidLogger{}) // servers are killed on purpose
	m.Run()
}

func TestChaos(t *testing.T) {
	// Each shuffled deck has every kind once, so that a short run misses none.
	random := rand.New(rand.NewPCG(*seed, 0))
	var deck []fault
	for len(deck) < *faultCount {
		for _, i := range random.Perm(len(faults)) {
			deck = append(deck, faults[i])
		}
	}
	for share := range slices.Chunk(deck[:*faultCount], (*faultCount+*worldCount-1) / *worldCount) {
		random := rand.New(rand.NewPCG(random.Uint64(), 0))
		t.Run("world", func(t *testing.T) {
			t.Parallel()
			v := newWorld(t, handicap{}).endure(share, random, settling)
			require.Empty(t, v.stale, "stale entries")
			require.Empty(t, v.lost, "foreign keys that are gone")
		})
	}
}

func TestChaosFailsWithoutTheRepeat(t *testing.T) {
	t.Parallel()
	requireStale(newWorld(t, handicap{settings: "repeat_after = []"}), noFault)
}

func TestChaosFailsWithoutTheReplay(t *testing.T) {
	t.Parallel()
	requireStale(newWorld(t, handicap{noCheckpointInRedis: true}), snapshotRestart)
}

func requireStale(w *world, f fault) {
	v := w.endure([]fault{f}, rand.New(rand.NewPCG(*seed, 0)), settling/3)
	require.NotEmpty(w, v.stale)
}

// endure gives each fault a round. It returns the first bad verdict, or else one on all rounds.
func (w *world) endure(deck []fault, random *rand.Rand, patience time.Duration) verdict {
	for _, c := range w.caches {
		w.fill(c, foreignKeys(), "foreign")
	}
	var commits, refills int64
	injected, sweeps := map[string]int{}, map[string]int{}
	for number, f := range deck {
		before := w.sweeps()
		r := w.startRound(number, random.Uint64())
		r.letWrite(5)
		f.inject(r, random)
		r.letWrite(5)
		r.stop()
		if v := r.settle(patience); len(v.stale)+len(v.lost) > 0 {
			w.Logf("fault %d (%s) left %d stale entries and lost %d foreign keys", number, f.name, len(v.stale), len(v.lost))
			return v
		}
		commits, refills = commits+r.written.Load(), refills+r.refills.Load()
		injected[f.name]++
		sweeps[f.name] += w.sweeps() - before
	}
	v := w.judge(0, len(deck)*rowsPerRound)
	report := fmt.Sprintf("%d faults, %d commits, %d refills, %d cached values compared, %d sweeps", len(deck), commits, refills, v.compared, w.sweeps())
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		report += fmt.Sprintf("\n%4d x %s: %d sweeps", injected[name], name, sweeps[name])
	}
	w.Log(report)
	// No fault loses history, so a sweep could only be hiding a miss.
	require.Zero(w, w.sweeps(), "sweeps")
	return v
}

// settle gives the round's verdict. The program may look done just before it notices that Redis went back.
func (r *round) settle(patience time.Duration) verdict {
	r.awaitDone()
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	for {
		if v := r.judge(r.first, r.first+rowsPerRound); len(v.stale) == 0 || !pace.Sleep(ctx, 200*time.Millisecond) {
			return v
		}
	}
}
