package rows

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/internal/testserver"
	"unstale/internal/testserver/randomsql"
)

var tableCount = flag.Uint64("tables", 12, "how many random tables to try on each server")

func TestAgainstServers(t *testing.T) {
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newSource(t, version)
		for _, metadata := range metadataSettings(version) {
			if metadata != "" {
				s.exec("SET GLOBAL binlog_row_metadata = " + metadata)
			}
			for _, c := range oddities {
				if slices.Contains(c.on, version) {
					t.Run(metadata+"/"+c.name, func(t *testing.T) { c.check(s.in(t)) })
				}
			}
			for seed := range *tableCount {
				t.Run(fmt.Sprint(metadata, "/random/", seed), func(t *testing.T) { checkRandomTable(s.in(t), seed) })
			}
		}
	})
}

func metadataSettings(version testserver.MySQLVersion) []string {
	switch version {
	case testserver.MySQL57:
		return []string{""}
	case testserver.MariaDB:
		return []string{"NO_LOG", "MINIMAL", "FULL"}
	default:
		return []string{"MINIMAL", "FULL"}
	}
}

func checkRandomTable(s *source, seed uint64) {
	table := randomsql.NewTable("d.t", []int{1, 8, 9, 40, 100, 300}[seed%6], s.server.Version, seed)
	if s.server.Version == testserver.MariaDB {
		s.exec(fmt.Sprintf("SET GLOBAL mysql56_temporal_format = %t, GLOBAL log_bin_compress = %t", seed%5 != 4, seed%4 == 3))
		defer s.exec("SET GLOBAL mysql56_temporal_format = ON, GLOBAL log_bin_compress = OFF")
	}
	s.exec("DROP TABLE IF EXISTS t")
	s.exec(table.Create())
	for range 3 {
		columns := s.layout()
		var before []string
		for _, statement := range []string{table.Insert(1), table.Update(1, 2), table.Update(2, 3), table.Delete(3)} {
			event := s.write(statement)
			stored, err := table.Rows(s.t.Context(), s.server)
			require.NoError(s.t, err)
			var after []string
			for _, row := range stored {
				for _, c := range columns {
					value, hasValue := row[c.Name]
					if !hasValue {
						value = isNull
					}
					after = append(after, value)
				}
			}
			s.requireRow(event, columns, before, after)
			before = after
		}
		s.exec(table.Alter(0))
	}
}

// requireRow checks an event's only row: whole, by the map's own columns, and with most columns stepped over.
func (s *source) requireRow(event logged, columns []change.Column, before, after []string) {
	check := func(columns []change.Column, needs change.Needs) {
		rows := event.walk(s.t, columns, needs)
		require.Len(s.t, rows, 1)
		for _, i := range needs.Columns {
			if before != nil {
				assert.Equal(s.t, before[i], rows[0].before[i], "%+v", columns[i])
			}
			if after != nil {
				assert.Equal(s.t, after[i], rows[0].after[i], "%+v", columns[i])
			}
			if before != nil && after != nil && before[i] != after[i] {
				assert.True(s.t, rows[0].changed[i], "%+v", columns[i])
			}
		}
	}
	check(columns, everything(columns))
	check(columns, change.Needs{Columns: []int{len(columns) * 2 / 3}})

	if m := event.parseMap(s.t); m.hasNames {
		charsets := map[string]string{}
		for _, c := range s.query("SELECT ID, CHARACTER_SET_NAME FROM information_schema.COLLATIONS") {
			charsets[c[0]] = c[1]
		}
		own := m.Columns(func(id uint64) string { return charsets[strconv.FormatUint(id, 10)] }, columns...)
		require.Len(s.t, own, len(columns))
		check(own, everything(own))
	}
}

var (
	onMariaDB = []testserver.MySQLVersion{testserver.MariaDB}
	onMySQL8  = []testserver.MySQLVersion{testserver.MySQL80, testserver.MySQL84, testserver.MySQL96}
	onMySQL   = append([]testserver.MySQLVersion{testserver.MySQL57}, onMySQL8...)
	onAll     = slices.Concat(onMySQL, onMariaDB)
)

type oddity struct {
	name                string
	on                  []testserver.MySQLVersion
	setup, write, reset string
	// Values are joined by "|", and changes are a 0 or 1 for each column.
	before, after, changed string
}

const (
	minimal   = "; SET binlog_row_image = MINIMAL"
	fullImage = "SET binlog_row_image = FULL"
)

var oddities = []oddity{
	{
		name: "functional indexes", on: onMySQL8,
		setup: `CREATE TABLE t (a INT, j JSON, INDEX ((a + 1)), INDEX ((CAST(j->'$.x' AS CHAR(9) ARRAY))), INDEX ((CAST(j->'$.y' AS UNSIGNED ARRAY))),
			INDEX ((CAST(j->'$.z' AS DECIMAL(5,2) ARRAY))), INDEX ((CAST(j->'$.z' AS TIME(2) ARRAY))), INDEX ((CAST(j->'$.z' AS DATE ARRAY))),
			INDEX ((CAST(j->'$.z' AS DATETIME ARRAY))), INDEX ((CAST(j->'$.z' AS BINARY(300) ARRAY))), INDEX ((CAST(a AS CHAR(9) CHARSET gbk))));
			ALTER TABLE t ADD b VARCHAR(5) CHARSET latin1, ADD c INT UNSIGNED; INSERT INTO t VALUES (1, '{"x":["p"],"y":[1]}', 'é', 4000000000)`,
		write:  "UPDATE t SET a = 2",
		before: `1|{"x": ["p"], "y": [1]}|é|4000000000`, after: `2|{"x": ["p"], "y": [1]}|é|4000000000`, changed: "1000",
	},
	{
		name: "hidden generated primary key", on: onMySQL8,
		setup: `SET sql_generate_invisible_primary_key = ON, show_gipk_in_create_table_and_information_schema = OFF;
			CREATE TABLE t (a INT, b TEXT)`,
		write: "INSERT INTO t VALUES (7, 'x')", after: "7|x",
		reset: "SET sql_generate_invisible_primary_key = OFF, show_gipk_in_create_table_and_information_schema = ON",
	},
	{
		name: "long unique hash", on: onMariaDB,
		setup: "CREATE TABLE t (a TEXT, UNIQUE (a)); ALTER TABLE t ADD b INT",
		write: "INSERT INTO t VALUES ('x', 7)", after: "x|7",
	},
	{
		name: "delete from a versioned table", on: onMariaDB,
		setup: `CREATE TABLE t (a TEXT, UNIQUE (a)) WITH SYSTEM VERSIONING; SET system_versioning_alter_history = KEEP;
			ALTER TABLE t ADD b INT; INSERT INTO t VALUES ('x', 7)`,
		write: "DELETE FROM t", before: "x|7", after: "x|7", changed: "11",
	},
	{
		name: "update of a versioned table", on: onMariaDB,
		setup: "CREATE TABLE t (a INT, b INT) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1, 7)",
		write: "UPDATE t SET b = 8", before: "1|7", after: "1|8", changed: "01",
	},
	{
		name: "invisible column", on: slices.Concat(onMySQL8, onMariaDB),
		setup: "CREATE TABLE t (a INT DEFAULT 3 INVISIBLE, b INT)",
		write: "INSERT INTO t VALUES (7)", after: "3|7",
	},
	{
		name: "virtual column in an update", on: onAll,
		setup: "CREATE TABLE t (id INT PRIMARY KEY, a INT, v INT AS (a + 1) VIRTUAL, w INT AS (id + 1) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 5)",
		write: "UPDATE t SET a = 6", before: "1|5|6|2", after: "1|6|7|2", changed: "0110",
	},
	{
		name: "virtual column in a delete", on: onAll,
		setup: "CREATE TABLE t (id INT PRIMARY KEY, a INT, v INT AS (a + 1) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 5), (2, 8)",
		write: "DELETE FROM t WHERE id = 1", before: "1|5|6",
	},
	{
		name: "virtual column in a minimal update", on: onAll,
		setup: "CREATE TABLE t (id INT, a INT, v INT AS (a + 1) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 5)" + minimal,
		write: "UPDATE t SET a = 6", before: "1|5|6", after: "1|6|7", changed: "011", reset: fullImage,
	},
	{
		name: "virtual column in a minimal update by key", on: onMySQL,
		setup: "CREATE TABLE t (id INT PRIMARY KEY, a INT, v INT AS (a + 1) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 5)" + minimal,
		write: "UPDATE t SET a = 6", before: "1|<unknown>|<unknown>", after: "1|6|7", changed: "011", reset: fullImage,
	},
	{
		name: "virtual text in an update without blobs", on: onMySQL,
		setup: `CREATE TABLE t (id INT PRIMARY KEY, a INT, v TEXT AS (a + 1) VIRTUAL, w TEXT AS (a + 2) STORED); INSERT INTO t (id, a) VALUES (1, 5);
			SET binlog_row_image = NOBLOB`,
		write: "UPDATE t SET a = 6", before: "1|5|<unknown>|<unknown>", after: "1|6|7|8", changed: "0111", reset: fullImage,
	},
	{
		name: "virtual text in an update without blobs or a key", on: onMariaDB,
		setup: "CREATE TABLE t (a INT, v TEXT AS (a + 1) VIRTUAL); INSERT INTO t (a) VALUES (5); SET binlog_row_image = NOBLOB",
		write: "UPDATE t SET a = 6", before: "5|6", after: "6|7", changed: "11", reset: fullImage,
	},
	{
		name: "virtual text in a delete", on: onAll,
		setup: `CREATE TABLE t (id INT PRIMARY KEY, a TEXT, v TEXT AS (CONCAT(a, 'x')) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 'a'), (2, 'b')`,
		write: "DELETE FROM t WHERE id = 1", before: "1|a|ax",
	},
	{
		name: "virtual text in an update", on: onAll,
		setup: `CREATE TABLE t (id INT PRIMARY KEY, a TEXT, v TEXT AS (CONCAT(a, 'x')) VIRTUAL); INSERT INTO t (id, a) VALUES (1, 'a'), (2, 'b')`,
		write: "UPDATE t SET a = 'c' WHERE id = 1", before: "1|a|ax", after: "1|c|cx", changed: "011",
	},
	{
		name: "minimal update", on: onAll,
		setup: "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 2, 3)" + minimal,
		write: "UPDATE t SET b = NULL", before: "1|<unknown>|<unknown>", after: "1|<unknown>|<null>", changed: "001", reset: fullImage,
	},
	{
		name: "minimal insert of defaults", on: onMySQL,
		setup: "CREATE TABLE t (a INT DEFAULT 1)" + minimal,
		write: "INSERT INTO t VALUES ()", after: "<unknown>", reset: fullImage,
	},
	{
		name: "partial JSON", on: onMySQL8,
		setup: `CREATE TABLE t (i JSON, j JSON, k JSON, a INT); INSERT INTO t VALUES ('1', '[1, "some long padding"]', '2', 1);
			SET binlog_row_value_options = PARTIAL_JSON`,
		write:  "UPDATE t SET j = JSON_SET(j, '$[0]', 2), k = '3'",
		before: `1|[1, "some long padding"]|2|1`, after: "1|<unknown>|3|1", changed: "0110", reset: "SET binlog_row_value_options = ''",
	},
	{
		name: "labels that information_schema garbles", on: onAll,
		setup: `CREATE TABLE t (a ENUM('🙂', 'x'), b ENUM('🙂', 'x'), c SET('x', '🙂'), d ENUM('?', 'a\nb', 'x') CHARSET latin1,
			e ENUM('a,b', X'ff') CHARSET binary) CHARSET utf8mb4`,
		write: "INSERT INTO t VALUES (1, 2, 3, 1, 2)", after: "<unknown>|x|<unknown>|?|<unknown>",
	},
}

func (c oddity) check(s *source) {
	s.exec("DROP TABLE IF EXISTS t; " + c.setup)
	if c.reset != "" {
		defer s.exec(c.reset)
	}
	event, columns := s.write(c.write), s.layout()
	rows := event.walk(s.t, columns, everything(columns))
	require.Len(s.t, rows, 1)
	var changed strings.Builder
	for _, differs := range rows[0].changed {
		changed.WriteString(map[bool]string{false: "0", true: "1"}[differs])
	}
	require.Equal(s.t, []string{c.before, c.after, c.changed},
		[]string{strings.Join(rows[0].before, "|"), strings.Join(rows[0].after, "|"), changed.String()})
}
