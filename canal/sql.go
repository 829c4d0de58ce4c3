package canal

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// queryTimeout bounds the daemon's own small queries, so that a silent link is an error.
const (
	queryTimeout   = 3 * time.Second
	catalogTimeout = 2 * time.Minute
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// result is a small result set as text, with NULL as "".
type result struct {
	columns []string
	rows    [][]string
}

func query(ctx context.Context, db querier, statement string, args ...any) (result, error) {
	found, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return result{}, err
	}
	defer found.Close()
	var r result
	if r.columns, err = found.Columns(); err != nil {
		return result{}, err
	}
	err = eachRow(found, len(r.columns), func(raw []sql.RawBytes) error {
		row := make([]string, len(raw))
		for i, value := range raw {
			row[i] = string(value)
		}
		r.rows = append(r.rows, row)
		return nil
	})
	return r, err
}

func eachRow(found *sql.Rows, width int, each func([]sql.RawBytes) error) error {
	raw, targets := make([]sql.RawBytes, width), make([]any, width)
	for i := range raw {
		targets[i] = &raw[i]
	}
	for found.Next() {
		for i := range raw {
			if raw[i] == nil { // or Scan would give an empty string as nil, like NULL
				raw[i] = sql.RawBytes{}
			}
		}
		if err := found.Scan(targets...); err != nil {
			return err
		}
		if err := each(raw); err != nil {
			return err
		}
	}
	return found.Err()
}

// settings holds named values. Names are in lower case and in MySQL's present
// words, source and replica, whichever words the server uses.
type settings map[string]string

var presentWords = strings.NewReplacer("master", "source", "slave", "replica")

func (s settings) set(name, value string) { s[presentWords.Replace(strings.ToLower(name))] = value }

// pairs reads the result of SHOW VARIABLES or SHOW STATUS.
func (r result) pairs() settings {
	s := settings{}
	for _, row := range r.rows {
		s.set(row[0], row[1])
	}
	return s
}

// record reads one row by the names of its columns.
func (r result) record(row int) settings {
	s := settings{}
	for i, name := range r.columns {
		s.set(name, r.rows[row][i])
	}
	return s
}

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }
