package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	"github.com/redis/go-redis/v9"
)

// lightLoad changes each row once, so that no repeat is taken for a first delete.
var lightLoad = workload{
	name: latencyName, changes: 500,
	table: "shop.products", keys: productKeys, mysql: withGTIDs,
	load: func(n int) script { return productTable("products", n) },
}

const (
	commitEvery = 5 * time.Millisecond
	// warmUp is how many commits go untimed while a program starts.
	warmUp = 20
)

// latency holds the time from sending each COMMIT until its last key was gone.
type latency struct{ unstale, baseline durations }

func measureLatency(ctx context.Context, config settings) (latency, error) {
	var result latency
	commits := warmUp + max(int(float64(lightLoad.changes)*config.scale), 50)
	log.Printf("%s: %d commits a round", latencyName, commits)
	for range config.rounds {
		// Each turn has a stage of its own, so that it starts with no backlog.
		turn := func(pick func(*stage) contender, samples *durations) error {
			return onStage(ctx, config, lightLoad, commits, func(s *stage) error {
				return s.timeCommits(ctx, pick(s), commits, samples)
			})
		}
		if err := turn((*stage).baselineContender, &result.baseline); err != nil {
			return result, fmt.Errorf("baseline: %w", err)
		}
		if err := turn((*stage).unstaleContender, &result.unstale); err != nil {
			return result, fmt.Errorf("unstale: %w", err)
		}
	}
	return result, nil
}

func (s *stage) timeCommits(ctx context.Context, c contender, commits int, samples *durations) error {
	keys, err := s.tableKeys(ctx)
	if err != nil {
		return err
	}
	if err := s.rewind(ctx, keys); err != nil {
		return err
	}
	deletes, err := s.subscribeToDeletes(ctx)
	if err != nil {
		return err
	}
	defer deletes.Close()
	process, err := c.launch(ctx)
	if err != nil {
		return err
	}
	defer process.Kill()

	for id := 1; id <= commits; id++ {
		time.Sleep(commitEvery)
		took, err := timeCommit(ctx, s.mysql.DB, update(s.workload.table, id, id), deletes, len(s.workload.keys))
		if err != nil {
			return fmt.Errorf("%w\n%s", err, process.Output())
		}
		if id > warmUp {
			*samples = append(*samples, took)
		}
	}
	return s.checkBystander(ctx)
}

// subscribeToDeletes has Redis announce each deleted key, since polling for it
// would take the processor from the program being timed.
func (s *stage) subscribeToDeletes(ctx context.Context) (*redis.PubSub, error) {
	if err := s.redis.Client.ConfigSet(ctx, "notify-keyspace-events", "Eg").Err(); err != nil {
		return nil, err
	}
	deletes := s.redis.Client.Subscribe(ctx, "__keyevent@0__:del")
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
	for keys > 0 {
		deleted, err := deletes.ReceiveMessage(ctx)
		if err != nil {
			return 0, err
		}
		if !isOwnKey(deleted.Payload) {
			keys--
		}
	}
	return time.Since(start), nil
}
