package rows

import (
	"database/sql"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"

	"unstale/internal/change"
	"unstale/internal/testserver"
	"unstale/internal/testserver/randomsql"
)

// How tests spell the values that have no text.
const isNull, isUnknown = "<null>", "<unknown>"

func eastOfGreenwich(int64) (int, error) { return 5*3600 + 45*60, nil }

// source is a real server, with one session on it.
type source struct {
	t      *testing.T
	server *testserver.MySQL
	db     *sql.DB
}

func newSource(t *testing.T, version testserver.MySQLVersion) *source {
	t.Helper()
	server := testserver.NewMySQL(t, testserver.MySQLOptions{Version: version, Flags: []string{"--default-time-zone=+05:45"}})
	require.NoError(t, server.Exec(t.Context(), "CREATE DATABASE d"))
	db, err := server.Open("d")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	s := &source{t, server, db}
	s.exec(randomsql.Session)
	return s
}

// in returns the same source for a subtest.
func (s *source) in(t *testing.T) *source { return &source{t, s.server, s.db} }

func (s *source) exec(statement string) {
	s.t.Helper()
	_, err := s.db.ExecContext(s.t.Context(), statement)
	require.NoError(s.t, err, statement)
}

func (s *source) query(query string) [][]string {
	s.t.Helper()
	rows, err := s.db.QueryContext(s.t.Context(), query)
	require.NoError(s.t, err, query)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(s.t, err)
	var result [][]string
	for rows.Next() {
		values, targets, texts := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(s.t, rows.Scan(targets...))
		for i, value := range values {
			if texts[i] = value.String; !value.Valid {
				texts[i] = isNull
			}
		}
		result = append(result, texts)
	}
	require.NoError(s.t, rows.Err())
	return result
}

func (s *source) layout() []change.Column {
	s.t.Helper()
	var columns []change.Column
	for _, c := range s.query(`SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, COALESCE(CHARACTER_SET_NAME, '')
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = 'd' AND TABLE_NAME = 't' ORDER BY ORDINAL_POSITION`) {
		columns = append(columns, Describe(c[0], c[1], c[2], c[3]))
	}
	return columns
}

// logged is a rows event with its table map.
type logged struct {
	tableMap []byte
	kind     replication.EventType
	body     []byte
	mariadb  bool
}

// write runs a statement and returns the first rows event that it logs.
func (s *source) write(statement string) logged {
	s.t.Helper()
	start, err := s.server.BinlogEnd(s.t.Context())
	require.NoError(s.t, err)
	s.exec(statement)
	file, err := os.ReadFile(filepath.Join(s.server.DataDir(), start.File))
	require.NoError(s.t, err)
	event := logged{mariadb: s.server.Version == testserver.MariaDB}
	for rest := file[start.Offset:]; !IsRowsEvent(event.kind); {
		require.NotEmpty(s.t, rest, "no rows were logged for %s", statement)
		size := binary.LittleEndian.Uint32(rest[9:])
		event.kind = replication.EventType(rest[4])
		event.body, rest = rest[replication.EventHeaderSize:size-replication.BinlogChecksumLength], rest[size:]
		if event.kind == replication.TABLE_MAP_EVENT {
			event.tableMap = event.body
		}
	}
	return event
}

func (l logged) parseMap(t *testing.T) *Map {
	t.Helper()
	m, err := ParseMap(l.tableMap, l.mariadb)
	require.NoError(t, err)
	return m
}

// speltRow is a change.Row that outlives the walk.
type speltRow struct {
	before, after []string
	changed       []bool
}

func (l logged) walk(t *testing.T, columns []change.Column, needs change.Needs) []speltRow {
	t.Helper()
	m := l.parseMap(t)
	require.True(t, m.Fits(columns), "%+v\n%+v", m.fields, columns)
	var rows []speltRow
	require.NoError(t, NewWalker(m, columns, needs, eastOfGreenwich).Walk(l.kind, l.body, func(row *change.Row) {
		rows = append(rows, speltRow{texts(row.Before), texts(row.After), append([]bool(nil), row.Changed...)})
	}))
	return rows
}

func texts(values []change.Value) []string {
	var texts []string
	for _, value := range values {
		texts = append(texts, [...]string{change.Unknown: isUnknown, change.Null: isNull, change.Known: string(value.Text)}[value.State])
	}
	return texts
}

func everything(columns []change.Column) change.Needs {
	var needs change.Needs
	for i := range columns {
		needs.Columns = append(needs.Columns, i)
	}
	return needs
}
