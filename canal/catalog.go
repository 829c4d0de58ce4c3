package canal

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/canal/internal/rows"
	"unstale/canal/internal/statement"
	"unstale/internal/change"
)

// catalog reads information_schema.
type catalog struct {
	source *Source
	server *Server
}

func (c catalog) query(ctx context.Context, statement string, args ...any) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	found, err := query(ctx, c.source.pool, statement, args...)
	return found.rows, err
}

func (c catalog) statementOptions(database string) statement.Options {
	return statement.Options{Database: database, FoldCase: c.server.FoldsTableCase(), MariaDB: c.server.head.version.mariadb()}
}

// Tables lists the tables that the account can see, apart from the server's own.
func (s *Source) Tables(ctx context.Context, v *Server) ([]change.Table, error) {
	tables, err := catalog{s, v}.tables(ctx)
	return tables, s.explain(err)
}

func (c catalog) tables(ctx context.Context) ([]change.Table, error) {
	found, err := c.query(ctx, `SELECT table_schema, table_name FROM information_schema.tables WHERE table_type <> 'VIEW'
		AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`)
	tables := make([]change.Table, len(found))
	for i, row := range found {
		tables[i] = c.server.Table(row[0], row[1])
	}
	return tables, err
}

// awaitDDL returns once no DDL holds the table. DDL is logged before it
// commits, and information_schema does not wait for it. This statement does.
func (c catalog) awaitDDL(ctx context.Context, t change.Table) error {
	_, err := c.query(ctx, "SHOW CREATE TABLE "+t.SQL())
	if number, _ := serverError(err); number != 0 && number != mysql.ER_LOCK_WAIT_TIMEOUT && number != mysql.ER_QUERY_INTERRUPTED {
		return nil // gone or hidden, which the layout will show
	}
	return err
}

// Describe reads the present layouts of tables. One that does not exist, or is hidden, has no columns.
func (s *Source) Describe(ctx context.Context, v *Server, tables []change.Table) (change.Schema, error) {
	schema, err := catalog{s, v}.describe(ctx, tables)
	return schema, s.explain(err)
}

func (c catalog) describe(ctx context.Context, tables []change.Table) (change.Schema, error) {
	const perQuery = 500
	schema, names := change.Schema{}, map[string][]any{}
	for _, t := range tables {
		schema[t] = &change.Layout{}
		names[t.Database] = append(names[t.Database], t.Name)
	}
	for database, all := range names {
		for some := range slices.Chunk(all, perQuery) {
			d := description{c, schema, database, some}
			for _, read := range []func(context.Context) error{d.columns, d.uniqueKeys, d.foreignKeys} {
				if err := read(ctx); err != nil {
					return nil, err
				}
			}
		}
	}
	return schema, nil
}

// description fills in the layouts of some tables of one database.
type description struct {
	catalog
	schema   change.Schema
	database string
	names    []any
}

// each passes on the rows of a view, which has the usual columns to name a table.
func (d description) each(ctx context.Context, columns, view, order string, handle func(*change.Layout, []string)) error {
	database := "table_schema"
	if view == "referential_constraints" {
		database = "constraint_schema"
	}
	found, err := d.query(ctx, "SELECT "+database+", table_name, "+columns+" FROM information_schema."+view+
		" WHERE "+database+" = ? AND table_name IN ("+placeholders(len(d.names))+") ORDER BY "+order, append([]any{d.database}, d.names...)...)
	for _, row := range found {
		// The comparison above may have ignored case.
		if t := d.server.Table(row[0], row[1]); t.Database == d.database && slices.Contains(d.names, any(t.Name)) {
			handle(d.schema[t], row[2:])
		}
	}
	return err
}

func (d description) columns(ctx context.Context) error {
	return d.each(ctx, "column_name, data_type, column_type, character_set_name, extra", "columns", "ordinal_position",
		func(l *change.Layout, row []string) {
			column := rows.Describe(row[0], row[1], row[2], row[3])
			column.Virtual = strings.Contains(row[4], "VIRTUAL")
			l.Columns = append(l.Columns, column)
		})
}

func (d description) uniqueKeys(ctx context.Context) error {
	err := d.each(ctx, "non_unique, seq_in_index, column_name", "statistics", "index_name <> 'PRIMARY', index_name, seq_in_index",
		func(l *change.Layout, row []string) {
			if row[0] != "0" {
				return
			}
			if row[1] == "1" {
				l.Unique = append(l.Unique, nil)
			}
			l.Unique[len(l.Unique)-1] = append(l.Unique[len(l.Unique)-1], row[2])
		})
	for _, l := range d.schema {
		// A part that is an expression has no column.
		l.Unique = slices.DeleteFunc(l.Unique, func(key []string) bool { return slices.Contains(key, "") })
	}
	return err
}

func (d description) foreignKeys(ctx context.Context) error {
	type constraint struct {
		child *change.Layout
		name  string
	}
	keys := map[constraint]*change.ForeignKey{}
	var order []constraint
	err := d.each(ctx, "constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name",
		"key_column_usage", "constraint_name, ordinal_position", func(l *change.Layout, row []string) {
			if row[3] == "" {
				return
			}
			c := constraint{l, row[0]}
			if keys[c] == nil {
				// Older servers hide the effects from an account that can only SELECT. Assume the widest.
				keys[c] = &change.ForeignKey{Parent: d.server.Table(row[2], row[3]), OnDelete: change.Cascade, OnUpdate: change.Cascade}
				order = append(order, c)
			}
			keys[c].Columns, keys[c].ParentColumns = append(keys[c].Columns, row[1]), append(keys[c].ParentColumns, row[4])
		})
	if err != nil || len(keys) == 0 {
		return err
	}
	effects := map[string]change.Effect{string(change.Cascade): change.Cascade, string(change.SetNull): change.SetNull}
	err = d.each(ctx, "constraint_name, delete_rule, update_rule", "referential_constraints", "constraint_name",
		func(l *change.Layout, row []string) {
			if key := keys[constraint{l, row[0]}]; key != nil {
				key.OnDelete, key.OnUpdate = effects[row[1]], effects[row[2]]
			}
		})
	for _, c := range order {
		if key := keys[c]; key.OnDelete != "" || key.OnUpdate != "" {
			c.child.Cascades = append(c.child.Cascades, *key)
		}
	}
	return err
}

// charsets names the character set of each collation, asking the server at the first need.
type charsets struct {
	source *Source
	names  map[uint64]string
}

func (c *charsets) of(ctx context.Context, collation uint64) (string, error) {
	if c.names == nil {
		// MariaDB gives the ids of its newer collations only in the second view.
		found, err := catalog{source: c.source}.query(ctx, `SELECT id, character_set_name FROM information_schema.collations
			/*M!101001 UNION SELECT id, character_set_name FROM information_schema.collation_character_set_applicability */`)
		if err != nil {
			return "", err
		}
		c.names = map[uint64]string{}
		for _, row := range found {
			if id, err := strconv.ParseUint(row[0], 10, 64); err == nil {
				c.names[id] = row[1]
			}
		}
	}
	return c.names[collation], nil
}
