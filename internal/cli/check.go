package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"unstale/internal/check"
	"unstale/internal/config"
	"unstale/internal/english"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Test the rules and the servers, and print the fix for each problem",
		Long: "Test the rules and the servers, and print the fix for each problem. It changes nothing.\n" +
			"The exit code is 0 with at most warnings, 1 for a problem in a server, and 2 for a mistake in the configuration.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.open()
			if err != nil {
				return err
			}
			defer s.Close()
			report, err := check.Run(cmd.Context(), s)
			if err != nil {
				return err
			}
			printReport(cmd.OutOrStdout(), report)
			mistakes, warnings := report.Count(check.Mistake), english.Count(report.Count(check.Warning), "warning")
			problems := mistakes + report.Count(check.Problem)
			summary := fmt.Sprintf("%s and %s", english.Count(problems, "problem"), warnings)
			switch {
			case mistakes > 0:
				return &config.Error{Cause: summary}
			case problems > 0:
				return errors.New(summary)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Ready to run: %s.\n", summary)
			return nil
		},
	}
}

func printReport(out io.Writer, report check.Report) {
	const green, yellow, red = 32, 33, 31
	marks := map[check.Level]struct {
		word  string
		color int
	}{check.Fine: {"ok  ", green}, check.Warning: {"warn", yellow}, check.Problem: {"FAIL", red}, check.Mistake: {"FAIL", red}}
	colored := isTerminal(out) && os.Getenv("NO_COLOR") == ""
	for _, section := range report {
		fmt.Fprintln(out, printable(section.Title))
		for _, finding := range section.Findings {
			mark := marks[finding.Level]
			if colored {
				mark.word = fmt.Sprintf("\x1b[%dm%s\x1b[0m", mark.color, mark.word)
			}
			fmt.Fprintf(out, "  %s  %s\n", mark.word, printable(finding.Text))
			for _, fix := range finding.Fixes {
				fmt.Fprintf(out, "        fix: %s\n", printable(fix))
			}
		}
		fmt.Fprintln(out)
	}
}
