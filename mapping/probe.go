package mapping

import (
	"slices"
	"strings"

	"unstale/internal/change"
)

// probe reads columns back from a key, to ask MySQL whether a row still has them.
type probe struct {
	key     change.Pattern // with a group for each column
	columns []string
	values  []string // SQL that makes each column's value from a ?
}

// newProbe must be called while no value of a row is loaded.
func (f *feed) newProbe(e *entry) probe {
	var (
		p      probe
		groups []int
	)
	for i, placeholder := range e.key {
		if placeholder.expr == nil || !isDelimited(e.key, i) {
			continue
		}
		slot, bytes := f.invert(placeholder.expr)
		if !slices.ContainsFunc(f.inputs, func(in input) bool { return in.slot == slot && in.column >= 0 }) {
			continue
		}
		if value := castBytes(bytes, f.types[slot]); value != "" {
			groups, p.columns, p.values = append(groups, i), append(p.columns, f.types[slot].Name), append(p.values, value)
		}
	}
	p.key = f.pattern(e.key, groups)
	return p
}

// isDelimited reports whether a key shows where the template's part i starts and ends.
func isDelimited(t template, i int) bool {
	return (i == 0 || t[i-1].literal != "") && (i == len(t)-1 || t[i+1].literal != "") &&
		(!t[:i].hasWildcard() || !t[i:].hasWildcard())
}

// invert returns the variable in e, or -1, with SQL that gets its bytes back from the text of e.
func (s *scope) invert(e *expr) (slot int, bytes string) {
	switch {
	case e.function == fnVariable:
		return e.slot, "?"
	case len(e.args) != 1 || e.args[0].function != fnVariable || s.isInteger(e.args[0]):
	case e.function == fnHex:
		return e.args[0].slot, "UNHEX(?)"
	case e.function == fnUUID:
		return e.args[0].slot, "UNHEX(REPLACE(?, '-', ''))"
	}
	return -1, ""
}

// castBytes returns SQL that turns the bytes of a value's text into what the
// column's index can look up, or nothing where equality cannot be trusted.
func castBytes(bytes string, c change.Column) string {
	cast := func(value, to string) string { return "CAST(" + value + " AS " + to + ")" }
	text := "CONVERT(" + bytes + " USING utf8mb4)"
	switch {
	case columnShape(c) == signedShape:
		return cast(bytes, "SIGNED")
	case isInteger(c) || c.Type == "year":
		return cast(bytes, "UNSIGNED")
	case c.Type == "decimal":
		return cast(bytes, "DECIMAL(65,30)")
	case c.Type == "date":
		return cast(bytes, "DATE")
	case c.Type == "datetime":
		return cast(bytes, "DATETIME(6)")
	case c.Type == "uuid" || c.Type == "inet4" || c.Type == "inet6":
		return text
	case isBinary(c):
		return cast(bytes, "BINARY")
	case isText(c):
		// Comparing bytes cannot clash with the column's collation, and tells "a" from "A" as keys do.
		if c.Charset != "" && c.Charset != "utf8mb4" {
			bytes = "CONVERT(" + text + " USING " + change.QuoteName(c.Charset) + ")"
		}
		return cast(bytes, "BINARY")
	default:
		return ""
	}
}

func (p probe) holds(columns []string) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return !containsName(p.columns, name) })
}

func (p probe) holdsAny(keys [][]string) bool { return slices.ContainsFunc(keys, p.holds) }

// sql looks for the probe's values in the given columns of a table.
func (p probe) sql(t change.Table, columns []string) string {
	return "SELECT 1 FROM " + t.SQL() + " WHERE " + p.where(columns)
}

func (p probe) where(columns []string) string {
	conditions := make([]string, len(columns))
	for i, column := range columns {
		conditions[i] = change.QuoteName(column) + " = " + p.values[i]
	}
	return strings.Join(conditions, " AND ")
}
