package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"unstale/internal/status"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the position, the lag and which copy is active",
		Long:  "Show the position, the lag and which copy is active. It asks Redis, so it works from any machine. With no active copy the exit code is 1.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.open()
			if err != nil {
				return err
			}
			defer s.Close()
			out := cmd.OutOrStdout()
			encoder := json.NewEncoder(out)
			encoder.SetIndent("", "  ")
			snapshot, err := status.Active(cmd.Context(), s)
			switch {
			case snapshot != nil && asJSON:
				return encoder.Encode(snapshot)
			case snapshot != nil:
				return snapshot.WriteText(out)
			}
			verdict, failure := "STOPPED  No copy is active, so no key is being deleted.", errors.New("no copy is active; start one with unstale run")
			if err != nil {
				verdict, failure = "UNKNOWN  Redis does not tell whether a copy is active.", err
			}
			idle := status.Stored(cmd.Context(), s)
			if asJSON {
				return errors.Join(encoder.Encode(idle), failure)
			}
			return errors.Join(printIdle(out, verdict, idle), failure)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printIdle(out io.Writer, verdict string, idle status.Idle) error {
	fmt.Fprintf(out, "%s\n\n", verdict)
	end := cmp.Or(idle.End, "unknown")
	if idle.CaughtUp {
		end += " (nothing has changed since)"
	} else if idle.Position != "" && idle.End != "" {
		end += " (the changes since the checkpoint are waiting)"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "name\t%s\n", idle.Name)
	fmt.Fprintf(table, "checkpoint\t%s\n", printable(cmp.Or(idle.Position, "none found")))
	fmt.Fprintf(table, "binlog end\t%s\n", printable(end))
	if idle.Sweeps > 0 {
		fmt.Fprintf(table, "sweeps waiting\t%d\n", idle.Sweeps)
	}
	for _, message := range idle.Errors {
		fmt.Fprintf(table, "error\t%s\n", printable(message))
	}
	return table.Flush()
}
