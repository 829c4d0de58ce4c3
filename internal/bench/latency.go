package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// lightLoad changes each row once, so that no repeat is taken for a first delete.
var lightLoad = workload{
	changes: 500,
	table:   "shop.products", keys: productKeys, mysql: withGTIDs,
	load: products,
}

const (
	commitEvery = 5 * time.Millisecond
	// warmUp is how many commits go untimed while a program starts.
	warmUp = 20
)

// latency holds the time from sending each COMMIT until its last key was gone.
type latency struct{ unstale, baseline durations }

func measureLatency(ctx context.Context, config settings) error {
	var result latency
	commits := warmUp + max(config.scaled(lightLoad.changes), 50)
	log.Printf("latency: %d commits a round", commits)
	for range config.rounds {
		// Each turn has a stage of its own, so that it starts with no backlog.
		turn := func(pick func(*stage) contender, samples *durations) error {
			return onStage(ctx, config, lightLoad, commits, func(s *stage) error {
				return s.timeCommits(ctx, pick(s), commits, samples)
			})
		}
		if err := turn((*stage).baselineContender, &result.baseline); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
		if err := turn((*stage).unstaleContender, &result.unstale); err != nil {
			return fmt.Errorf("unstale: %w", err)
		}
	}
	printLatency(os.Stdout, result)
	return nil
}

func (s *stage) timeCommits(ctx context.Context, c contender, commits int, samples *durations) error {
	keys, err := s.tableKeys(ctx)
	if err != nil {
		return err
	}
	if err := s.rewind(ctx, keys); err != nil {
		return err
	}
	process, err := c.launch(ctx)
	if err != nil {
		return err
	}
	defer process.Kill()
	if err := s.sampleLatency(ctx, 1, commits, samples); err != nil {
		return fmt.Errorf("%w\n%s", err, process.Output())
	}
	return s.checkBystander(ctx)
}

// sampleLatency changes some rows, one at a time, under a running program.
func (s *stage) sampleLatency(ctx context.Context, firstID, commits int, samples *durations) error {
	deletes, err := s.subscribeToDeletes(ctx)
	if err != nil {
		return err
	}
	defer deletes.Close()
	for i := range commits {
		time.Sleep(commitEvery)
		took, err := timeCommit(ctx, s.mysql.DB, update(s.workload.table, firstID+i, firstID+i), deletes, len(s.workload.keys))
		if err != nil {
			return err
		}
		if i >= warmUp {
			*samples = append(*samples, took)
		}
	}
	return nil
}

// measureSweepLatency times exact deletes before and during a sweep that removes millions of keys.
func measureSweepLatency(ctx context.Context, config settings) error {
	const commits = 2000
	w := lightLoad
	w.settings = "[[rule]]\ntable = 'shop.pages'\nkeys = ['page:<id>']"
	w.load = func(n int) script { return join(products(n), statement("CREATE TABLE pages (id INT PRIMARY KEY)")) }
	return onStage(ctx, config, w, 2*commits, func(s *stage) error {
		keys, err := s.tableKeys(ctx)
		pages := config.scaled(5_000_000)
		for id := range pages {
			keys = append(keys, fmt.Sprint("page:", id))
		}
		if err := errors.Join(err, s.rewind(ctx, keys), s.unstale.Start(ctx)); err != nil {
			return err
		}
		var usual, sweeping durations
		if err := s.sampleLatency(ctx, 1, commits, &usual); err != nil {
			return err
		}
		start := time.Now()
		if err := errors.Join(s.run(ctx, statement("TRUNCATE pages")), s.sampleLatency(ctx, 1+commits, commits, &sweeping)); err != nil {
			return err
		}
		if s.unstale.Logged("swept") > 0 {
			return errors.New("the sweep ended before the last commit was timed")
		}
		if _, err := s.lastKeyGone(ctx, s.unstale.Process, 0); err != nil {
			return err
		}
		fmt.Printf("\nFrom COMMIT sent to key gone, beside a sweep of %d keys that took %v:\n  before  %s\n  during  %s\n  target  a median at most twice as long: %s\n",
			pages, time.Since(start).Round(time.Second), usual.summary(), sweeping.summary(), verdict(sweeping.median() <= 2*usual.median()))
		return nil
	})
}

// subscribeToDeletes has Redis announce each deleted key, since polling for it
// would take the processor from the program being timed.
func (s *stage) subscribeToDeletes(ctx context.Context) (*redis.PubSub, error) {
	if err := s.cache.nodes[0].ConfigSet(ctx, "notify-keyspace-events", "Kg").Err(); err != nil {
		return nil, err
	}
	deletes := s.cache.nodes[0].PSubscribe(ctx, "__keyspace@0__:product:*")
	_, err := deletes.Receive(ctx) // the confirmation
	return deletes, err
}

func timeCommit(ctx context.Context, db *sql.DB, change string, deletes *redis.PubSub, keys int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	if _, err := tx.ExecContext(ctx, change); err != nil {
		return 0, err // cancel rolls back
	}
	start := time.Now()
	if err := tx.Commit(); err != nil {
		return 0, err
	}
	for range keys {
		if _, err := deletes.ReceiveMessage(ctx); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}
