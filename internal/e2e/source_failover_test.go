package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// connect gives the shop's program another [mysql] section.
func (s *shop) connect(url, settings string) {
	s.t.Helper()
	config := fmt.Sprintf("[mysql]\nurl = %q\n%s\n[redis]\nurl = %q\n%s", url, settings, s.redis.URL(), shopRules)
	require.NoError(s.t, s.program.WriteConfig(config))
}

// The old primary stays up and keeps its connections, as after a change in DNS.
func TestSourceFailover(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ gtid, losesAWrite, sweeps bool }{
		"clean":         {gtid: true},
		"losing writes": {gtid: true, losesAWrite: true, sweeps: true},
		"without GTIDs": {sweeps: true},
	}
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		for name, test := range tests {
			if version == testserver.MariaDB && !test.gtid {
				continue // it always has them
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, testserver.MySQLOptions{Version: version, GTID: test.gtid})})
				old, next := s.mysql, testserver.NewReplica(t, s.mysql)
				link := testserver.NewLink(t, old.Addr())
				s.connect(link.MySQLURL(), "")
				s.start()
				s.exec("UPDATE p SET v=1 WHERE id=2")
				require.NoError(t, next.CatchUp(t.Context(), old))
				require.NoError(t, next.Promote(t.Context()))
				if test.losesAWrite {
					s.exec("UPDATE p SET v=2 WHERE id=2")
				}
				s.catchUp()

				s.cache(productKey(1), productKey(2), "session:1")
				// The new primary has its columns in another order, as after a rolling schema change.
				require.NoError(t, next.Exec(t.Context(), "SET sql_log_bin=0", "ALTER TABLE shop.p MODIFY cat INT FIRST",
					"SET sql_log_bin=1", "UPDATE shop.p SET v=1 WHERE id=1"))
				link.Repoint(next.Addr())
				s.requireGone(productKey(1))
				s.mysql = next
				s.eventually(func() error { return s.program.WaitLog(t.Context(), "streaming", 2) })
				s.cache(productKey(3))
				require.NoError(t, next.Exec(t.Context(), "FLUSH BINARY LOGS", "FLUSH BINARY LOGS", "INSERT INTO shop.p (id) VALUES (3)"))
				s.catchUp()
				require.NoError(t, s.gone(productKey(3)))
				require.Equal(t, test.sweeps, s.gone(productKey(2)) == nil, "whether the other keys were swept")
				s.requireKept("session:1")
			})
		}
	})
}

func TestSilentSourceIsNoticed(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	link := testserver.NewLink(t, s.mysql.Addr())
	s.connect(link.MySQLURL(), "")
	s.start()
	s.cache(productKey(1), productKey(2))
	require.NoError(t, link.Silence())
	s.exec("UPDATE p SET v=1 WHERE id=1")
	s.eventually(func() error { return s.logged("mysql", "i/o timeout") })
	require.NoError(t, link.Mend(t.Context()))
	s.requireGone(productKey(1))
	s.requireKept(productKey(2))
}

func TestSourceOverSocketAndTLS(t *testing.T) {
	t.Parallel()
	certificates := testserver.NewCertificates(t)
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		server := testserver.NewMySQL(t, stock(version,
			"--ssl-ca="+certificates.CA, "--ssl-cert="+certificates.ServerCert, "--ssl-key="+certificates.ServerKey))
		s := newShop(t, shopOptions{mysql: server})
		works := func() {
			s.start()
			s.cache(productKey(1))
			s.exec("UPDATE p SET v=v+1 WHERE id=1")
			s.requireGone(productKey(1))
			s.kill()
		}
		s.connect(strings.Replace(server.URL(), server.Addr(), "localhost?socket="+server.Socket, 1), "")
		works()

		for _, host := range s.column("SELECT host FROM mysql.user WHERE user = '" + testserver.User + "'") {
			s.exec(fmt.Sprintf("ALTER USER %s@'%s' REQUIRE X509", testserver.User, host))
		}
		s.connect(server.URL(), "tls = true")
		if version == testserver.MySQL57 { // this build stops at TLS 1.1
			requireOneMessage(t, s.refusal(), "tls 1.2")
			return
		}
		requireOneMessage(t, s.refusal(), "certificate", "tls_ca")
		s.connect(server.URL(), fmt.Sprintf("tls_ca = %q\ntls_cert = %q\ntls_key = %q", certificates.CA, certificates.ClientCert, certificates.ClientKey))
		works()
	})
}

func TestLaggingReplicaGetsItsOwnRepeat(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		for _, gtid := range []bool{true, false} {
			t.Run(fmt.Sprint("gtid=", gtid), func(t *testing.T) {
				t.Parallel()
				s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, testserver.MySQLOptions{Version: version, GTID: gtid})})
				replica := testserver.NewReplica(t, s.mysql)
				require.NoError(t, replica.CatchUp(t.Context(), s.mysql))
				s.connect(s.mysql.URL(), fmt.Sprintf("replicas = [%q]", replica.URL()))
				s.start()
				s.cache(productKey(1), productKey(2))

				// The replica lags for as long as this lock is held.
				lock, err := replica.DB.BeginTx(t.Context(), nil)
				require.NoError(t, err)
				_, err = lock.ExecContext(t.Context(), "SELECT * FROM shop.p FOR UPDATE")
				require.NoError(t, err)
				s.exec("UPDATE p SET v=1 WHERE id=1")
				s.requireGone(productKey(1))
				s.cache(productKey(1))
				s.requireGone(productKey(1)) // the source's repeat does not wait
				s.cache(productKey(1))

				s.kill() // nor does a crash lose the replica's
				s.start()
				s.requireGone(productKey(1))
				s.cache(productKey(1))
				s.requireGone(productKey(1))
				s.cache(productKey(1))
				require.NoError(t, lock.Rollback())
				s.requireGone(productKey(1))
				s.catchUp()
				s.requireKept(productKey(2))
			})
		}
	})
}

func TestReplicaThatDoesNotLogIsRefused(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		replica := testserver.NewReplica(t, s.mysql, "--log-slave-updates=OFF")
		require.NoError(t, replica.CatchUp(t.Context(), s.mysql))
		s.connect(replica.URL(), "")
		requireOneMessage(t, s.refusal(), "log_replica_updates")
	})
}

func TestMissingGrantIsRefused(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		for _, host := range s.column("SELECT host FROM mysql.user WHERE user = '" + testserver.User + "'") {
			s.exec(fmt.Sprintf("REVOKE REPLICATION SLAVE ON *.* FROM %s@'%s'", testserver.User, host))
		}
		requireOneMessage(t, s.refusal(), "replication slave")
	})
}
