package main

import (
	"cmp"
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
	// lasting starts the keys that a workload does not expect to go.
	lasting = "lasting:"
	// pollEvery is short beside a run, and long enough not to slow it.
	pollEvery = time.Millisecond
)

var cachedValue = strings.Repeat("v", 100)

// tableKeys lists the keys of every row in the watched table, row by row.
func (s *stage) tableKeys(ctx context.Context) (keys []string, err error) {
	var columns []string
	for _, form := range keyform.Parse(s.workload.keys) {
		columns = append(columns, fmt.Sprintf("CONCAT('%s', %s, '%s')", form.Prefix, form.Column, form.Suffix))
	}
	query := cmp.Or(s.workload.cached, "SELECT "+strings.Join(columns, ",")+" FROM "+s.workload.table)
	err = s.eachRow(ctx, query, func(values []string) { keys = append(keys, values...) })
	return keys, err
}

func (s *stage) eachRow(ctx context.Context, query string, each func([]string)) error {
	rows, err := s.mysql.DB.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	values, targets := make([]string, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			each(values)
		}
	}
	return errors.Join(err, rows.Err())
}

// bystander fits the rule but belongs to no row. It exposes a run that emptied
// the cache with a sweep and did not follow the backlog.
func (s *stage) bystander() string {
	if s.workload.bystander != "" {
		return s.workload.bystander
	}
	return keyform.Parse(s.workload.keys)[0].Key("0")
}

func (s *stage) fillCache(ctx context.Context, keys []string) error {
	for _, node := range s.cache.nodes {
		if err := node.FlushAll(ctx).Err(); err != nil {
			return err
		}
	}
	pipe := s.cache.client.Pipeline()
	pipe.Set(ctx, s.bystander(), cachedValue, 0)
	for chunk := range slices.Chunk(keys, keysPerCommand) {
		for _, key := range chunk {
			pipe.Set(ctx, key, cachedValue, 0)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	if s.workload.tagged != "" {
		if err := s.eachRow(ctx, s.workload.tagged, func(row []string) { pipe.SAdd(ctx, row[0], row[1]) }); err != nil {
			return err
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// lastKeyGone waits until the table's keys have all left Redis, and tells when. others is how many keys stay.
func (s *stage) lastKeyGone(ctx context.Context, process *testserver.Process, others int64) (time.Time, error) {
	for ; process.Running(); time.Sleep(pollEvery) {
		size, err := s.cache.client.DBSize(ctx).Result()
		now := time.Now()
		if err != nil {
			return now, err
		}
		if size > others+fewKeys {
			continue
		}
		var left []string
		for _, node := range s.cache.nodes {
			left = append(left, node.Keys(ctx, "*").Val()...)
		}
		// With no delete between the replies, the list also holds for now.
		if len(left) >= int(size) && !slices.ContainsFunc(left, s.mustGo) {
			return now, nil
		}
	}
	return time.Time{}, fmt.Errorf("the program exited with keys left:\n%s", process.Output())
}

func (s *stage) mustGo(key string) bool {
	return key != s.bystander() && !isOwnKey(key) && !strings.HasPrefix(key, lasting)
}

// isOwnKey tells unstale's checkpoint and lease from cached keys.
func isOwnKey(key string) bool { return strings.HasPrefix(key, "unstale:") }

func (s *stage) checkBystander(ctx context.Context) error {
	found, err := s.cache.client.Exists(ctx, s.bystander()).Result()
	if err == nil && found == 0 {
		return errors.New("the program deleted a key whose row did not change")
	}
	return err
}
