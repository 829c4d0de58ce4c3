// Package cli is the command line: one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"unstale/internal/bridge"
	"unstale/internal/config"
)

// The exit codes.
const (
	exitFine = iota
	exitFailure
	exitUsage
)

// app is what every subcommand starts from.
type app struct {
	version    string
	configPath string
	log        zerolog.Logger
}

// usageError is a mistake on the command line.
type usageError struct{ error }

// Main runs the command line, and returns the exit code.
func Main(ctx context.Context, version string) int {
	a := &app{version: version, log: newLogger(os.Stderr)}
	redis.SetLogger(redisLogger{a.log})
	root := &cobra.Command{
		Use:           "unstale",
		Short:         "Delete Redis keys when the MySQL rows behind them change",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", "rules.toml", "the configuration `file`")
	root.AddCommand(a.runCommand(), a.checkCommand(), a.initCommand(), a.explainCommand(), a.statusCommand(), a.sweepCommand())

	// What fails before a command's own code has begun is its usage.
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitFine
	}
	code := exitFailure
	if _, inConfig := errors.AsType[*config.Error](err); inConfig {
		code = exitUsage
	} else if _, inUsage := errors.AsType[usageError](err); inUsage || !begun {
		code, err = exitUsage, fmt.Errorf("%w\nSee %s --help", err, cmd.CommandPath())
	}
	fmt.Fprintln(os.Stderr, "unstale:", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n  "))
	return code
}

// open loads the configuration and prepares its connections, which the caller closes.
func (a *app) open() (*bridge.Setup, error) {
	c, err := config.Load(a.configPath)
	if err != nil {
		return nil, err
	}
	return bridge.Open(c)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newLogger(w io.Writer) zerolog.Logger {
	zerolog.TimeFieldFormat, zerolog.DurationFieldInteger = "2006-01-02T15:04:05.000Z07:00", true
	if isTerminal(w) {
		w = zerolog.ConsoleWriter{Out: w, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(w).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

// redisLogger keeps go-redis's own messages at the debug level: each failure also comes back as an error.
type redisLogger struct{ log zerolog.Logger }

func (l redisLogger) Printf(_ context.Context, format string, args ...any) {
	l.log.Debug().Msgf(format, args...)
}
