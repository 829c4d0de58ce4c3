package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	streamStart = "0-0"
	batchSize   = 1000
	noWait      = -1 // for XREAD
)

// follower applies the stream to the local cache. Each process has a cursor of
// its own: a shared consumer group would give each only a share of the entries.
type follower struct {
	redis  *redis.Client
	stream string
	cursor string // the last entry applied
	local  *cache
	rewarm func(ctx context.Context, key, entryID string)
}

// catchUp applies all that the stream holds now.
func (f *follower) catchUp(ctx context.Context) error {
	for {
		if applied, err := f.read(ctx, noWait); err != nil || applied < batchSize {
			return err
		}
	}
}

// follow applies new entries until ctx ends.
func (f *follower) follow(ctx context.Context) {
	for ctx.Err() == nil {
		if _, err := f.read(ctx, time.Second); err != nil && ctx.Err() == nil {
			log.Printf("cannot read the stream, trying again: %v", err)
			time.Sleep(time.Second)
		}
	}
}

func (f *follower) read(ctx context.Context, wait time.Duration) (applied int, err error) {
	streams, err := f.redis.XRead(ctx, &redis.XReadArgs{Streams: []string{f.stream, f.cursor}, Count: batchSize, Block: wait}).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return 0, err
	}
	if len(streams) == 0 && f.cursor == streamStart {
		return 0, nil
	}
	// The cap removes the oldest entries first. So if the cursor's own entry
	// outlived the read, the read skipped nothing.
	own, err := f.redis.XRange(ctx, f.stream, f.cursor, f.cursor).Result()
	if err != nil {
		return 0, err
	}
	if len(own) == 0 {
		return 0, f.startAfresh(ctx)
	}
	for _, stream := range streams {
		for _, entry := range stream.Messages {
			f.apply(ctx, entry)
			f.cursor = entry.ID
			applied++
		}
	}
	return applied, nil
}

func (f *follower) apply(ctx context.Context, entry redis.XMessage) {
	key, _ := entry.Values["key"].(string)
	switch entry.Values["action"] {
	case "sweep":
		f.local.dropMatching(key)
	case "expired":
		// A key that was asked for since it last expired counts as hot.
		if f.local.drop(key) {
			go f.rewarm(ctx, key, entry.ID)
		}
	default:
		f.local.drop(key)
	}
}

// startAfresh moves to the stream's end, and only then clears the cache, so
// that nothing is cached from before an entry that it skips.
func (f *follower) startAfresh(ctx context.Context) error {
	newest, err := f.redis.XRevRangeN(ctx, f.stream, "+", "-", 1).Result()
	if err != nil {
		return err
	}
	f.cursor = streamStart
	if len(newest) > 0 {
		f.cursor = newest[0].ID
	}
	f.local.dropMatching("*")
	log.Print("cleared the local cache: entries may have been missed")
	return nil
}
