//go:build chaos && linux

package chaos

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

const rules = `
[[rule]]
table = "shop.items"
keys = ["item:<id>"]
target = ["default", "sentinel", "cluster"]
`

// A world is two MySQL servers behind one address, three kinds of Redis, and two copies of the program.
type world struct {
	*testing.T
	ctx context.Context

	source, spare *testserver.MySQL
	db            atomic.Pointer[sql.DB] // the source's, for the application
	single        *testserver.Redis
	sentinel      *testserver.Sentinel
	cluster       *testserver.Cluster
	caches        []*cache

	// The program reaches MySQL and the single Redis through these.
	mysqlLink, redisLink *testserver.Link
	copies               [2]*daemon
}

// handicap takes a safeguard away, by means that any user has.
type handicap struct {
	settings string
	// noCheckpointInRedis denies the program its checkpoint's key in the single Redis.
	noCheckpointInRedis bool
}

func newWorld(t *testing.T, h handicap) *world {
	t.Helper()
	w := &world{T: t, ctx: t.Context()}
	w.source = testserver.NewMySQL(t, testserver.MySQLOptions{GTID: true})
	w.spare = testserver.NewReplica(t, w.source)
	w.must(w.source.Exec(w.ctx, "CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, version INT NOT NULL)"))
	w.db.Store(w.source.DB)
	w.mysqlLink = testserver.NewLink(t, w.source.Addr())

	keys := "~*"
	if h.noCheckpointInRedis {
		keys = "~item:* ~unstale:*:lease"
	}
	w.single = testserver.NewRedis(t, testserver.RedisOptions{Config: "user unstale on nopass +@all " + keys})
	w.redisLink = testserver.NewLink(t, w.single.Addr())
	w.sentinel = testserver.NewSentinel(t, testserver.Redis88)
	w.cluster = testserver.NewCluster(t, testserver.ClusterOptions{Replicas: true})
	w.caches = w.openCaches()

	config := h.settings + testserver.Connections(w.mysqlLink.MySQLURL(), "redis://unstale:any@"+w.redisLink.Addr()) +
		fmt.Sprintf("[targets.sentinel]\nurl = %q\n[targets.cluster]\nurl = %q\n", w.sentinel.URL(), w.cluster.URL()) + rules
	for i := range w.copies {
		w.copies[i] = newDaemon(t, config)
		w.copies[i].useSmallDisk(t)
	}
	w.must(w.copies[0].Start(w.ctx))
	w.must(w.copies[1].Launch(w.ctx))
	return w
}

// openCaches makes clients that never retry: a SET that is sent again after a restart would be a slow reader's.
func (w *world) openCaches() []*cache {
	var seeds []string
	for _, node := range w.cluster.Nodes() {
		seeds = append(seeds, node.Addr())
	}
	open := func(name string, o redis.UniversalOptions) *cache {
		o.Protocol, o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled = 2, -1, 1, true
		client := redis.NewUniversalClient(&o)
		w.Cleanup(func() { w.must(client.Close()) })
		return &cache{name: name, client: client}
	}
	return []*cache{
		open("single", redis.UniversalOptions{Addrs: []string{w.single.Addr()}}),
		open("sentinel", redis.UniversalOptions{Addrs: []string{w.sentinel.Monitor.Addr()}, MasterName: "cache"}),
		open("cluster", redis.UniversalOptions{Addrs: seeds}),
	}
}

func (w *world) must(err error) {
	w.Helper()
	require.NoError(w, err)
}

func (w *world) until(condition func() error) {
	w.Helper()
	w.must(testserver.Until(w.ctx, condition))
}

// active waits until exactly one copy is active.
func (w *world) active() (active *daemon) {
	w.Helper()
	w.until(func() error {
		first, err := w.copies[0].status(w.ctx)
		if err != nil {
			return err
		}
		second, err := w.copies[1].status(w.ctx)
		if err == nil && (first.Active == second.Active || first.Holder == second.Holder) {
			return fmt.Errorf("the copies have not agreed: %t and %t", first.Active, second.Active)
		}
		if active = w.copies[0]; second.Active {
			active = w.copies[1]
		}
		return err
	})
	return active
}

// sweeps counts the passes that either copy has made.
func (w *world) sweeps() int {
	return strings.Count(w.copies[0].Logs()+w.copies[1].Logs(), `"message":"swept"`)
}
