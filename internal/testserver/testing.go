package testserver

import (
	"io"
	"testing"
)

// NewMySQL starts a server that ends with the test.
func NewMySQL(tb testing.TB, options MySQLOptions) *MySQL {
	tb.Helper()
	m, err := StartMySQL(tb.Context(), options)
	closeAfter(tb, m, err)
	return m
}

// NewReplica starts a replica of source that ends with the test.
func NewReplica(tb testing.TB, source *MySQL, flags ...string) *MySQL {
	tb.Helper()
	m, err := source.StartReplica(tb.Context(), flags...)
	closeAfter(tb, m, err)
	return m
}

// NewRedis starts a server that ends with the test.
func NewRedis(tb testing.TB, options RedisOptions) *Redis {
	tb.Helper()
	r, err := StartRedis(tb.Context(), options)
	closeAfter(tb, r, err)
	return r
}

// NewProgram builds the program and writes its configuration, but does not
// start it. A data race in it fails the test, and a failed test shows its logs.
func NewProgram(tb testing.TB, config string) *Program {
	tb.Helper()
	binary, err := Binary()
	if err != nil {
		tb.Fatal(err)
	}
	p, err := PrepareProgram(binary, config)
	closeAfter(tb, p, err)
	tb.Cleanup(func() {
		if logs := p.Logs(); tb.Failed() && logs != "" {
			tb.Logf("the program's logs:\n%s", logs)
		}
	})
	return p
}

// EachMySQL runs a subtest for each of MySQLVersions.
func EachMySQL(t *testing.T, test func(*testing.T, MySQLVersion)) {
	t.Helper()
	for _, version := range MySQLVersions() {
		t.Run(string(version), func(t *testing.T) { test(t, version) })
	}
}

func closeAfter(tb testing.TB, started io.Closer, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := started.Close(); err != nil {
			tb.Error(err)
		}
	})
}
