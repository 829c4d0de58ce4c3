package e2e

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// pool holds idle servers, since MySQL takes a second or two to start.
var pool mysqlPool

// borrowMySQL lends a stock server to one test at a time. The test may change
// the database shop and nothing else; for more, use testserver.NewMySQL.
func borrowMySQL(t *testing.T, version testserver.MySQLVersion) *testserver.MySQL {
	t.Helper()
	server, err := pool.take(t.Context(), version)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() { // its state is unknown
			require.NoError(t, server.Close())
			return
		}
		pool.put(server)
	})
	return server
}

// stock describes a server as its makers ship it: only 9.6 has GTIDs on.
func stock(version testserver.MySQLVersion, flags ...string) testserver.MySQLOptions {
	return testserver.MySQLOptions{Version: version, GTID: version == testserver.MySQL96, Flags: flags}
}

type mysqlPool struct {
	mu   sync.Mutex
	idle []*testserver.MySQL
}

func (p *mysqlPool) take(ctx context.Context, version testserver.MySQLVersion) (*testserver.MySQL, error) {
	if server := p.pop(version); server != nil {
		if server.Version == version {
			return server, nil
		}
		// Replacing it keeps the pool no larger than the number of tests at once.
		if err := server.Close(); err != nil {
			return nil, err
		}
	}
	return testserver.StartMySQL(ctx, stock(version))
}

// pop removes an idle server, of this version if there is one.
func (p *mysqlPool) pop(version testserver.MySQLVersion) *testserver.MySQL {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	i := max(0, slices.IndexFunc(p.idle, func(m *testserver.MySQL) bool { return m.Version == version }))
	server := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return server
}

func (p *mysqlPool) put(server *testserver.MySQL) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, server)
}

func (p *mysqlPool) close() error {
	var err error
	for _, server := range p.idle {
		err = errors.Join(err, server.Close())
	}
	return err
}
