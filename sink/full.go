package sink

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A Redis at maxmemory refuses commands that could take more, except in a
// script that has already tried a write. What we write is small or capped, and
// holding it back would in the end hold back the deletes that make room.
const openFullRedis = `redis.pcall('PEXPIRE', KEYS[1], 'changes nothing')`

// growingCommand is the words that come before the key of a command that may take memory.
type growingCommand struct{ plain, forced []any }

var increment, addEntry = newGrowingCommand("incr"), newGrowingCommand("xadd")

func newGrowingCommand(name string) growingCommand {
	script := fmt.Sprintf("%s return redis.pcall('%s', KEYS[1], unpack(ARGV))", openFullRedis, name)
	return growingCommand{[]any{name}, []any{"eval", script, 1}}
}

func (t *Target) wordsFor(c growingCommand) []any {
	if t.full.lately() {
		return c.forced
	}
	return c.plain
}

// condition is a state of Redis that its errors tell of, and whose end nothing announces.
type condition struct{ seenAt atomic.Int64 }

func (c *condition) see() { c.seenAt.Store(time.Now().UnixNano()) }

func (c *condition) lately() bool { return time.Since(time.Unix(0, c.seenAt.Load())) < 5*time.Second }
