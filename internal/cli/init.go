package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"unstale/internal/bridge"
	"unstale/internal/config"
	"unstale/internal/english"
	"unstale/internal/suggest"
)

func (a *app) initCommand() *cobra.Command {
	var mysqlURL, redisURL string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first rules.toml from the schema and the keys now in Redis",
		Long: "Write a first rules.toml from the schema and the keys now in Redis. It never overwrites a file, and writes no password.\n" +
			"MYSQL_URL and REDIS_URL stand in for the flags, and MYSQL_PASSWORD and REDIS_PASSWORD for passwords that the URLs lack.",
		Example: "  unstale init --mysql mysql://unstale@127.0.0.1:3306 --redis redis://127.0.0.1:6379/0",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			mysqlURL, redisURL := cmp.Or(mysqlURL, os.Getenv("MYSQL_URL")), cmp.Or(redisURL, os.Getenv("REDIS_URL"))
			if mysqlURL == "" || redisURL == "" {
				return usageError{errors.New("give --mysql and --redis, or set MYSQL_URL and REDIS_URL")}
			}
			if _, err := os.Lstat(a.configPath); err == nil {
				return &config.Error{Path: a.configPath, Cause: "the file exists, and init never overwrites", Fix: "name another with --config"}
			}
			c, err := config.FromURLs(mysqlURL, redisURL)
			if err != nil {
				return err
			}
			mysql := suggest.NewServer(mysqlURL, os.Getenv("MYSQL_PASSWORD") != "", "MYSQL_PASSWORD")
			redis := suggest.NewServer(redisURL, os.Getenv("REDIS_PASSWORD") != "", "REDIS_PASSWORD")
			c.MySQL.Password = cmp.Or(c.MySQL.Password, os.Getenv("MYSQL_PASSWORD"))
			if !suggest.HasPassword(c.Targets[0].URL) {
				c.Targets[0].Password = os.Getenv("REDIS_PASSWORD")
			}
			s, err := bridge.Open(c)
			if err != nil {
				return err
			}
			defer s.Close()
			draft, err := suggest.Find(cmd.Context(), s)
			if err != nil {
				return err
			}
			if err := writeNew(a.configPath, draft.File(mysql, redis)); err != nil {
				return fmt.Errorf("%w; name a new file in a writable folder with --config", err)
			}
			printDraft(cmd.OutOrStdout(), a.configPath, draft, slices.Concat(mysql.Variables, redis.Variables))
			return nil
		},
	}
	cmd.Flags().StringVar(&mysqlURL, "mysql", "", "the `url` of MySQL")
	cmd.Flags().StringVar(&redisURL, "redis", "", "the `url` of Redis")
	return cmd
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func printDraft(out io.Writer, path string, d *suggest.Draft, variables []string) {
	sure, doubtful := d.Rules()
	fmt.Fprintf(out, "Wrote %s from %s and %s.\n\n", path, english.Count(d.Keys, "sampled key"), english.Count(d.Tables, "table"))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	const mostShown = 20
	templates := slices.Concat(sure...)
	for _, p := range templates[:min(len(templates), mostShown)] {
		fmt.Fprintf(table, "  %s\t%s\n", printable(p.Keys[0]), printable(p.Evidence))
	}
	_ = table.Flush() // the file is what matters
	switch {
	case len(templates) > mostShown:
		fmt.Fprintf(out, "  and %d more\n", len(templates)-mostShown)
	case d.Tables == 0:
		fmt.Fprintln(out, "  The account sees no table. Grant it SELECT on your database, remove the file, and run init again.")
	case d.Keys == 0:
		fmt.Fprintln(out, "  Redis has no keys. Check the database number in its url, or write the rules by hand.")
	case len(sure) == 0:
		fmt.Fprintln(out, "  No shape of key clearly belongs to a table, so no rule is in force yet.")
	}
	if len(doubtful) > 0 {
		fmt.Fprintf(out, "  Commented out, for you to judge: %s.\n", english.Count(len(doubtful), "rule"))
	}
	fmt.Fprintln(out)
	if len(variables) > 0 {
		fmt.Fprintf(out, "The file holds no password: it reads %s from the environment.\n", strings.Join(variables, " and "))
	}
	fmt.Fprintln(out, "Keep only keys that the application reloads after a miss. Then run unstale check.")
}
