package e2e

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func TestBadConfigurationExitsWith2(t *testing.T) {
	t.Parallel()
	rule := func(table, key string) string {
		return "[[rule]]\ntable = '" + table + "'\nkeys = ['" + key + "']\n"
	}
	tests := map[string]struct {
		options  shopOptions
		mentions []string
	}{
		"misspelt field": {shopOptions{settings: "repaet_after = []"}, []string{"repaet_after", "repeat_after", "rules.toml:1"}},
		"bad template":   {shopOptions{rules: rule("shop.p", "product:<id")}, []string{"product:<id", "rules.toml:"}},
		"unknown table":  {shopOptions{rules: rule("shop.prodcts", "product:<id>")}, []string{"prodcts", "rules.toml:"}},
		"unknown column": {shopOptions{rules: rule("shop.p", "product:<sulg>")}, []string{"sulg", "rules.toml:"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := newShop(t, test.options).refusal()
			require.Equal(t, 2, result.Code, result.Stderr)
			requireOneMessage(t, result, test.mentions...)
		})
	}
}

func TestWrongPasswordIsRefused(t *testing.T) {
	t.Parallel()
	const right, wrong = "s3cret-of-redis", "not-the-s3cret"
	for server, password := range map[string]string{"mysql": testserver.Password, "redis": right} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, shopOptions{redis: testserver.NewRedis(t, testserver.RedisOptions{Password: right})})
			config := testserver.Connections(s.mysql.URL(), s.redis.URL()) + shopRules
			require.NoError(t, s.program.WriteConfig(strings.Replace(config, password, wrong, 1)))

			result := s.refusal()
			requireOneMessage(t, result, server, "password")
			require.NotContains(t, result.Stderr, wrong)
			require.NotContains(t, result.Stderr, right)
		})
	}
}

func TestUnsuitableServerIsRefused(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ flag, mention string }{
		"no binlog":         {"--skip-log-bin", "log_bin"},
		"statement format":  {"--binlog-format=STATEMENT", "binlog_format"},
		"minimal row image": {"--binlog-row-image=MINIMAL", "binlog_row_image"},
		"filtered database": {"--binlog-ignore-db=shop", "binlog_ignore_db"},
	}
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version, test.flag))})
				requireOneMessage(t, s.refusal(), test.mention)
			})
		}
	})
}

// refusal runs the program, which must fail by itself.
func (s *shop) refusal() testserver.Result {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*promptly)
	defer cancel()
	result, err := s.program.Command(ctx, "run")
	require.NoError(s.t, err)
	require.NotZero(s.t, result.Code, result.Stderr)
	return result
}

var (
	stackTrace = regexp.MustCompile(`goroutine \d+ \[|\.go:\d+`)
	routineLog = regexp.MustCompile(`(?m)^\{"level":"(debug|info)".*\n`)
	// Settings have two spellings: log_bin as a variable and log-bin as a flag.
	settingName = strings.NewReplacer("-", "_")
)

// requireOneMessage checks that a failed command said what was wrong once, in
// words that are fit for a user.
func requireOneMessage(t *testing.T, result testserver.Result, mentions ...string) {
	t.Helper()
	output := result.Stdout + result.Stderr
	require.NotRegexp(t, stackTrace, output)
	require.NotContains(t, output, testserver.Password)

	message := routineLog.ReplaceAllString(result.Stderr, "")
	var openings int // further lines of one message are indented
	for line := range strings.Lines(message) {
		if strings.TrimLeft(line, " \t\n") == line {
			openings++
		}
	}
	require.Equal(t, 1, openings, "messages in:\n%s", message)
	for _, mention := range mentions {
		require.Contains(t, settingName.Replace(strings.ToLower(message)), mention)
	}
}
