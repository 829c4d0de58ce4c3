package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/internal/explain"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain {database.table primary-key... | key}",
		Short: "Show the keys of a row, or the rules behind a key",
		Long: "Show the keys of a row, or the rules behind a key. It changes nothing.\n" +
			"Give a primary key's values in order, or any columns as column=value. Write bytes as 0x1f2e, and put -- before a negative number.",
		Example: "  unstale explain shop.products 101\n  unstale explain shop.stock 101 north\n  unstale explain shop.users email=ann@example.com\n  unstale explain product:101:detail",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.open()
			if err != nil {
				return err
			}
			defer s.Close()
			schema, err := s.Ready(cmd.Context())
			if err != nil {
				return err
			}
			database, name, _ := strings.Cut(args[0], ".")
			switch table := s.Server.Table(database, name); {
			case schema[table] != nil && s.Rules.Watches(table):
				return explainRow(cmd.Context(), cmd.OutOrStdout(), s, schema, table, args[1:])
			case len(args) > 1:
				return usageError{fmt.Errorf("no rule watches a table %q; write it as database.table", args[0])}
			}
			return explainKey(cmd.Context(), cmd.OutOrStdout(), s, schema, args[0])
		},
	}
}

func explainRow(ctx context.Context, out io.Writer, s *bridge.Setup, schema change.Schema, t change.Table, words []string) error {
	key, err := explain.ParseKey(t, schema[t], words)
	if err != nil {
		return usageError{err}
	}
	row, err := explain.OfRow(ctx, s, schema, t, key)
	if row == nil {
		return err
	}
	name := printable(t.String()) + " " + describeValues(key)
	switch {
	case len(row.Actions) == 0:
		fmt.Fprintf(out, "%s makes no key: each template meets a NULL, or a look-up with no rows.\n", name)
		return err
	case row.Missing:
		fmt.Fprintf(out, "There is no row %s. A * stands for what only the row could tell.\n\n", name)
	default:
		fmt.Fprintf(out, "When %s changes:\n\n", name)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ACTION\tNOW\tRULE")
	for _, a := range row.Actions {
		fmt.Fprintf(table, "%s\t%s\t%s\n", describeAction(a.Route, a.Key, a.Field), describePresence(a), printable(a.Rule))
	}
	return errors.Join(table.Flush(), err)
}

func explainKey(ctx context.Context, out io.Writer, s *bridge.Setup, schema change.Schema, key string) error {
	origins, err := explain.OfKey(ctx, s, schema, key)
	if err == nil && len(origins) == 0 {
		return errors.New("no template matches this key; a key that only a tag set lists is not traced")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, o := range origins {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "rule\t%s\ntemplate\t%s\n", printable(o.Rule), printable(o.Template))
		fmt.Fprintf(table, "action\t%s\nnow\t%s\n", describeAction(o.Route, o.Key, o.Field), describePresence(&o.Action))
		for _, rows := range o.Rows {
			fmt.Fprintf(table, "from\t%s %s\n", printable(rows.Table.String()), describeRows(rows))
		}
		if o.Unswept {
			fmt.Fprintln(table, "note\tonly if a value holds a ':'; a sweep then misses the key unless the placeholder ends with :any")
		}
	}
	return errors.Join(table.Flush(), err)
}

func describePresence(a *explain.Action) (text string) {
	switch p := a.Presence; {
	case a.Pattern:
		return "a pattern"
	case p == nil:
		text = "unknown"
	case !p.Cached:
		text = "not cached"
	case p.TTL == 0:
		text = "cached, no expiry"
	default:
		text = "cached, expires in " + p.TTL.Round(time.Second).String()
	}
	if a.Protected {
		text += "; protected, so left alone"
	}
	return text
}

func describeRows(r explain.Rows) string {
	where := printable(strings.Join(r.Where, " "))
	switch {
	case len(r.Where) == 0:
		return "(the key does not tell which row)"
	case !r.Unique:
		return "(any row with " + where + ")"
	case r.Found == nil:
		return "(there is no row with " + where + ")"
	}
	return describeValues(r.Found)
}

func describeValues(values []explain.Value) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = printable(value.String())
	}
	return strings.Join(words, " ")
}
