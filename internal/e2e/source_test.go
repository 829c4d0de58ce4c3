package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

func resetBinlog(version testserver.MySQLVersion) string {
	if version == testserver.MySQL84 || version == testserver.MySQL96 {
		return "RESET BINARY LOGS AND GTIDS"
	}
	return "RESET MASTER"
}

// A reset binlog that has grown past the old offset again looks, by name and size, like the old one.
func TestResetBinlogSweeps(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		s.exec(resetBinlog(version))
		s.start()
		s.exec("UPDATE p SET v=1 WHERE id=2")
		s.catchUp()
		s.stop()
		s.cache(productKey(1), "session:1")
		s.exec("UPDATE p SET v=1 WHERE id=1")
		s.exec(resetBinlog(version))
		s.exec("UPDATE p SET v=2 WHERE id=2")
		s.exec("UPDATE p SET v=3 WHERE id=2")
		s.start()
		s.requireGone(productKey(1))
		s.catchUp()

		s.cache(productKey(1))
		s.exec(resetBinlog(version)) // and now under a running program
		s.exec("UPDATE p SET v=4 WHERE id=1")
		s.requireGone(productKey(1))
		s.requireKept("session:1")
	})
}

func TestOnGapStop(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{settings: "on_gap = 'stop'\n"})
	s.start()
	s.stop()
	s.cache(productKey(1), productKey(2))
	s.exec("UPDATE p SET v=1 WHERE id=1")
	require.NoError(t, s.mysql.PurgeBinlog(t.Context()))

	for range 2 { // the first refusal must not move the checkpoint
		result := s.refusal()
		require.Equal(t, 1, result.Code)
		requireOneMessage(t, result, "on_gap", "__from now")
	}
	require.NoError(t, s.program.Start(t.Context(), "--from", "now"))
	s.exec("UPDATE p SET v=1 WHERE id=2")
	s.requireGone(productKey(2))
	s.requireKept(productKey(1))
}

func TestDamagedCheckpointIsNoFirstStart(t *testing.T) {
	t.Parallel()
	for name, copyInRedis := range map[string]bool{"Redis has a copy": true, "no copy": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, shopOptions{})
			s.start()
			s.stop()
			require.NoError(t, os.Truncate(filepath.Join(s.program.StateDir(), "checkpoint.json"), 0))
			if !copyInRedis {
				require.NoError(t, s.redis.Client.FlushAll(t.Context()).Err())
			}
			s.cache(productKey(1), productKey(2))
			s.exec("UPDATE p SET v=1 WHERE id=1")
			s.start()
			s.catchUp()
			require.NoError(t, s.gone(productKey(1)))
			require.Equal(t, copyInRedis, s.gone(productKey(2)) != nil, "whether the other keys stayed")
		})
	}
}

func TestRunFrom(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, testserver.MySQLOptions{Version: version, GTID: true})})
		s.exec("UPDATE p SET v=1 WHERE id=2")
		moment := time.Now().Truncate(time.Second).Add(time.Second) // events are stamped in seconds
		time.Sleep(time.Until(moment))
		end, err := s.mysql.BinlogEnd(t.Context())
		require.NoError(t, err)
		gtids := "SELECT @@global.gtid_executed"
		if version == testserver.MariaDB {
			gtids = "SELECT @@gtid_binlog_pos"
		}
		starts := []string{fmt.Sprintf("%s:%d", end.File, end.Offset), s.column(gtids)[0], moment.Format(time.RFC3339)}
		s.exec("UPDATE p SET v=1 WHERE id=1")

		for _, from := range starts {
			s.cache(productKey(1), productKey(2))
			require.NoError(t, s.program.Start(t.Context(), "--from", from), from)
			s.requireGone(productKey(1))
			s.catchUp()
			s.requireKept(productKey(2))
			s.stop()
		}
		for from, code := range map[string]int{"yesterday": 2, "nosuch.000999:4": 1} {
			result, err := s.program.Command(t.Context(), "run", "--from", from)
			require.NoError(t, err)
			require.Equal(t, code, result.Code, result.Stderr)
			requireOneMessage(t, result, "__from")
		}
	})
}

func TestTableIDsAreReusedAfterARestart(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		s.exec("CREATE TABLE other LIKE p")
		s.start()
		s.stop()
		s.cache(productKey(1), productKey(2))
		for _, statement := range []string{"INSERT INTO shop.other VALUES (2,8,'b',0)", "UPDATE shop.p SET v=1 WHERE id=1"} {
			require.NoError(t, s.mysql.Restart(t.Context()))
			require.NoError(t, s.mysql.Exec(t.Context(), statement))
		}
		s.start()
		s.catchUp()
		require.NoError(t, s.gone(productKey(1)))
		s.requireKept(productKey(2))
	})
}

func TestEventDamagedOnDiskSweeps(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, testserver.MySQLOptions{})})
	s.start()
	s.stop()
	s.cache(productKey(1), "session:1")
	s.exec("UPDATE p SET slug='needle' WHERE id=1")
	end, err := s.mysql.BinlogEnd(t.Context())
	require.NoError(t, err)
	s.exec("FLUSH BINARY LOGS")
	path := filepath.Join(s.mysql.DataDir(), end.File)
	binlog, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(binlog, []byte("needle"), []byte("noodle")), 0o600))

	s.start()
	s.requireGone(productKey(1))
	s.catchUp()
	s.requireKept("session:1")
	require.Contains(t, s.program.Logs(), "checksum")
}

func TestTableNamesFollowTheServersCase(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{rules: "[[rule]]\ntable = 'shop.Items'\nkeys = ['item:<ID>']\n"})
	s.exec("CREATE TABLE Items (id INT PRIMARY KEY)")
	s.exec("CREATE TABLE items (name TEXT, id INT PRIMARY KEY)")
	s.start()
	s.cache("item:1", "item:2")
	s.exec("INSERT INTO items VALUES ('x',2)")
	s.exec("TRUNCATE items")
	s.exec("INSERT INTO Items VALUES (1)")
	s.catchUp()
	require.Equal(t, []string{"item:2"}, s.cached("item:1", "item:2"))
}

func TestReload(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	s.start()
	reload := func(rules string) {
		require.NoError(t, s.program.WriteConfig(testserver.Connections(s.mysql.URL(), s.redis.URL())+rules))
		require.NoError(t, s.program.Signal(syscall.SIGHUP))
	}

	for _, mistake := range []string{"<id", "<sulg>"} {
		reload("[[rule]]\ntable = 'shop.p'\nkeys = ['new:" + mistake + "']\n")
		s.eventually(func() error { return s.logged("not reloaded", strings.Trim(mistake, "<>")) })
	}
	s.cache(productKey(1))
	s.exec("UPDATE p SET v=1 WHERE id=1")
	s.requireGone(productKey(1))

	// No write is lost, wherever among them the reload falls.
	var keys []string
	for id := 10; id < 300; id++ {
		keys = append(keys, productKey(id))
	}
	s.cache(append(keys, "new:2")...)
	for id := 10; id < 300; id++ {
		if s.exec(fmt.Sprintf("INSERT INTO p (id) VALUES (%d)", id)); id == 50 {
			reload(shopRules + "[[rule]]\ntable = 'shop.p'\nkeys = ['new:<id>']\n")
		}
	}
	require.NoError(t, s.program.WaitLog(t.Context(), "reloaded", 1))
	s.exec("UPDATE p SET v=1 WHERE id=2")
	s.requireGone(append(keys, "new:2")...)
}

// logged is the condition that one line of the log holds all the texts.
func (s *shop) logged(texts ...string) error {
	for line := range strings.Lines(s.program.Logs()) {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			return nil
		}
	}
	return fmt.Errorf("no line of the log has %q", texts)
}
