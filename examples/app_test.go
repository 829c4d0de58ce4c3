//go:build apps

package examples

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// facts are what an application's report script says, by name.
type facts map[string]string

// An edit is plain SQL, behind the application's back.
type edit struct {
	name    string
	sql     string
	shows   facts // the facts that it changes
	deletes int   // how many cached keys it makes stale; all others must stay
}

// An app is an application on its own servers, with the rules in its folder.
type app struct {
	dir, database string
	env           []string // for the application's commands
	report        []string // the command that prints its facts
	mysql         *testserver.MySQL
	redis         *testserver.Redis
}

func requirePackages(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		status, err := exec.CommandContext(t.Context(), "dpkg-query", "-Wf", "${db:Status-Status}", name).Output()
		if err != nil || string(status) != "installed" {
			t.Fatalf("the Debian package %s is missing; run: apt-get install --no-install-recommends %s",
				name, strings.Join(names, " "))
		}
	}
}

func newApp(t *testing.T, dir, database string, report ...string) *app {
	t.Helper()
	a := &app{
		dir: dir, database: database, report: report,
		mysql: testserver.NewMySQL(t, testserver.MySQLOptions{}),
		redis: testserver.NewRedis(t, testserver.RedisOptions{}),
	}
	a.env = []string{"MYSQL_ADDRESS=" + a.mysql.Addr(), "REDIS_ADDRESS=" + a.redis.Addr()}
	require.NoError(t, a.mysql.Exec(t.Context(), "CREATE DATABASE "+database+" CHARACTER SET utf8mb4"))
	require.NoError(t, a.mysql.Grant(t.Context(), database))
	return a
}

// check makes each edit in turn while unstale is stopped, and then starts it.
func (a *app) check(t *testing.T, edits []edit) {
	rules, err := os.ReadFile(filepath.Join(a.dir, "rules.toml"))
	require.NoError(t, err)
	program := testserver.NewProgram(t, string(rules))
	program.Env = []string{
		"MYSQL_URL=mysql://" + testserver.User + "@" + a.mysql.Addr(),
		"MYSQL_PASSWORD=" + testserver.Password,
		"REDIS_URL=" + a.redis.URL(),
	}
	a.catchUp(t, program) // for a first checkpoint

	for _, edit := range edits {
		passed := t.Run(edit.name, func(t *testing.T) {
			before := a.refill(t)
			a.exec(t, edit.sql)
			require.Equal(t, before, a.facts(t), "without unstale, the application should be stale")

			cached := a.keys(t)
			a.catchUp(t, program)
			kept := a.keys(t)
			deleted := slices.DeleteFunc(cached, func(key string) bool { return slices.Contains(kept, key) })

			require.Equal(t, before.with(t, edit.shows), a.facts(t), "with unstale, the edit should show")
			require.Len(t, deleted, edit.deletes, "unrelated keys should stay")
		})
		if !passed {
			return // later edits build on this one
		}
	}
}

// with returns the facts after changes, each of which must be a real one.
func (f facts) with(t *testing.T, changes facts) facts {
	t.Helper()
	for name, value := range changes {
		require.NotEqual(t, value, f[name], "%s is so already", name)
	}
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	return changed
}

// catchUp runs unstale until it has dealt with every commit so far.
func (a *app) catchUp(t *testing.T, program *testserver.Program) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, program.Start(ctx))
	require.NoError(t, program.CatchUp(ctx, a.mysql))
	require.NoError(t, program.Stop(ctx))
}

// refill has the application fill its cache anew, so that no key is about to expire.
func (a *app) refill(t *testing.T) facts {
	t.Helper()
	for _, key := range a.keys(t) {
		require.NoError(t, a.redis.Client.Del(t.Context(), key).Err())
	}
	return a.facts(t)
}

func (a *app) facts(t *testing.T) facts {
	t.Helper()
	var found facts
	output := a.run(t, "", a.report...)
	require.NoError(t, json.Unmarshal(output, &found), "%s", output)
	return found
}

// keys lists the application's keys.
func (a *app) keys(t *testing.T) []string {
	t.Helper()
	keys, err := a.redis.Client.Keys(t.Context(), "*").Result()
	require.NoError(t, err)
	return slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, "unstale:") })
}

func (a *app) exec(t *testing.T, sql string) {
	t.Helper()
	require.NoError(t, a.mysql.Exec(t.Context(), "USE "+a.database, sql))
}

// run runs one of the application's commands in its folder.
func (a *app) run(t *testing.T, input string, command ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = a.dir, append(os.Environ(), a.env...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, output, &stderr)
	return output
}
