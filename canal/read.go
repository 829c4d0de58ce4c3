package canal

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"unstale/internal/change"
)

// Where is a condition on a table's rows, with a ? for each argument.
type Where struct {
	SQL  string
	Args []change.Arg
}

// Equal is the condition that each column has its value, spelt as in a key.
func (s *Source) Equal(columns []change.Column, values []change.Arg) Where {
	conditions, args := make([]string, len(columns)), slices.Clone(values)
	for i, column := range columns {
		value := "?"
		if s.spellsInOwnZone(column) {
			if at, err := time.ParseInLocation(time.DateTime, string(args[i].Text), s.options.TimeZone); err == nil {
				value, args[i].Text = "FROM_UNIXTIME(CAST(? AS DECIMAL(16,6)))", fmt.Appendf(nil, "%d.%06d", at.Unix(), at.Nanosecond()/1e3)
			}
		}
		conditions[i] = change.QuoteName(column.Name) + " = " + value
	}
	return Where{strings.Join(conditions, " AND "), args}
}

// ReadRow returns some columns of one row, spelt as Stream spells them. It is nil if there is no such row.
func (s *Source) ReadRow(ctx context.Context, t change.Table, columns []change.Column, where Where) (row []change.Value, err error) {
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = s.spelling(column)
	}
	read := change.Lookup{SQL: fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT 1", strings.Join(selected, ", "), t.SQL(), where.SQL), Args: where.Args}
	err = s.Select(ctx, read, func([]change.Column) func([]change.Value) error {
		return func(values []change.Value) error {
			for i, value := range values {
				if value.Text = bytes.Clone(value.Text); value.State == change.Known && s.spellsInOwnZone(columns[i]) {
					value.Text = spellUnixTime(string(value.Text), s.options.TimeZone)
				}
				row = append(row, value)
			}
			return nil
		}
	})
	return row, err
}

// spellsInOwnZone holds where the server cannot be left to spell a time: it may lack the zone's rules.
func (s *Source) spellsInOwnZone(c change.Column) bool {
	return c.Type == "timestamp" && s.options.TimeZone != nil
}

// spelling is the SQL for a column's text.
func (s *Source) spelling(c change.Column) string {
	name := change.QuoteName(c.Name)
	switch {
	case s.spellsInOwnZone(c):
		return "CONCAT(UNIX_TIMESTAMP(" + name + "))"
	case slices.Contains([]string{"bit", "tinyint", "smallint", "mediumint", "int", "bigint"}, c.Type):
		return "CONCAT(" + name + " + 0)" // which drops ZEROFILL's padding
	}
	return "CONCAT(" + name + ")" // or the driver would spell floats and times in its own way
}

func spellUnixTime(unix string, zone *time.Location) []byte {
	whole, _, _ := strings.Cut(unix, ".")
	text := "0000-00-00 00:00:00"
	if seconds, _ := strconv.ParseInt(whole, 10, 64); seconds != 0 { // the server gives only numbers
		text = time.Unix(seconds, 0).In(zone).Format(time.DateTime)
	}
	return []byte(text + unix[len(whole):])
}

// WithColons returns those of a table's columns that hold a ':' in its first or last rows.
func (s *Source) WithColons(ctx context.Context, t change.Table, layout *change.Layout, columns []string) (found []string, err error) {
	const rowsAtEachEnd = 5000
	var tests, totals, newestFirst []string
	for i, column := range columns {
		tests = append(tests, fmt.Sprintf("LOCATE(':', %s) > 0 AS c%d", change.QuoteName(column), i))
		totals = append(totals, fmt.Sprintf("MAX(c%d)", i))
	}
	end := func(order string) string {
		return fmt.Sprintf("(SELECT %s FROM %s %s LIMIT %d)", strings.Join(tests, ", "), t.SQL(), order, rowsAtEachEnd)
	}
	sample := end("")
	if len(layout.Unique) > 0 {
		for _, column := range layout.Unique[0] {
			newestFirst = append(newestFirst, t.SQL()+"."+change.QuoteName(column)+" DESC")
		}
		sample = "(" + sample + " UNION ALL " + end("ORDER BY "+strings.Join(newestFirst, ", ")) + ")"
	}
	read := change.Lookup{SQL: "SELECT " + strings.Join(totals, ", ") + " FROM " + sample + " AS sample"}
	err = s.Select(ctx, read, func([]change.Column) func([]change.Value) error {
		return func(holds []change.Value) error {
			for i, column := range columns {
				if string(holds[i].Text) == "1" {
					found = append(found, column)
				}
			}
			return nil
		}
	})
	return found, err
}

// Column names a column of a table.
type Column struct {
	Table change.Table
	Name  string
}

// Referrers lists, for each column that foreign keys lead to, the columns that they start from.
func (s *Source) Referrers(ctx context.Context, v *Server) (map[Column][]Column, error) {
	found, err := catalog{source: s}.query(ctx, `SELECT referenced_table_schema, referenced_table_name, referenced_column_name,
		table_schema, table_name, column_name FROM information_schema.key_column_usage
		WHERE referenced_table_name IS NOT NULL ORDER BY table_schema, table_name, column_name`)
	referrers := map[Column][]Column{}
	for _, row := range found {
		parent := Column{v.Table(row[0], row[1]), row[2]}
		referrers[parent] = append(referrers[parent], Column{v.Table(row[3], row[4]), row[5]})
	}
	return referrers, s.explain(err)
}
