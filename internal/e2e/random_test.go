package e2e

import (
	"crypto/md5"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
	"unstale/internal/testserver/randomsql"
)

var randomSeed = flag.Uint64("seed", 1, "seeds the random tables")

// Random tables get random writes and ALTERs. Each write must remove the keys
// that SELECT gives for the row, before and after, and no others.
func TestRandomTables(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		t.Run("stock", func(t *testing.T) { checkRandomTables(t, borrowMySQL(t, version)) })
		if version != testserver.MySQL57 {
			t.Run("full metadata", func(t *testing.T) {
				checkRandomTables(t, testserver.NewMySQL(t, stock(version, "--binlog-row-metadata=FULL")))
			})
		}
	})
}

func checkRandomTables(t *testing.T, server *testserver.MySQL) {
	t.Helper()
	var tables []*keyedTable
	var rules strings.Builder
	for i, width := range []int{1, 2, 8, 9, 30, 65, 300} {
		table := newKeyedTable(randomsql.NewTable(fmt.Sprint("shop.t", i), width, server.Version, *randomSeed<<8+uint64(i)))
		tables = append(tables, table)
		rules.WriteString(table.rule())
	}
	s := newShop(t, shopOptions{mysql: server, settings: "repeat_after = []\n", rules: rules.String()})
	s.exec(randomsql.Session)
	for _, table := range tables {
		s.exec(table.Create())
		s.exec(table.Insert(0)) // a bystander
	}
	s.start()

	for round := 1; round <= 3; round++ {
		var fresh []string
		for _, table := range tables {
			kept := slices.Concat(table.keys(s, 0), table.decoys(2*round), table.decoys(2*round+1))
			s.cache(kept...)
			fresh = append(fresh, kept...)
			table.writeRow(s, 2*round)
		}
		s.catchUp()
		s.requireKept(fresh...)

		for _, table := range tables {
			s.exec(table.Alter(table.fixed))
		}
		s.catchUp()
		s.requireKept(fresh...)
	}
}

// keyedTable is a random table whose rule makes a key from each of its first columns.
type keyedTable struct {
	*randomsql.Table
	keyed []string
	fixed int // how many columns must not be dropped
}

func newKeyedTable(table *randomsql.Table) *keyedTable {
	const mostKeyed = 40 // the others are stepped over
	keyed, fixed := []string{"id"}, min(mostKeyed, (len(table.Columns)+1)/2)
	for _, column := range table.Columns[:fixed] {
		if column.MakesKeys() {
			keyed = append(keyed, column.Name)
		}
	}
	return &keyedTable{table, keyed, fixed}
}

func (k *keyedTable) rule() string {
	var templates []string
	for _, column := range k.keyed {
		templates = append(templates, fmt.Sprintf(`"%s:%s:<id>:<md5(%[2]s)>"`, k.Name, column))
	}
	return fmt.Sprintf("\n[[rule]]\ntable = %q\nkeys = [%s]\n", k.Name, strings.Join(templates, ", "))
}

// keys selects a row and spells its keys.
func (k *keyedTable) keys(s *shop, id int) []string {
	s.t.Helper()
	rows, err := k.Rows(s.t.Context(), s.mysql)
	require.NoError(s.t, err)
	at := slices.IndexFunc(rows, func(row randomsql.Row) bool { return row["id"] == fmt.Sprint(id) })
	require.GreaterOrEqual(s.t, at, 0, "row %d of %s", id, k.Name)
	var keys []string
	for _, column := range k.keyed {
		if text, notNull := rows[at][column]; notNull {
			keys = append(keys, k.key(column, id, text))
		}
	}
	return keys
}

// decoys are keys that no row gives, and that a sweep for the row with this id would remove.
func (k *keyedTable) decoys(id int) []string {
	var keys []string
	for _, column := range k.keyed {
		keys = append(keys, k.key(column, id, "a value that no column has"))
	}
	return keys
}

func (k *keyedTable) key(column string, id int, text string) string {
	return fmt.Sprintf("%s:%s:%d:%x", k.Name, column, id, md5.Sum([]byte(text)))
}

// writeRow inserts, updates and deletes a row, and waits each time for its keys to go.
func (k *keyedTable) writeRow(s *shop, id int) {
	s.t.Helper()
	// The keys must be cached before the writes, so those are rehearsed out of the binlog's sight.
	insert, update, remove := k.Insert(id), k.Update(id, id+1), k.Delete(id+1)
	s.exec("SET sql_log_bin = 0")
	s.exec(insert)
	inserted := k.keys(s, id)
	s.exec(update)
	updated := k.keys(s, id+1)
	s.exec(remove)
	s.exec("SET sql_log_bin = 1")

	for _, write := range []struct {
		statement string
		keys      []string
	}{{insert, inserted}, {update, slices.Concat(inserted, updated)}, {remove, updated}} {
		s.cache(write.keys...)
		s.exec(write.statement)
		s.requireGone(write.keys...)
	}
}
