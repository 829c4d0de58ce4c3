//go:build chaos && linux

package chaos

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"unstale/internal/testserver"
)

// A fault breaks something while a round runs, and mends it.
type fault struct {
	name   string
	inject func(r *round, random *rand.Rand)
}

var (
	snapshotRestart = fault{"Redis restarts from a snapshot", restartFromSnapshot}
	noFault         = fault{"none", func(r *round, _ *rand.Rand) { r.letWrite(100) }}

	faults = []fault{
		{"SIGKILL and restart", killAndRestart},
		{"SIGKILL and a new state_dir", killForGood},
		{"SIGSTOP", freeze},
		{"full disk", fullDisk},
		{"MySQL restarts", restartMySQL},
		{"MySQL replica is promoted", promoteMySQL},
		{"link is cut in mid-event", cutLink},
		{"link goes silent", silenceLink},
		snapshotRestart,
		{"Sentinel fails over to a lagging replica", failOverSentinel},
		{"Cluster fails over to a lagging replica", failOverCluster},
		{"Cluster is resharded", reshard},
	}
)

// savePeriod is a little more than the time between two of the program's checkpoints.
const savePeriod = 600 * time.Millisecond

// hold lets a fault last for a random time.
func hold(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}

// letCheckpointPass lasts until what is deleted now has had its repeat and is behind the checkpoint.
func letCheckpointPass(r *round) {
	r.letWrite(5)
	r.awaitDone()
	time.Sleep(savePeriod)
}

func killAndRestart(r *round, random *rand.Rand) {
	active := r.active()
	active.Kill()
	hold(random, 300*time.Millisecond)
	r.must(active.Launch(r.ctx))
}

func killForGood(r *round, random *rand.Rand) {
	active := r.active()
	active.Kill()
	entries, err := os.ReadDir(active.StateDir())
	r.must(err)
	for _, entry := range entries {
		r.must(os.Remove(filepath.Join(active.StateDir(), entry.Name())))
	}
	hold(random, time.Second)
	r.must(active.Launch(r.ctx))
}

// freeze sometimes outlasts the lease, so that two copies work for a moment.
func freeze(r *round, random *rand.Rand) {
	active := r.active()
	r.must(active.Signal(syscall.SIGSTOP))
	hold(random, 3*time.Second)
	r.must(active.Signal(syscall.SIGCONT))
}

func fullDisk(r *round, random *rand.Rand) {
	active := r.active()
	before, err := active.status(r.ctx)
	r.must(err)
	free, err := active.fillDisk()
	r.must(err)
	r.until(func() error {
		if now, err := active.status(r.ctx); err != nil || now.ErrorsByPart["checkpoint"] > before.ErrorsByPart["checkpoint"] {
			return err
		}
		return errors.New("no save has failed")
	})
	r.must(free())
	if random.IntN(2) == 0 {
		killAndRestart(r, random) // onto a file that is behind
	}
}

func restartMySQL(r *round, _ *rand.Rand) {
	r.must(r.source.Kill())
	r.must(r.source.Start(r.ctx))
}

// promoteMySQL loses no transaction, and leaves the old source up with its connections open.
func promoteMySQL(r *round, _ *rand.Rand) {
	r.must(r.spare.Follow(r.ctx, r.source)) // at once, if it is waiting to reconnect
	r.writing.Lock()
	defer r.writing.Unlock()
	r.must(r.spare.CatchUp(r.ctx, r.source))
	r.must(r.spare.Promote(r.ctx))
	r.source, r.spare = r.spare, r.source
	r.db.Store(r.source.DB)
	r.mysqlLink.Repoint(r.source.Addr())
	r.must(r.spare.Follow(r.ctx, r.source))
}

func (r *round) anyLink(random *rand.Rand) *testserver.Link {
	return []*testserver.Link{r.mysqlLink, r.redisLink}[random.IntN(2)]
}

func cutLink(r *round, random *rand.Rand) {
	link := r.anyLink(random)
	r.must(link.CutAfter(1 + random.IntN(200)))
	r.letWrite(30)
	r.must(link.Mend(r.ctx))
}

// silenceLink sometimes lasts until the program gives the link up.
func silenceLink(r *round, random *rand.Rand) {
	link := r.anyLink(random)
	r.must(link.Silence())
	hold(random, 5*time.Second)
	r.must(link.Mend(r.ctx))
}

func restartFromSnapshot(r *round, _ *rand.Rand) {
	r.must(r.single.Client.Save(r.ctx).Err())
	letCheckpointPass(r)
	r.must(r.single.Kill())
	r.must(r.single.Start(r.ctx))
}

func failOverSentinel(r *round, _ *rand.Rand) {
	r.must(r.sentinel.Lag(r.ctx))
	letCheckpointPass(r)
	r.must(r.sentinel.Failover(r.ctx))
	r.must(r.sentinel.Rejoin(r.ctx))
}

func (r *round) anyShard(random *rand.Rand) *testserver.Pair {
	return r.cluster.Shards[random.IntN(len(r.cluster.Shards))]
}

func failOverCluster(r *round, random *rand.Rand) {
	shard := r.anyShard(random)
	r.must(shard.Lag(r.ctx))
	letCheckpointPass(r)
	r.must(r.cluster.Failover(r.ctx, shard))
	r.must(r.cluster.Rejoin(r.ctx, shard))
}

// reshard moves the slots of the rows that are about to be written, and one that holds a checkpoint.
func reshard(r *round, random *rand.Rand) {
	keys := r.keys()[int(r.next.Load())-r.first:][:60]
	keys = append(keys, r.anyShard(random).Primary.Client.Keys(r.ctx, "unstale:*").Val()...)
	var slots []int
	for _, key := range keys {
		slot, err := r.cluster.Shards[0].Primary.Client.ClusterKeySlot(r.ctx, key).Result()
		r.must(err)
		slots = append(slots, int(slot))
	}
	r.must(r.cluster.Reshard(r.ctx, r.anyShard(random), slots...))
}
