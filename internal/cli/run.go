package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"unstale/internal/bridge"
	"unstale/internal/config"
	"unstale/internal/stats"
	"unstale/internal/web"
)

func (a *app) runCommand() *cobra.Command {
	var from string
	var dryRun, showKeys bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Follow the binlog and delete keys",
		Long:  "Follow the binlog and delete keys. SIGHUP reloads the configuration. SIGTERM finishes the repeats, saves and exits.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showKeys && !dryRun {
				return usageError{errors.New("--show-keys goes with --dry-run")}
			}
			reload := make(chan os.Signal, 1)
			signal.Notify(reload, syscall.SIGHUP)
			c, err := config.Load(a.configPath)
			if err != nil {
				return err
			}
			o := bridge.Options{Config: c, From: from, Reload: reload, Log: a.log, Board: stats.NewBoard(c.Name, a.version, a.log)}
			if dryRun {
				return runDry(cmd.Context(), cmd.OutOrStdout(), o, showKeys)
			}
			return a.run(cmd.Context(), o)
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "start at a GTID set, file:offset, a time or now, and not at the checkpoint")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "touch nothing, and print counts for each rule")
	cmd.Flags().BoolVar(&showKeys, "show-keys", false, "with --dry-run, print the keys")
	return cmd
}

func (a *app) run(ctx context.Context, o bridge.Options) error {
	if o.Config.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.Config.Listen)
		if err != nil {
			return fmt.Errorf("cannot serve the status page: %w; set http.listen to a free address", err)
		}
		a.log.Info().Str("url", "http://"+listener.Addr().String()).Msg("serving the status page")
		// The probes go on answering while a shutdown drains.
		serving, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		go func() {
			if err := web.Serve(serving, listener, o.Board.Snapshot); err != nil {
				a.log.Error().Err(err).Msg("the status page has stopped")
			}
		}()
	}
	if err := bridge.Run(ctx, o); err != nil {
		return err
	}
	a.log.Info().Msg("stopped")
	return nil
}
