package statement

import (
	"path/filepath"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// Servers rewrite some statements before they log them, and add others.
func TestStatementsAsServersLogThem(t *testing.T) {
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		server := testserver.NewMySQL(t, testserver.MySQLOptions{Version: version, Flags: []string{"--log-bin-trust-function-creators"}})
		start, err := server.BinlogEnd(t.Context())
		require.NoError(t, err)
		require.NoError(t, server.Exec(t.Context(),
			"CREATE DATABASE d", "USE d", "CREATE USER u IDENTIFIED BY 'x'", "GRANT SELECT ON d.* TO u", "DROP USER u", "FLUSH PRIVILEGES",
			"CREATE TABLE t (a INT)", "CREATE TABLE copy SELECT 1 AS a", "CREATE VIEW v AS SELECT * FROM t", "ALTER VIEW v AS SELECT 1",
			"CREATE FUNCTION f() RETURNS INT BEGIN INSERT INTO t VALUES (1); RETURN 1; END", "CREATE PROCEDURE p() DELETE FROM t",
			"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1", "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DO 1",
			"ANALYZE TABLE t", "OPTIMIZE TABLE t", "REPAIR TABLE t", "ALTER TABLE t /*!999999 DROP a, */ /*!50100 ADD INDEX (a) */",
			"XA START 'a', 'b', 7", "INSERT INTO t VALUES (1)", "XA END 'a', 'b', 7", "XA PREPARE 'a', 'b', 7", "XA COMMIT 'a', 'b', 7",
			"SET binlog_format = STATEMENT", "CREATE TEMPORARY TABLE scratch (a INT)", "DO f()", "CALL p()", "CREATE TABLE filled SELECT * FROM t",
			"DROP TABLE scratch, copy", "SET NAMES latin1", "SET binlog_format = ROW", "CREATE TABLE caf\xe9 SELECT 1 AS a", "DROP TABLE caf\xe9", "DROP DATABASE d"))

		var got []string
		parser := replication.NewBinlogParser()
		require.NoError(t, parser.ParseFile(filepath.Join(server.DataDir(), start.File), int64(start.Offset), func(e *replication.BinlogEvent) error {
			if query, ok := e.Event.(*replication.QueryEvent); ok {
				s := Classify(query.Query, Options{Database: string(query.Schema), Charset: "latin1", MariaDB: version == testserver.MariaDB})
				// MariaDB has no query event for the start of a transaction.
				if s.Kind != Harmless && s.Kind != Begin && s.Kind != End && s.Kind != XAStart {
					got = append(got, summary(s))
				}
			}
			return nil
		}))
		require.Equal(t, []string{
			"ddl reshaped=t", "ddl reshaped=copy", "ddl rekeyed=t", "xa-end 61,62,7", "xa-commit 61,62,7",
			"write calls=f", "write t", "ddl reshaped=filled replaced=filled", "ddl reshaped=copy replaced=copy",
			"ddl reshaped=cafÃ©,café", "ddl reshaped=café replaced=café", "ddl database=d",
		}, got)
	})
}
