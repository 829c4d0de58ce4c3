package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/internal/config"
)

// runDry prints what run would do: the keys, or the counts whenever they have changed.
func runDry(ctx context.Context, out io.Writer, o bridge.Options, showKeys bool) error {
	s, err := bridge.Open(o.Config)
	if err != nil {
		return err
	}
	defer s.Close()

	keys, sweeps := map[string]int{}, map[string]int{}
	var printed time.Time
	var lastCounts string
	printCounts := func() {
		var text strings.Builder
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RULE\tROWS\tKEYS\tSWEEPS")
		for _, rule := range o.Board.Snapshot().Rules {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", printable(rule.Label), rule.Rows, keys[rule.Label], sweeps[rule.Label])
		}
		if _ = table.Flush(); text.String() != lastCounts { // it writes to memory
			printed, lastCounts = time.Now(), text.String()
			fmt.Fprintln(out, lastCounts)
		}
	}
	err = bridge.DryRun(ctx, s, o, func(batch change.Batch) {
		for key := range batch.Keys.All() {
			route := s.Rules.Routes()[key.Route]
			if route.Action != change.DeleteMembers && s.Target(route.Target).Protects(string(key.Name)) {
				continue
			}
			if keys[route.Rule]++; showKeys {
				fmt.Fprintln(out, describeAction(route, string(key.Name), string(key.Field)))
			}
		}
		for _, sweep := range batch.Sweeps {
			if sweeps[sweep.Rule]++; showKeys {
				fmt.Fprintln(out, "sweep:", describeSweep(sweep))
			}
		}
		if !showKeys && time.Since(printed) >= time.Second {
			printCounts()
		}
	})
	if err == nil && !showKeys {
		printCounts()
	}
	return err
}

// describeAction says in a line what is done to a key.
func describeAction(route change.Route, key, field string) string {
	var line string
	switch key = printable(key); route.Action {
	case change.Delete:
		line = "delete " + key
	case change.DeleteField:
		line = "delete field " + printable(field) + " of " + key
	case change.DeleteMembers:
		line = "delete the keys listed in " + key
	case change.Increment:
		line = "increment " + key
	}
	if route.Target != config.DefaultTarget {
		line += " in " + route.Target
	}
	return line
}

func describeSweep(s change.Sweep) string {
	line := describeAction(s.Route, change.RunesToBytes(s.Key.Glob), change.RunesToBytes(s.Field.Glob))
	if s.Unless != "" {
		line += ", where the row is gone"
	}
	return line
}

// printable quotes text that a terminal would not show as it is.
func printable(text string) string {
	if quoted := strconv.Quote(text); text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return quoted
	}
	return text
}
