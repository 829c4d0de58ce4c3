package canal

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/change"
)

// Account is who the server takes the source's user for.
type Account struct {
	Name string // 'user'@'host', as GRANT takes it
	Grants
}

// Account logs in and reads the account.
func (s *Source) Account(ctx context.Context) (Account, error) {
	soon, cancel := context.WithTimeout(ctx, dialTimeout+queryTimeout)
	defer cancel()
	var current string
	if err := s.pool.QueryRowContext(soon, "SELECT CURRENT_USER()").Scan(&current); err != nil {
		return Account{}, s.explain(err)
	}
	at := max(0, strings.LastIndexByte(current, '@'))
	grants, err := s.Grants(ctx)
	return Account{quoteText(current[:at]) + "@" + quoteText(strings.TrimPrefix(current[at:], "@")), grants}, err
}

// Grant is the statement that gives the account privileges on something, such as *.*.
func (a Account) Grant(privileges, on string) string {
	return fmt.Sprintf("GRANT %s ON %s TO %s;", privileges, on, a.Name)
}

// MissingReplication lists the privileges that the account lacks to read the binlog.
func (a Account) MissingReplication() (missing []string) {
	// Each is followed by the other names under which a server may show it.
	for _, names := range [][]string{{"REPLICATION SLAVE", "REPLICATION REPLICA"}, {"REPLICATION CLIENT", "BINLOG MONITOR", "SUPER"}} {
		if !slices.ContainsFunc(names, func(name string) bool { return a.Allow(name, change.Table{}) }) {
			missing = append(missing, names[0])
		}
	}
	return missing
}

// Hides reports whether the account may not read a table. The server then does not tell whether it exists.
func (s *Source) Hides(ctx context.Context, t change.Table) (bool, error) {
	_, err := catalog{source: s}.query(ctx, "SELECT * FROM "+t.SQL()+" LIMIT 0")
	if number, _ := serverError(err); number != 0 {
		return isDenial(number), nil
	}
	return false, s.explain(err)
}

func isDenial(number uint16) bool {
	return number == mysql.ER_TABLEACCESS_DENIED_ERROR || number == mysql.ER_COLUMNACCESS_DENIED_ERROR || number == mysql.ER_DBACCESS_DENIED_ERROR
}

const anyName = "(`(?:[^`]|``)+`|[\\w$\\x{80}-\\x{10FFFF}]+)"

// tableReference finds the qualified names that stand where a table may. After a comma, so may a column.
var tableReference = regexp.MustCompile(`((?i:\bFROM|\bJOIN)|,)[\s(]*` + anyName + `\s*\.\s*` + anyName)

// HiddenFrom lists the tables of a look-up that the account may not read.
func (s *Source) HiddenFrom(ctx context.Context, l change.Lookup) (hidden []change.Table, err error) {
	enough := errors.New("no row is wanted")
	err = s.Select(ctx, l, func([]change.Column) func([]change.Value) error {
		return func([]change.Value) error { return enough }
	})
	refusal, refused := errors.AsType[*QueryError](err)
	if !refused || !isDenial(refusal.Number) {
		return nil, nil // any other failure is for the one who runs it
	}
	bare := func(name string) string {
		if name[0] == '`' {
			return unquote(name)
		}
		return name
	}
	// The refusal names only the first table, and mostly not its database.
	for _, reference := range tableReference.FindAllStringSubmatch(l.SQL, -1) {
		t := change.Table{Database: bare(reference[2]), Name: bare(reference[3])}
		if reference[1] == "," && !strings.Contains(refusal.Message, "'"+t.Name+"'") && !strings.Contains(refusal.Message, t.SQL()) {
			continue
		}
		if hides, err := s.Hides(ctx, t); err != nil {
			return nil, err
		} else if hides {
			hidden = append(hidden, t)
		}
	}
	return hidden, nil
}

// Triggers counts the triggers of a database that the account can see.
func (s *Source) Triggers(ctx context.Context, database string) (int, error) {
	found, err := catalog{source: s}.query(ctx, "SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ?", database)
	return len(found), s.explain(err)
}
