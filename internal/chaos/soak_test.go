//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

const soakRows = 100_000

const soakRules = `
[notify]
stream = "cache:invalidate"
expired = true

[[rule]]
table = "shop.items"
keys = ["item:<id>", "item:<id>:detail"]
ttl = "1h"
`

// A soak is one copy of the program, with a link to each of two servers.
type soak struct {
	*testing.T
	*daemon
	mysql                *testserver.MySQL
	redis                *testserver.Redis
	mysqlLink, redisLink *testserver.Link
}

func newSoak(t *testing.T) soak {
	t.Helper()
	s := soak{T: t, mysql: testserver.NewMySQL(t, testserver.MySQLOptions{GTID: true}), redis: testserver.NewRedis(t, testserver.RedisOptions{})}
	require.NoError(t, s.mysql.Exec(t.Context(), "CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, version INT NOT NULL)",
		fmt.Sprintf("SET cte_max_recursion_depth = %d", 2*soakRows),
		fmt.Sprintf("INSERT INTO shop.items WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < %d) SELECT id, 0 FROM n", soakRows+1)))
	s.mysqlLink, s.redisLink = testserver.NewLink(t, s.mysql.Addr()), testserver.NewLink(t, s.redis.Addr())
	s.daemon = newDaemon(t, testserver.Connections(s.mysqlLink.MySQLURL(), s.redisLink.RedisURL())+soakRules)
	require.NoError(t, s.Start(t.Context()))
	return s
}

func (s soak) update(first, last int) {
	s.Helper()
	_, err := s.mysql.DB.ExecContext(s.Context(), "UPDATE shop.items SET version = version + 1 WHERE id BETWEEN ? AND ?", first, last)
	require.NoError(s, err)
}

func (s soak) cacheAndUpdate(id int) {
	s.Helper()
	require.NoError(s, s.redis.Client.Set(s.Context(), itemKey(id), "cached", 0).Err())
	s.update(id, id)
}

func (s soak) requireGone(id int) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 10*time.Minute)
	defer cancel()
	require.NoError(s, s.Until(ctx, func() error {
		if n, err := s.redis.Client.Exists(ctx, itemKey(id)).Result(); err != nil || n == 0 {
			return err
		}
		return fmt.Errorf("%s is still cached", itemKey(id))
	}))
}

func TestSoakMemoryThroughARedisOutage(t *testing.T) {
	const outage, limit, rowsEach = 2 * time.Minute, 128_000_000, 1000
	s := newSoak(t)
	s.redisLink.Cut()
	rows := 0
	for start := time.Now(); time.Since(start) < outage; rows += rowsEach {
		s.update(rows%soakRows+1, rows%soakRows+rowsEach)
	}
	s.cacheAndUpdate(soakRows + 1)
	during, err := s.PeakRSS()
	require.NoError(t, err)

	require.NoError(t, s.redisLink.Mend(t.Context()))
	mended := time.Now()
	s.requireGone(soakRows + 1)
	caughtUp := time.Since(mended)
	require.NoError(t, s.CatchUp(t.Context(), s.mysql))
	peak, err := s.PeakRSS()
	require.NoError(t, err)
	t.Logf("%d rows changed; peak memory %d MB in the outage and %d MB with the catch-up, which took %v; %d sweeps",
		rows, during/1e6, peak/1e6, caughtUp.Round(time.Second), s.Logged("swept"))
	require.LessOrEqual(t, peak, uint64(limit))
}

func TestSoakReconnectsLeakNothing(t *testing.T) {
	const reconnects, warmUp, slack = 1000, 50, 10
	s := newSoak(t)
	streams := func() int { return strings.Count(s.Logs(), `"streaming"`) }
	var before usage
	for i := range warmUp + reconnects {
		if i == warmUp {
			before = s.usage()
		}
		if i%20 == 0 { // Redis seems to go back, which starts the whole pipeline anew
			require.NoError(t, s.redis.Client.HSet(t.Context(), "unstale:default:checkpoint:default", "serial", 0).Err())
		}
		connected := streams()
		for _, link := range []*testserver.Link{s.mysqlLink, s.redisLink} {
			link.Cut()
			require.NoError(t, link.Mend(t.Context()))
		}
		s.cacheAndUpdate(i + 1)
		s.requireGone(i + 1)
		require.NoError(t, s.Until(t.Context(), func() error {
			if streams() == connected {
				return fmt.Errorf("reconnect %d has not happened", i)
			}
			return nil
		}))
	}
	after := s.usage()
	t.Logf("before and after %d reconnects to both servers: %+v, %+v", reconnects, before, after)
	require.LessOrEqual(t, after.goroutines, before.goroutines+slack)
	require.LessOrEqual(t, after.openFiles, before.openFiles+slack)
}

type usage struct{ goroutines, openFiles float64 }

func (s soak) usage() usage {
	s.Helper()
	require.NoError(s, s.CatchUp(s.Context(), s.mysql))
	body, err := s.get(s.Context(), "/metrics")
	require.NoError(s, err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	require.NoError(s, err)
	gauge := func(name string) float64 { return families[name].GetMetric()[0].GetGauge().GetValue() }
	return usage{gauge("go_goroutines"), gauge("process_open_fds")}
}
