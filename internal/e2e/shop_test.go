package e2e

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

const shopSchema = `
DROP DATABASE IF EXISTS shop;
CREATE DATABASE shop;
CREATE TABLE shop.p (id INT PRIMARY KEY, cat INT, slug VARCHAR(40), v INT);
INSERT INTO shop.p VALUES (1,7,'a',0), (2,8,'b',0)`

const shopRules = `
[[rule]]
table = "shop.p"
keys = ["product:<id>:detail", "cat:<cat>:list", "slug:<slug>"]
`

// promptly is how long an invalidation may take before a test fails.
const promptly = 10 * time.Second

// shopOptions all have defaults.
type shopOptions struct {
	mysql    *testserver.MySQL // default: borrowed, of the first selected version
	redis    *testserver.Redis // default: a new one
	settings string            // top-level TOML, such as `repeat_after = []`
	rules    string            // default: shopRules
}

// A shop is the table shop.p, a cache, and the program between them. Its
// methods fail the test on any error, so only the test's goroutine calls them.
type shop struct {
	t       *testing.T
	mysql   *testserver.MySQL
	redis   *testserver.Redis
	program *testserver.Program
	db      *sql.DB // root, in the database shop, for concurrent use
	session *sql.DB // the same on one connection, for exec
}

// newShop makes the database anew. The program is configured but not started.
func newShop(t *testing.T, options shopOptions) *shop {
	t.Helper()
	s := &shop{t: t, mysql: options.mysql, redis: options.redis}
	if s.mysql == nil {
		s.mysql = borrowMySQL(t, testserver.MySQLVersions()[0])
	}
	if s.redis == nil {
		s.redis = testserver.NewRedis(t, testserver.RedisOptions{})
	}
	require.NoError(t, s.mysql.Exec(t.Context(), shopSchema))
	s.db, s.session = s.open(), s.open()
	s.session.SetMaxOpenConns(1)
	connections := testserver.Connections(s.mysql.URL(), s.redis.URL())
	s.program = testserver.NewProgram(t, options.settings+connections+cmp.Or(options.rules, shopRules))
	return s
}

func (s *shop) open() *sql.DB {
	s.t.Helper()
	db, err := s.mysql.Open("shop")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, db.Close()) })
	return db
}

// start runs the program and waits until it streams.
func (s *shop) start() {
	s.t.Helper()
	require.NoError(s.t, s.program.Start(s.t.Context()))
}

// stop sends SIGTERM and expects a clean exit.
func (s *shop) stop() {
	s.t.Helper()
	require.NoError(s.t, s.program.Stop(s.t.Context()))
}

// kill sends SIGKILL to a program that must have been running.
func (s *shop) kill() {
	s.t.Helper()
	s.requireRunning()
	s.program.Kill()
}

// catchUp waits until every commit so far is dealt with, repeats and sweeps included.
func (s *shop) catchUp() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*promptly)
	defer cancel()
	require.NoError(s.t, s.program.CatchUp(ctx, s.mysql))
}

// exec runs SQL in one session that lasts as long as the server does.
func (s *shop) exec(statement string) {
	s.t.Helper()
	_, err := s.session.ExecContext(s.t.Context(), statement)
	require.NoError(s.t, err, statement)
}

// column gives the only column of a query's rows.
func (s *shop) column(query string) []string {
	s.t.Helper()
	rows, err := s.session.QueryContext(s.t.Context(), query)
	require.NoError(s.t, err, query)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		require.NoError(s.t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(s.t, rows.Err())
	return values
}

// cache sets the keys in Redis.
func (s *shop) cache(keys ...string) {
	s.t.Helper()
	require.NoError(s.t, setKeys(s.t.Context(), s.redis.Client, keys))
}

// cached tells which of the keys are in Redis.
func (s *shop) cached(keys ...string) []string {
	s.t.Helper()
	pipe := s.redis.Client.Pipeline()
	replies := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.Exists(s.t.Context(), key)
	}
	_, err := pipe.Exec(s.t.Context())
	require.NoError(s.t, err)
	var found []string
	for i, reply := range replies {
		if reply.Val() == 1 {
			found = append(found, keys[i])
		}
	}
	return found
}

// eventually waits for a condition that the program must bring about promptly.
func (s *shop) eventually(condition func() error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), promptly)
	defer cancel()
	require.NoError(s.t, s.program.Until(ctx, condition))
}

// gone is the condition that none of the keys is in Redis.
func (s *shop) gone(keys ...string) error {
	s.t.Helper()
	if left := s.cached(keys...); len(left) > 0 {
		return fmt.Errorf("%d keys are still cached, such as %q", len(left), left[:min(len(left), 10)])
	}
	return nil
}

// requireGone waits until none of the keys is in Redis.
func (s *shop) requireGone(keys ...string) {
	s.t.Helper()
	s.eventually(func() error { return s.gone(keys...) })
}

// requireKept checks that all of the keys are in Redis now.
func (s *shop) requireKept(keys ...string) {
	s.t.Helper()
	require.Equal(s.t, keys, s.cached(keys...), "keys that should have been kept")
}

func (s *shop) requireRunning() {
	s.t.Helper()
	require.True(s.t, s.program.Running(), "the program has exited")
}

func setKeys(ctx context.Context, client redis.Cmdable, keys []string) error {
	pipe := client.Pipeline()
	for _, key := range keys {
		pipe.Set(ctx, key, "cached", 0)
	}
	_, err := pipe.Exec(ctx)
	return err
}

func productKey(id int) string { return fmt.Sprintf("product:%d:detail", id) }
