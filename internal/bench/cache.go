package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unstale/internal/bench/keyform"
	"unstale/internal/testserver"
)

const (
	keysPerCommand = 1000
	// fewKeys is more than the bystander and unstale's own keys together.
	fewKeys = 16
	// pollEvery is short beside a run, and long enough not to slow it.
	pollEvery = time.Millisecond
)

var cachedValue = strings.Repeat("v", 100)

// tableKeys lists the keys of every row in the watched table, row by row.
func (s *stage) tableKeys(ctx context.Context) ([]string, error) {
	forms := keyform.Parse(s.workload.keys)
	values := make([]string, len(forms))
	columns, targets := make([]string, len(forms)), make([]any, len(forms))
	for i, form := range forms {
		columns[i], targets[i] = form.Column, &values[i]
	}
	rows, err := s.mysql.DB.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ","), s.workload.table))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var keys []string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, form := range forms {
			keys = append(keys, form.Key(values[i]))
		}
	}
	return keys, rows.Err()
}

// bystander fits the rule but belongs to no row. It exposes a run that emptied
// the cache with a sweep and did not follow the backlog.
func (s *stage) bystander() string { return keyform.Parse(s.workload.keys)[0].Key("0") }

func (s *stage) fillCache(ctx context.Context, keys []string) error {
	pipe := s.redis.Client.Pipeline()
	pipe.FlushAll(ctx)
	pipe.Set(ctx, s.bystander(), cachedValue, 0)
	for chunk := range slices.Chunk(keys, keysPerCommand) {
		pairs := make([]string, 0, 2*len(chunk))
		for _, key := range chunk {
			pairs = append(pairs, key, cachedValue)
		}
		pipe.MSet(ctx, pairs)
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

// lastKeyGone waits until the table's keys have all left Redis, and tells when.
func (s *stage) lastKeyGone(ctx context.Context, process *testserver.Process) (time.Time, error) {
	for ; process.Running(); time.Sleep(pollEvery) {
		size, err := s.redis.Client.DBSize(ctx).Result()
		now := time.Now()
		if err != nil {
			return now, err
		}
		if size > fewKeys {
			continue
		}
		left, err := s.redis.Client.Keys(ctx, "*").Result()
		if err != nil {
			return now, err
		}
		// With no delete between the two replies, the list also holds for now.
		if len(left) >= int(size) && !slices.ContainsFunc(left, s.mustGo) {
			return now, nil
		}
	}
	return time.Time{}, fmt.Errorf("the program exited with keys left:\n%s", process.Output())
}

func (s *stage) mustGo(key string) bool {
	return key != s.bystander() && !isOwnKey(key)
}

// isOwnKey tells unstale's checkpoint and lease from cached keys.
func isOwnKey(key string) bool { return strings.HasPrefix(key, "unstale:") }

func (s *stage) checkBystander(ctx context.Context) error {
	found, err := s.redis.Client.Exists(ctx, s.bystander()).Result()
	if err == nil && found == 0 {
		return errors.New("the program deleted a key whose row did not change")
	}
	return err
}
