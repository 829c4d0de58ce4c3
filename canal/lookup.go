package canal

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/change"
)

const lookupTimeout = 10 * time.Second

var (
	leadingSelect = regexp.MustCompile(`(?i)^\s*SELECT\b`)
	// The server is told the limit too, or it would go on with a query that we have given up.
	limitedSelect = fmt.Sprintf("/*M! SET STATEMENT max_statement_time = %d FOR */ SELECT /*+ MAX_EXECUTION_TIME(%d) */",
		int(lookupTimeout.Seconds()), lookupTimeout.Milliseconds())
)

// Select runs a look-up. It calls begin with the columns of the result, and
// what begin returns with each row. The row's memory is reused.
func (s *Source) Select(ctx context.Context, l change.Lookup, begin func([]change.Column) func([]change.Value) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout+queryTimeout)
	defer cancel()
	args := make([]any, len(l.Args))
	for i, arg := range l.Args {
		args[i] = parameter(arg)
	}
	found, err := s.lookups.query(ctx, s.pool, l.SQL, args)
	if err != nil {
		return s.explainQuery(err)
	}
	defer found.Close()
	types, err := found.ColumnTypes()
	if err != nil {
		return s.explainQuery(err)
	}
	columns := make([]change.Column, len(types))
	for i, t := range types {
		name, unsigned := strings.CutPrefix(t.DatabaseTypeName(), "UNSIGNED ")
		columns[i] = change.Column{Name: t.Name(), Type: strings.ToLower(name), Unsigned: unsigned}
	}
	each, row := begin(columns), make([]change.Value, len(columns))
	return s.explainQuery(eachRow(found, len(columns), func(raw []sql.RawBytes) error {
		for i, text := range raw {
			switch {
			case text == nil:
				row[i] = change.Value{State: change.Null}
			case columns[i].Type == "bit":
				row[i] = change.Value{State: change.Known, Text: strconv.AppendUint(nil, mysql.BFixedLengthInt(text), 10)}
			default:
				row[i] = change.Value{State: change.Known, Text: text}
			}
		}
		return each(row)
	}))
}

// statements keeps look-ups prepared, which halves their round trips.
type statements struct {
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

// maxStatements spares the server's max_prepared_stmt_count, which the application shares.
const maxStatements = 64

func (s *statements) query(ctx context.Context, db *sql.DB, text string, args []any) (*sql.Rows, error) {
	s.mu.Lock()
	statement, full := s.prepared[text], len(s.prepared) >= maxStatements
	s.mu.Unlock()
	if statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	limited := leadingSelect.ReplaceAllLiteralString(text, limitedSelect)
	if full {
		return db.QueryContext(ctx, limited, args...)
	}
	statement, err := db.PrepareContext(ctx, limited) // it lasts as long as the pool
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.prepared[text] == nil {
		s.prepared[text] = statement
	} else {
		defer statement.Close() // another look-up was quicker
	}
	s.mu.Unlock()
	return statement.QueryContext(ctx, args...)
}

func parameter(arg change.Arg) any {
	switch arg.Kind {
	case change.NullArg:
		return nil
	case change.IntegerArg:
		if n, err := strconv.ParseInt(string(arg.Text), 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(string(arg.Text), 10, 64); err == nil {
			return n
		}
	case change.TextArg, change.BinaryArg:
	}
	return string(arg.Text)
}

// Exist tells for each list of arguments whether statement, a SELECT, finds a row.
func (s *Source) Exist(ctx context.Context, statement string, arguments [][]string) ([]bool, error) {
	const perQuery = 200
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	exist := make([]bool, 0, len(arguments))
	for some := range slices.Chunk(arguments, perQuery) {
		var args []any
		for _, arg := range slices.Concat(some...) {
			args = append(args, arg)
		}
		// Without a name of its own, each column would be named by its whole text.
		tests := strings.Repeat(", EXISTS("+statement+") AS e", len(some))[1:]
		found, err := query(ctx, s.pool, "SELECT"+tests, args...)
		if err != nil {
			return nil, s.explainQuery(err)
		}
		for _, answer := range found.rows[0] {
			exist = append(exist, answer == "1")
		}
	}
	return exist, nil
}

// QueryError is the server's refusal of a statement, as opposed to a failure to reach it.
type QueryError struct {
	Number  uint16
	Message string
}

func (e *QueryError) Error() string { return fmt.Sprintf("MySQL error %d: %s", e.Number, e.Message) }

// explainQuery keeps the server's text only where it is known not to quote a value.
func (s *Source) explainQuery(err error) error {
	switch number, message := serverError(err); number {
	case 0, mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_CON_COUNT_ERROR, mysql.ER_SERVER_SHUTDOWN:
		return s.explain(err)
	case mysql.ER_PARSE_ERROR, mysql.ER_BAD_FIELD_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_NO_DB_ERROR,
		mysql.ER_NON_UNIQ_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR,
		mysql.ER_PROCACCESS_DENIED_ERROR, mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_SUBQUERY_NO_1_ROW, mysql.ER_CANT_AGGREGATE_2COLLATIONS:
		return &QueryError{number, message}
	case errQueryTimeout, errStatementTimeout:
		return &QueryError{number, fmt.Sprintf("it took longer than %s; give it an index", lookupTimeout)}
	default:
		return &QueryError{number, "its text is left out, since it may quote a row"}
	}
}
