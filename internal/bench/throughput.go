package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"
)

// runLimit ends a run that will never delete its last key.
const runLimit = 10 * time.Minute

// throughput holds one workload's measurements, with a duration for each round.
type throughput struct {
	workload          workload
	changes           int
	unstale, baseline runs
	reading, deleting durations // the two limits
}

type runs struct {
	times   durations
	peakRSS uint64
}

type durations []time.Duration

func (d durations) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(d))[int(q*float64(len(d)))]
}

func (d durations) median() time.Duration {
	if len(d) == 0 {
		return 0
	}
	return d.quantile(0.5)
}

func measureThroughput(ctx context.Context, config settings, w workload) (throughput, error) {
	// The floor keeps the smallest backlog long enough to touch every row.
	result := throughput{workload: w, changes: max(config.scaled(w.changes), 2*hotRows)}
	log.Printf("%s: writing %d changes", w.name, result.changes)
	err := onStage(ctx, config, w, result.changes, func(s *stage) error {
		keys, err := s.tableKeys(ctx)
		if err != nil {
			return err
		}
		if err := s.run(ctx, w.backlog(result.changes)); err != nil {
			return err
		}
		for range s.rounds {
			if err := result.addRound(ctx, s, keys); err != nil {
				return err
			}
		}
		log.Printf("%s: unstale %v, baseline %v", w.name, result.unstale.times, result.baseline.times)
		return nil
	})
	return result, err
}

func (t *throughput) addRound(ctx context.Context, s *stage, keys []string) error {
	if err := t.reading.add(func() error { return s.onlyRead(ctx) }); err != nil {
		return fmt.Errorf("read the binlog: %w", err)
	}
	if s.workload.hasBaseline() {
		if err := t.baseline.replay(ctx, s, s.baselineContender(), keys); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	if err := t.unstale.replay(ctx, s, s.unstaleContender(), keys); err != nil {
		return fmt.Errorf("unstale: %w", err)
	}
	if err := s.fillCache(ctx, keys); err != nil || s.workload.route == clustered {
		return err
	}
	return t.deleting.add(func() error { return s.onlyDelete(ctx, keys) })
}

func (d *durations) add(work func() error) error {
	start := time.Now()
	err := work()
	*d = append(*d, time.Since(start))
	return err
}

// replay runs a contender over the whole backlog.
func (r *runs) replay(ctx context.Context, s *stage, c contender, keys []string) error {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	if err := s.rewind(ctx, keys); err != nil {
		return err
	}

	others := s.cache.client.DBSize(ctx).Val() - int64(len(keys))

	start := time.Now()
	process, err := c.launch(ctx)
	if err != nil {
		return err
	}
	defer process.Kill()
	end, err := s.lastKeyGone(ctx, process, others)
	if err != nil {
		return err
	}
	r.times = append(r.times, end.Sub(start).Round(100*time.Microsecond))

	if err := c.settle(ctx); err != nil {
		return err
	}
	rss, err := process.PeakRSS()
	if err != nil {
		return err
	}
	r.peakRSS = max(r.peakRSS, rss)
	return s.checkBystander(ctx)
}
