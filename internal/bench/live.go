package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// measureSustained writes as fast as MySQL will under a running program, so that every repeat falls due.
func measureSustained(ctx context.Context, config settings) error {
	const passes = 10
	w := vary("sustained", func(*workload) {})
	rows := config.scaled(w.changes)
	return onStage(ctx, config, w, rows, func(s *stage) error {
		keys, err := s.tableKeys(ctx)
		if err := errors.Join(err, s.rewind(ctx, keys), s.unstale.Start(ctx)); err != nil {
			return err
		}
		var writing time.Duration
		busy, err := s.processorTime(func() (err error) {
			start := time.Now()
			for range passes {
				err = errors.Join(err, s.run(ctx, bulkUpdates(rows)))
			}
			writing = time.Since(start)
			return errors.Join(err, s.unstale.CatchUp(ctx, s.mysql))
		})
		idle, idleErr := s.idleShare()
		rss, rssErr := s.unstale.PeakRSS()
		fmt.Printf("\nUnder %.0fk rows a second for %v, with every repeat: %.0f%% of a core, %s. Idle afterwards: %.2f%% of a core.\n",
			float64(passes*rows)/writing.Seconds()/1000, writing.Round(time.Second), 100*busy.Seconds()/writing.Seconds(), megabytes(rss), idle)
		return errors.Join(err, idleErr, rssErr, s.checkBystander(ctx))
	})
}

// measureLargeSchema times the commands on 2,000 tables with 500 rules.
func measureLargeSchema(ctx context.Context, config settings) error {
	return onStage(ctx, config, manyTables, config.scaled(manyTables.changes), func(s *stage) error {
		keys, err := s.tableKeys(ctx)
		if err := errors.Join(err, s.fillCache(ctx, keys)); err != nil {
			return err
		}
		command := func(args ...string) func() error {
			return func() error {
				result, err := s.unstale.Command(ctx, args...)
				if result.Code != 0 {
					err = fmt.Errorf("%s%s", result.Stdout, result.Stderr)
				}
				return err
			}
		}
		start := func() error { return s.unstale.Start(ctx) }
		fmt.Printf("\nOn 2,000 tables, with 500 rules and %d keys:\n", len(keys))
		for _, step := range []struct {
			name string
			do   func() error
		}{
			{"check", command("check")},
			{"init", command("init", "--config", "new.toml", "--mysql", s.mysql.URL(), "--redis", s.cache.url)},
			{"explain", command("explain", "shop.r0_1", "1")},
			{"first start", start},
			{"stop", func() error { return s.unstale.Stop(ctx) }},
			{"restart", start},
		} {
			var took durations
			if err := took.add(step.do); err != nil {
				return fmt.Errorf("%s: %w", step.name, err)
			}
			fmt.Printf("  %-12s %v\n", step.name, took[0].Round(10*time.Millisecond))
		}
		idle, err := s.idleShare()
		fmt.Printf("  %-12s %.2f%% of a core\n", "idle", idle)
		return err
	})
}

func (s *stage) idleShare() (percent float64, err error) {
	const span = 10 * time.Second
	used, err := s.processorTime(func() error { time.Sleep(span); return nil })
	return 100 * used.Seconds() / span.Seconds(), err
}

// processorTime is how much the running program uses while work runs, by Linux's scheduler statistics.
func (s *stage) processorTime(work func() error) (time.Duration, error) {
	total := func() (sum time.Duration) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.unstale.Pid())) // the pattern is valid
		for _, path := range threads {
			var used time.Duration
			if text, err := os.ReadFile(path); err == nil {
				_, _ = fmt.Sscan(string(text), &used) // it starts with the nanoseconds
			}
			sum += used
		}
		return sum
	}
	before := total()
	err := work()
	return total() - before, err
}
