package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/internal/english"
	"unstale/internal/pace"
	"unstale/sink"
)

func (a *app) sweepCommand() *cobra.Command {
	var all, dryRun bool
	cmd := &cobra.Command{
		Use:     "sweep [database.table | rule]...",
		Short:   "Invalidate the keys of some tables or rules now",
		Example: "  unstale sweep shop.products --dry-run\n  unstale sweep --all",
		RunE: func(cmd *cobra.Command, names []string) error {
			if all == (len(names) > 0) {
				return usageError{errors.New("name the tables or rules to sweep, or give --all")}
			}
			s, err := a.open()
			if err != nil {
				return err
			}
			defer s.Close()
			sweeps, err := chooseSweeps(cmd.Context(), s, names)
			if err != nil {
				return err
			}
			return sweep(cmd.Context(), s, sweeps, dryRun, &sweepPrinter{out: cmd.OutOrStdout(), progress: cmd.ErrOrStderr()})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "sweep every rule")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count the keys")
	return cmd
}

// chooseSweeps covers the tables and rules that are named, or with no names all rules.
func chooseSweeps(ctx context.Context, s *bridge.Setup, names []string) ([]change.Sweep, error) {
	schema, err := s.Ready(ctx)
	if err != nil {
		return nil, err
	}
	labels := s.Rules.Labels()
	var b bridge.Builder
	if len(names) == 0 {
		names = labels
	}
	for _, name := range names {
		database, tableName, _ := strings.Cut(name, ".")
		// A rule with no name goes by its first table, and then the table is meant.
		if table := s.Server.Table(database, tableName); schema[table] != nil && s.Rules.Watches(table) {
			s.Rules.Widen(table, schema, false, &b)
		} else if slices.Contains(labels, name) {
			s.Rules.WidenRule(name, schema, &b)
		} else {
			return nil, usageError{fmt.Errorf("no rule has the name or the table %q; the rules are %s", name, strings.Join(labels, ", "))}
		}
	}
	return b.Take().AsSweeps(s.Rules.Routes()), nil
}

func sweep(ctx context.Context, s *bridge.Setup, sweeps []change.Sweep, dryRun bool, printer *sweepPrinter) error {
	ctx, cancel := context.WithCancel(ctx)
	out := s.NewSink(ctx, printer)
	defer out.Wait()
	defer cancel()

	starts := []time.Duration{0}
	if repeats := s.Config.RepeatAfter; !dryRun && len(repeats) > 0 {
		starts = append(starts, repeats[len(repeats)-1]) // for a reader that was loading a key meanwhile
	}
	began := time.Now()
	for _, start := range starts {
		pace.Sleep(ctx, start-time.Since(began))
		for _, target := range s.Targets {
			own := slices.DeleteFunc(slices.Clone(sweeps), func(sweep change.Sweep) bool { return sweep.Target != target.Name() })
			if len(own) == 0 {
				continue
			}
			pass := sink.NewPass(own, nil)
			pass.DryRun = dryRun
			if _, err := out.RunPass(ctx, pass); err != nil {
				return fmt.Errorf("the sweep is not complete: %w; run it again", err)
			}
			printer.result(pass, start > 0)
		}
	}
	return nil
}

// sweepPrinter is the sink's Observer for a sweep by hand.
type sweepPrinter struct {
	out, progress io.Writer
	stop          func()
}

func (*sweepPrinter) Acted(string, int, int, bool) {}

func (p *sweepPrinter) Failed(_ string, err error) { fmt.Fprintln(p.progress, err) }

func (p *sweepPrinter) Sweeping(pass *sink.Pass) {
	period, end, erase := time.Second, "\n", ""
	if isTerminal(p.progress) {
		period, end, erase = time.Second/10, "\r", "\x1b[K"
	}
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for pace.Sleep(ctx, period) {
			now := bridge.Progress(pass)
			fmt.Fprintf(p.progress, "%s: scanned %d of %d keys, %d matched%s", now.Target, now.Scanned, now.Total, now.Matched, end)
		}
		fmt.Fprint(p.progress, erase)
	})
	p.stop = func() { cancel(); showing.Wait() }
}

func (p *sweepPrinter) Swept(*sink.Pass) { p.stop() }

func (p *sweepPrinter) result(pass *sink.Pass, repeat bool) {
	outcome := "invalidated"
	if pass.DryRun {
		outcome = "would be invalidated"
	} else if repeat {
		outcome = "invalidated by the repeat"
	}
	done := bridge.Progress(pass)
	fmt.Fprintf(p.out, "%s: %s %s\n", done.Target, english.Count(int(done.Matched), "key"), outcome)
	if left := pass.Ambiguous.Load(); left > 0 && !repeat {
		fmt.Fprintf(p.out, "%s: %s (%s)\n", done.Target, bridge.AmbiguousKeysLeft, english.Count(int(left), "key"))
	}
}
