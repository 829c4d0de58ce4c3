package statement

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
)

// summary spells a Statement as the cases do. The default database is d.
func summary(s Statement) string {
	parts := []string{[]string{"harmless", "begin", "end", "xa-start", "xa-end", "xa-commit", "xa-rollback", "ddl", "write", "unknown"}[s.Kind]}
	add := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	list := func(tables []change.Table) string {
		var names []string
		for _, table := range tables {
			names = append(names, strings.TrimPrefix(table.String(), "d."))
		}
		return strings.Join(names, ",")
	}
	add("", s.XID)
	add("", list(s.Written))
	add("reshaped=", list(s.Reshaped))
	add("rekeyed=", list(s.Rekeyed))
	add("replaced=", list(s.Replaced))
	add("database=", s.DroppedDatabase)
	add("calls=", list(s.Calls))
	if s.InsertOnly {
		parts = append(parts, "insert-only")
	}
	return strings.Join(parts, " ")
}

// cases lists statements under their summary.
var cases = map[string][]string{
	"begin": {"BEGIN", "begin work", "START TRANSACTION", "/* x */ BEGIN"},
	"end":   {"COMMIT", "ROLLBACK", "commit /* xid=1 */", "ROLLBACK WORK"},
	"harmless": {
		"", "# Dummy event replacing event type 160", "SAVEPOINT `a`", "ROLLBACK TO `a`", "ROLLBACK WORK TO SAVEPOINT a", "RELEASE SAVEPOINT a",
		"GRANT DELETE, UPDATE ON t TO u", "REVOKE INSERT ON t FROM u", "SET PASSWORD FOR u = 'x'", "SET DEFAULT ROLE ALL TO u",
		"CREATE USER u", "ALTER USER u ACCOUNT LOCK", "RENAME USER a TO b", "DROP ROLE r", "FLUSH TABLES t", "ALTER INSTANCE ROTATE INNODB MASTER KEY",
		"ANALYZE TABLE t UPDATE HISTOGRAM ON a", "OPTIMIZE TABLE t", "REPAIR TABLE t", "CREATE DATABASE x", "ALTER SCHEMA x CHARSET latin1",
		"CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`%` SQL SECURITY DEFINER VIEW v AS SELECT 1", "CREATE OR REPLACE VIEW v AS SELECT 1", "DROP VIEW v",
		"CREATE DEFINER=`a`@`b` TRIGGER g AFTER INSERT ON u FOR EACH ROW DELETE FROM t", "/*!50003 CREATE*/ /*!50017 DEFINER=a@b*/ /*!50003 TRIGGER g */",
		"DROP FUNCTION IF EXISTS f", "ALTER EVENT e DISABLE", "CREATE SPATIAL REFERENCE SYSTEM 5 NAME 'x'", "CREATE UNDO TABLESPACE u",
		"CREATE TEMPORARY TABLE t SELECT * FROM u", "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`", "ALTER SEQUENCE s RESTART 5",
	},
	"unknown": {"FROBNICATE t", "CREATE GADGET g", "CALL p()", "DROP TABLE `t", "TRUNCATE", "BEGIN NOT ATOMIC DELETE FROM t; END", "UPDATE t SET a = 'x", "XA START 0x1"},

	"xa-start 6162,,1":    {"XA START X'6162',X'',1", "xa begin 'ab'"},
	"xa-end 6a,62,7":      {"XA END X'6A',X'62',7"},
	"xa-commit 61,,1":     {"XA COMMIT X'61',X'',1", "XA COMMIT X'61',X'',1 ONE PHASE"},
	"xa-rollback 61,62,1": {"XA ROLLBACK 'a', 'b'"},

	"ddl reshaped=t": {
		"CREATE TABLE t (a INT)", "CREATE TABLE IF NOT EXISTS d.t LIKE u", "CREATE TABLE `t` (`select` INT COMMENT 'select') START TRANSACTION", "CREATE SEQUENCE t",
		"CREATE TABLE t (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))",
		"ALTER TABLE t ADD a INT", "ALTER TABLE t ADD INDEX (a), DROP b", "ALTER TABLE t RENAME COLUMN a TO b", "ALTER TABLE t ADD `key` INT",
		"ALTER TABLE t CHANGE engine e INT", "ALTER TABLE t CONVERT TO CHARACTER SET latin1", "ALTER TABLE t ADD SYSTEM VERSIONING",
		"ALTER ONLINE TABLE IF EXISTS t WAIT 5 MODIFY a ENUM('a,b', 'DROP PARTITION')", "SET STATEMENT a=1, b='for' FOR ALTER TABLE t DROP c",
	},
	"ddl rekeyed=t": {
		"CREATE UNIQUE INDEX i USING BTREE ON t (a)", "CREATE SPATIAL INDEX i ON d.t (a)", "DROP INDEX IF EXISTS `on` ON t NOWAIT",
		"ALTER TABLE t", "ALTER TABLE t NOWAIT ADD KEY (a, b), DROP INDEX i, ALGORITHM=INPLACE, LOCK NONE", "ALTER TABLE t RENAME INDEX a TO b",
		"/*!40000 ALTER TABLE `t` DISABLE KEYS */", "ALTER TABLE t ENGINE=InnoDB STATS_PERSISTENT=1, PAGE_COMPRESSED=1", "ALTER TABLE t ALTER a SET DEFAULT 1",
		"ALTER TABLE t ADD CONSTRAINT f FOREIGN KEY (a) REFERENCES u (b) ON DELETE CASCADE", "ALTER TABLE t REMOVE PARTITIONING",
		"ALTER TABLE t ADD PARTITION (PARTITION p VALUES IN (9))", "ALTER TABLE t REORGANIZE PARTITION a, b INTO (PARTITION c VALUES LESS THAN (9))",
		"ALTER TABLE t ANALYZE PARTITION a, b", "ALTER TABLE t COMMENT 'ENGINE=BLACKHOLE'", "ALTER TABLE t /* 99999 DROP a, */ FORCE",
	},
	"ddl rekeyed=t replaced=t": {
		"ALTER TABLE t DROP PARTITION a, b", "ALTER TABLE t ALGORITHM=INPLACE, TRUNCATE PARTITION ALL", "ALTER TABLE t DISCARD TABLESPACE",
		"ALTER TABLE t IMPORT PARTITION p TABLESPACE", "ALTER IGNORE TABLE t ADD UNIQUE (a)", "ALTER TABLE t COMMENT 'x' ENGINE 'blackhole'",
		"ALTER TABLE t REORGANIZE PARTITION a INTO (PARTITION c VALUES IN (9))", "ALTER TABLE t UNION=(a, b)",
	},
	"ddl rekeyed=t replaced=t,e.u":          {"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE e.u WITHOUT VALIDATION"},
	"ddl reshaped=u rekeyed=t replaced=t,u": {"ALTER TABLE t CONVERT PARTITION p TO TABLE u", "ALTER TABLE t CONVERT TABLE u TO PARTITION p VALUES IN (1)"},
	"ddl replaced=t":                        {"TRUNCATE t", "truncate table `d` . `t` WAIT 1", "TRUNCATE -- x\n # y\n /*!50100 t*/", "TRUNCATE .t;"},
	"ddl replaced=db1.table":                {"TRUNCATE db1.table"},
	"ddl replaced=table.1a":                 {"TRUNCATE table.1a"},
	"ddl replaced=a`b.c":                    {"TRUNCATE `a``b.c`"},
	"ddl reshaped=t replaced=t": {
		"DROP TABLE IF EXISTS `t`,`t` /* generated by server */", "CREATE OR REPLACE TABLE t (a INT)", "CREATE TABLE t (a INT) (SELECT 1)",
		"CREATE TABLE t AS TABLE u", "CREATE TABLE t VALUES ROW(1)",
	},
	"ddl reshaped=t replaced=t calls=f": {"CREATE TABLE t (a DATETIME(3)) SELECT f(1)"},
	"ddl reshaped=t,e.u replaced=t,e.u": {"DROP TABLES t, e.u", "RENAME TABLE t NOWAIT TO e.u", "ALTER TABLE t RENAME e.u", "ALTER TABLE t ADD a INT, RENAME TO e.u"},
	"ddl database=x":                    {"DROP DATABASE x", "DROP SCHEMA IF EXISTS `x`", "CREATE OR REPLACE DATABASE x"},

	"ddl reshaped=t,_t_del,_t_gho replaced=_t_del,_t_gho":   {"rename /* gh-ost */ table `d`.`t` to `d`.`_t_del`, `d`.`_t_gho` to `d`.`t`"},
	"ddl reshaped=t,_t_old,__t_new replaced=_t_old,__t_new": {"RENAME TABLE t TO _t_old, __t_new TO t"},
	"ddl reshaped=t,old,t_new replaced=t,old,t_new":         {"RENAME TABLE t TO old, t_new TO t"},
	"ddl reshaped=_t_new,t replaced=_t_new,t":               {"RENAME TABLE _t_new TO t"},

	"write t insert-only": {
		"INSERT INTO t (a, b) VALUES (1, 'it''s \\' f('), (INSERT('a', 1, 1, 'b'), REPLACE('a', 'b', 'c'))", "INSERT LOW_PRIORITY IGNORE d.t(a) VALUE (1)",
		"INSERT t WITH c (a) AS (SELECT 1) SELECT CONVERT(a, DATETIME(3)) FROM (SELECT 1) s (a) WHERE MATCH (a) AGAINST ('x') = ANY (SELECT 1)",
		"INSERT t SELECT * FROM u WHERE u.update IN (1) AND @delete FOR UPDATE", "LOAD DATA LOCAL INFILE 'x' IGNORE INTO TABLE `t` FIELDS ESCAPED BY '\\\\' (a)",
	},
	"write t": {
		"REPLACE t SET a = 1", "INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = VALUES(a)", "LOAD DATA INFILE 'x' REPLACE INTO TABLE t",
		"UPDATE IGNORE t SET a = (SELECT b FROM u, v), c = 1. WHERE a--1 ORDER BY a, b", "UPDATE t FOR PORTION OF p FROM 1 TO 2 SET a = 1",
		"UPDATE u JOIN t AS x USING (id) SET x.a = u.a, x.b = 2", "UPDATE u, d.t SET d.t.a = 1", "UPDATE u t, t u SET u.a = 1",
		"UPDATE (u FORCE INDEX FOR JOIN (i) LEFT JOIN t PARTITION (p, q) x ON (1)) JOIN (SELECT a, b FROM v) s SET x.a = 1",
		"WITH c AS (SELECT 1 FROM u) UPDATE t, c SET t.a = 1", "ANALYZE FORMAT=JSON DELETE FROM t",
		"DELETE FROM t", "DELETE QUICK FROM t AS x WHERE a IN (SELECT a FROM u) ORDER BY a, b LIMIT 1", "DELETE HISTORY FROM t BEFORE SYSTEM_TIME 5",
		"DELETE x FROM u STRAIGHT_JOIN t x", "DELETE d.t.* FROM t, u", "DELETE FROM x USING (t x JOIN u USING (a))",
	},
	"write t,u":                         {"UPDATE t, u SET a = 1", "UPDATE t a JOIN u b ON a.x = b.x SET b.y = IF(1, 2, 3), a.y = 1", "DELETE a, u FROM t a, u, v"},
	"write calls=e.f":                   {"SELECT `e`.`f`(1)", "DO e.f (1)", "CREATE TEMPORARY TABLE t SELECT e.f()"},
	"write t calls=f,g,h":               {"UPDATE t JOIN u ON f(1) SET t.a = g(f(2)) WHERE NOT (h())"},
	"write t calls=e.value insert-only": {"INSERT INTO t (a) VALUES (e.value(1))"},
}

func TestClassify(t *testing.T) {
	for want, statements := range cases {
		for _, sql := range statements {
			assert.Equal(t, want, summary(Classify([]byte(sql), Options{Database: "d"})), sql)
		}
	}
}

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		options   Options
		sql, want string
	}{
		{Options{SQLMode: ansiQuotes}, `TRUNCATE "d"."a\"`, `ddl replaced=a\`},
		{Options{SQLMode: noBackslashEscapes}, `DO '\', d.f()`, "write calls=f"},
		{Options{Charset: "gbk"}, "DO '\x81\\', d.f()", "write calls=f"},
		{Options{Charset: "sjis"}, "TRUNCATE d.`\x83`\x95\\`", "ddl replaced=チ表"},
		{Options{Charset: "latin1"}, "TRUNCATE d.caf\xe9", "ddl replaced=café"},
		{Options{Charset: "latin1"}, "TRUNCATE d.café", "ddl replaced=cafÃ©,café"},
		{Options{Charset: "gbk"}, "TRUNCATE d.`商`", "ddl replaced=商"},
		{Options{Charset: "dec8"}, "TRUNCATE d.caf\xe9", "unknown"},
		{Options{Charset: "swe7"}, "TRUNCATE d.t", "unknown"},
		{Options{Charset: "binary"}, "TRUNCATE d.café", "ddl replaced=café"},
		{Options{Database: "D", FoldCase: true}, "DROP TABLE T, E.É", "ddl reshaped=t,e.é replaced=t,e.é"},
		{Options{MariaDB: true}, "ALTER /*M!100100 IGNORE */ TABLE d.t", "ddl rekeyed=t replaced=t"},
		{Options{}, "ALTER /*M!100100 IGNORE */ TABLE d.t", "ddl rekeyed=t"},
		{Options{MariaDB: true}, "DELETE FROM d.t RETURNING a, b", "write t"},
	} {
		assert.Equal(t, c.want, summary(Classify([]byte(c.sql), c.options)), c.sql)
	}
}

func TestWrites(t *testing.T) {
	for body, want := range map[string]string{
		"SET NEW.a = f(OLD.update)":           "write calls=f",
		"INSERT INTO log VALUES (NEW.id)":     "write log insert-only",
		"BEGIN IF 1 THEN CALL p; END IF; END": "unknown",
		`l: BEGIN DECLARE n VARCHAR(9); SELECT a INTO n FROM r FOR UPDATE;
			IF (n) THEN UPDATE a SET x = 1; ELSE DELETE FROM e.b; INSERT c SET y = g(); END IF; END l`: "write a,e.b,c calls=g",
	} {
		assert.Equal(t, want, summary(Writes([]byte(body), Options{Database: "d"})), body)
	}
}

func TestTransactionBoundsDoNotAllocate(t *testing.T) {
	begin, commit := []byte("BEGIN"), []byte("COMMIT")
	require.Zero(t, testing.AllocsPerRun(10, func() {
		Classify(begin, Options{})
		Classify(commit, Options{})
	}))
}

func TestHugeStatementsTakeLinearTime(t *testing.T) {
	const count = 200_000
	var tables strings.Builder
	for i := range count {
		fmt.Fprintf(&tables, "t%d,", i)
	}
	for _, sql := range []string{
		"INSERT INTO t VALUES " + strings.Repeat("(1, 'abc', f(2)),", count) + "(1)",
		"DROP TABLE " + tables.String() + "t",
		"DELETE " + tables.String() + "t FROM " + tables.String() + "t",
		"UPDATE " + strings.Repeat("(", count) + "t" + strings.Repeat(")", count) + " SET a = 1",
	} {
		start := time.Now()
		s := Classify([]byte(sql), Options{})
		require.Less(t, time.Since(start), 30*time.Second) // quadratic time would be minutes
		require.NotEqual(t, Unknown, s.Kind)
		require.LessOrEqual(t, len(s.Calls), 1)
	}
}

func FuzzClassify(f *testing.F) {
	for _, statements := range cases {
		for i, sql := range statements {
			f.Add(sql, uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, sql string, choice uint8) {
		o := Options{
			Database: "d",
			Charset:  []string{"", "latin1", "gbk", "sjis"}[choice%4],
			SQLMode:  []uint64{0, ansiQuotes | noBackslashEscapes}[choice/4%2],
			MariaDB:  choice&8 != 0,
		}
		Writes([]byte(sql), o)
		require.Equal(t, Classify([]byte(sql), o), Classify([]byte("/* DROP TABLE x */ "+sql), o))
	})
}
