package sink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
	"unstale/internal/pace"
)

// Owned is the keys of one template.
type Owned struct {
	Sweep change.Sweep
	TTL   time.Duration // 0 for none
}

func ownedBy(target *Target, all []Owned) (owned []Owned, index *patternIndex) {
	var patterns []change.Pattern
	for _, o := range all {
		if o.Sweep.Target == target.name {
			owned, patterns = append(owned, o), append(patterns, o.Sweep.Key)
		}
	}
	return owned, newPatternIndex(patterns)
}

// expireIfPersistent is EXPIRE NX, which Redis 6.2 lacks.
var expireIfPersistent = redis.NewScript(`
if redis.call('PTTL', KEYS[1]) == -1 then return redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return 0`)

// Backstop gives keys that were stored with no expiry that of their rule, until ctx ends.
func (s *Sink) Backstop(ctx context.Context, target *Target, owned func() []Owned) {
	const slower, soonest, latest = 10, time.Second, time.Minute
	for pause := time.Duration(0); pace.Sleep(ctx, pause); {
		pause = latest
		all, index := ownedBy(target, owned())
		for _, o := range all {
			if o.TTL > 0 {
				pause = min(pause, max(o.TTL/slower, soonest))
			}
		}
		if !slices.ContainsFunc(all, func(o Owned) bool { return o.TTL > 0 }) {
			continue // the rule is another target's, or its table is yet to be made
		}
		primaries, err := target.Primaries(ctx)
		if err == nil {
			err = target.scan(ctx, primaries, index.glob(), max(s.SweepRate/slower, 1), func(keys []string, _ int) error {
				return target.expire(ctx, keys, all, index)
			})
		}
		if err != nil && ctx.Err() == nil {
			s.Observer.Failed("redis", fmt.Errorf("ttl: %w", err))
		}
	}
}

func (t *Target) expire(ctx context.Context, keys []string, owned []Owned, index *patternIndex) error {
	ttls, pipe := map[string]time.Duration{}, t.connected().Pipeline()
	left := map[string]*redis.DurationCmd{}
	for _, key := range keys {
		if ttl := shortestTTL(key, owned, index); ttl > 0 && !t.Protects(key) {
			ttls[key], left[key] = ttl, pipe.PTTL(ctx, key)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return t.note(ctx, err)
	}
	for key, ttl := range ttls {
		const persistent = -1
		if left[key].Val() == persistent {
			// Keys that were found together must not all expire together.
			jittered := ttl - rand.N(ttl/10+1) // no secret depends on it
			expireIfPersistent.Eval(ctx, pipe, []string{key}, max(jittered.Milliseconds(), 1))
		}
	}
	_, err := pipe.Exec(ctx)
	return t.note(ctx, err)
}

// shortestTTL is 0 for a key that any rule uses as a counter, a hash or a tag set.
func shortestTTL(key string, owned []Owned, index *patternIndex) (ttl time.Duration) {
	for i, matcher := range index.candidates(key) {
		switch o := owned[i]; {
		case !matcher.Match(key):
		case o.Sweep.Action != change.Delete:
			return 0
		case o.TTL > 0 && (ttl == 0 || o.TTL < ttl):
			ttl = o.TTL
		}
	}
	return ttl
}

// RelayExpiries announces the expiry of keys that rules own, until ctx ends.
func (s *Sink) RelayExpiries(ctx context.Context, target *Target, owned func() []Owned) {
	const recheck = 2 * time.Second // for new primaries and tables
	var index atomic.Pointer[patternIndex]
	var listening sync.WaitGroup
	subscriptions := map[*redis.Client]*redis.PubSub{}
	defer func() {
		for _, subscription := range subscriptions {
			_ = subscription.Close() // it only listens
		}
		listening.Wait()
	}()
	for pause := time.Duration(0); pace.Sleep(ctx, pause); pause = recheck {
		_, latest := ownedBy(target, owned())
		index.Store(latest)
		primaries, _ := target.Primaries(ctx) // the checkpoint's writes report a target that is down
		for _, p := range primaries {
			if subscriptions[p.Client] != nil {
				continue
			}
			subscription := p.Client.Subscribe(ctx, fmt.Sprintf("__keyevent@%d__:expired", target.options.DB))
			subscriptions[p.Client] = subscription
			messages := subscription.Channel(redis.WithChannelSize(10_000))
			listening.Go(func() {
				for message := range messages {
					if key := message.Payload; index.Load().matches(key) && !target.Protects(key) {
						_ = s.announce(task{keys: change.Keys{}.Append(change.Key{Name: []byte(key)}), kind: expired}) // it fails only at the end
					}
				}
			})
		}
	}
}
