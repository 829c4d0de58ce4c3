package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// A testCase is described in testdata/README.md.
type testCase struct {
	Name, Setup, Rules, Oracle string
	Steps, Gone, Kept          []string
	Flags, Env                 []string
	Only, Not                  []testserver.MySQLVersion
	Replies                    map[string]string
}

// keptFor is how long keys that must stay are given to be wrongly deleted.
const keptFor = 2 * time.Second

func TestCases(t *testing.T) {
	t.Parallel()
	cases := loadCases(t)
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		for _, c := range cases {
			if c.isFor(version) {
				t.Run(c.Name, func(t *testing.T) {
					t.Parallel()
					c.run(t, version)
				})
			}
		}
	})
}

func loadCases(t *testing.T) []testCase {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.toml")
	require.NoError(t, err)
	var cases []testCase
	for _, path := range paths {
		var file struct{ Case []testCase }
		meta, err := toml.DecodeFile(path, &file)
		require.NoError(t, err)
		require.Empty(t, meta.Undecoded(), "unknown fields in %s", path)
		for _, c := range file.Case {
			c.Name = strings.TrimSuffix(filepath.Base(path), ".toml") + "/" + c.Name
			cases = append(cases, c)
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

func (c testCase) isFor(version testserver.MySQLVersion) bool {
	return (c.Only == nil || slices.Contains(c.Only, version)) && !slices.Contains(c.Not, version)
}

func (c testCase) run(t *testing.T, version testserver.MySQLVersion) {
	s := newShop(t, shopOptions{mysql: c.server(t, version), rules: c.Rules})
	if c.Setup != "" {
		require.NoError(t, s.mysql.Exec(t.Context(), "USE shop", c.Setup))
	}
	s.program.Env = c.Env
	s.start()
	s.cache(slices.Concat(c.Gone, c.Kept)...)

	for _, step := range c.Steps {
		c.step(s, step)
	}

	if c.Oracle != "" {
		require.ElementsMatch(t, c.Gone, s.column(c.Oracle), "the case disagrees with the server")
	}
	s.eventually(func() error { return errors.Join(s.gone(c.Gone...), c.checkReplies(s)) })
	if len(c.Kept) > 0 {
		time.Sleep(keptFor)
	}
	s.catchUp()
	s.requireKept(c.Kept...)
	s.requireRunning()
}

// server is shared with later cases unless this one changes its settings.
func (c testCase) server(t *testing.T, version testserver.MySQLVersion) *testserver.MySQL {
	t.Helper()
	if len(c.Flags) > 0 || strings.Contains(c.Setup+strings.Join(c.Steps, ";"), "GLOBAL") {
		return testserver.NewMySQL(t, stock(version, c.Flags...))
	}
	return borrowMySQL(t, version)
}

func (c testCase) step(s *shop, step string) {
	s.t.Helper()
	switch verb, argument, _ := strings.Cut(step, " "); verb {
	case "start":
		s.start()
	case "stop":
		s.stop()
	case "kill":
		s.kill()
	case "refill":
		s.cache(c.Gone...)
	case "purge":
		require.NoError(s.t, s.mysql.PurgeBinlog(s.t.Context()))
	case "sleep":
		pause, err := time.ParseDuration(argument)
		require.NoError(s.t, err)
		time.Sleep(pause)
	case "redis":
		_, err := s.redisReply(argument)
		require.NoError(s.t, err, step)
	default:
		s.exec(step)
	}
}

func (c testCase) checkReplies(s *shop) error {
	for command, want := range c.Replies {
		got, err := s.redisReply(command)
		if err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
		if got != want {
			return fmt.Errorf("%s gives %s, not %s", command, got, want)
		}
	}
	return nil
}

func (s *shop) redisReply(command string) (string, error) {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	reply, err := s.redis.Client.Do(s.t.Context(), args...).Result()
	return fmt.Sprint(reply), err
}
