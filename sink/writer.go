package sink

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// keysPerCommand keeps one UNLINK from holding up the application's reads.
const keysPerCommand = 512

// writer turns keys into one pipeline. It serves one goroutine, and reuses its memory.
type writer struct {
	target   *Target
	routes   []change.Route
	observer Observer
	keepDone bool

	items    []item
	args     []any
	commands []command
}

// item is a key whose strings alias the batch.
type item struct {
	route, slot int32
	name, field string
}

func (i item) key() change.Key {
	return change.Key{Route: int(i.route), Name: []byte(i.name), Field: []byte(i.field)}
}

type command struct {
	*redis.IntCmd
	items []item
}

// view is safe because a batch is never modified.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// apply acts on keys, and returns those to try again. With keepDone it also returns the others.
func (w *writer) apply(ctx context.Context, why kind, keys ...change.Keys) (done, failed change.Keys, err error) {
	ctx, cancel := w.target.roundTrip(ctx)
	defer cancel()
	client, err := w.target.Client(ctx)
	if err != nil {
		return nil, slices.Concat(keys...), err
	}
	_, clustered := client.(*redis.ClusterClient)
	w.collect(keys, clustered)
	w.group(ctx, clustered)
	defer func() { clear(w.items); clear(w.args); clear(w.commands) }()

	pipe := client.Pipeline()
	for _, c := range w.commands {
		_ = pipe.Process(ctx, c.IntCmd) // it only queues
	}
	_, _ = pipe.Exec(ctx) // it gives only the first error, and each command has its own

	var acted, removed int
	for i, c := range w.commands {
		route := w.routes[c.items[0].route]
		switch n, failure := c.Result(); {
		case failure == nil:
			if acted += len(c.items); route.Action != change.Increment {
				removed += int(n)
			} else {
				removed++
			}
			if w.keepDone {
				done = appendItems(done, c.items)
			}
		case permanent(failure):
			w.observer.Failed("redis", w.target.wrongKind(route, failure))
		default:
			failed, err = appendItems(failed, c.items), cmp.Or(err, failure)
		}
		if i+1 == len(w.commands) || w.commands[i+1].items[0].route != c.items[0].route {
			w.observer.Acted(route.Rule, acted, removed, why == repeated)
			acted, removed = 0, 0
		}
	}
	return done, failed, w.target.note(ctx, err)
}

func appendItems(keys change.Keys, items []item) change.Keys {
	for _, i := range items {
		keys = keys.Append(i.key())
	}
	return keys
}

// collect lists the keys that may be touched, by route and then by slot.
func (w *writer) collect(batches []change.Keys, clustered bool) {
	w.items = w.items[:0]
	mixed := clustered
	for _, keys := range batches {
		for key := range keys.All() {
			i := item{route: int32(key.Route), name: view(key.Name), field: view(key.Field)}
			if w.target.Protects(i.name) {
				continue
			}
			if clustered {
				i.slot = int32(slotOf(key.Name))
			}
			mixed = mixed || len(w.items) > 0 && w.items[0].route != i.route
			w.items = append(w.items, i)
		}
	}
	if mixed {
		slices.SortFunc(w.items, func(a, b item) int { return int(cmp.Or(a.route-b.route, a.slot-b.slot)) })
	}
}

// group makes as few commands of the items as it can.
func (w *writer) group(ctx context.Context, clustered bool) {
	most := keysPerCommand
	if clustered && w.target.migrating.lately() {
		most = 1 // a slot in migration refuses a command whose keys are not all present
	}
	incr := w.target.wordsFor(increment)
	w.args, w.commands = slices.Grow(w.args[:0], 3*len(w.items)), w.commands[:0]
	for rest := w.items; len(rest) > 0; {
		head, start, n := &rest[0], len(w.args), 1
		// Pointers cost no allocation, but the cluster client finds the slot only in a plain string.
		var name any = &head.name
		if clustered {
			name = head.name
		}
		switch w.routes[head.route].Action {
		case change.Increment:
			w.args = append(append(w.args, incr...), name)
		case change.DeleteField:
			w.args = append(w.args, "hdel", name, &head.field)
		case change.Delete, change.DeleteMembers: // by now the keys are the members
			w.args = append(w.args, "unlink", name)
			for ; n < min(len(rest), most) && rest[n].route == head.route && rest[n].slot == head.slot; n++ {
				w.args = append(w.args, &rest[n].name)
			}
		}
		w.commands = append(w.commands, command{redis.NewIntCmd(ctx, w.args[start:]...), rest[:n]})
		rest = rest[n:]
	}
}
