package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// Sample is some of a target's keys, with none that is protected.
type Sample struct {
	Keys  []string
	Whole bool // the target has no others
}

// Sample takes about so many keys, in equal parts from each primary. SCAN goes by hash, so they are a fair sample.
func (t *Target) Sample(ctx context.Context, size int) (Sample, error) {
	const keysPerSecond, patience = 200_000, 5 * time.Second
	primaries, err := t.Primaries(ctx)
	if err != nil {
		return Sample{}, err
	}
	sample, enough := Sample{Whole: true}, errors.New("the sample is complete")
	for i := range primaries {
		left, deadline := size/len(primaries), time.Now().Add(patience/time.Duration(len(primaries)))
		err := t.scan(ctx, primaries[i:i+1], "*", keysPerSecond, func(keys []string, _ int) error {
			left -= len(keys)
			if sample.Keys = append(sample.Keys, slices.DeleteFunc(keys, t.Protects)...); left < 0 || time.Now().After(deadline) {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			sample.Whole = false
		} else if err != nil {
			return Sample{}, err
		}
	}
	return sample, nil
}

// Matching lists, for each pattern, up to so many of the sample's keys that match it.
func (s Sample) Matching(patterns []change.Pattern, most int) [][]string {
	matched, index := make([][]string, len(patterns)), newPatternIndex(patterns)
	for _, key := range s.Keys {
		for i, matcher := range index.candidates(key) {
			if len(matched[i]) < most && matcher.Match(key) {
				matched[i] = append(matched[i], key)
			}
		}
	}
	return matched
}

// Entry names a key, or one field of a hash.
type Entry struct {
	Key   string
	Field *string
}

// Presence says whether an Entry is cached.
type Presence struct {
	Cached bool
	TTL    time.Duration // 0 if the key does not expire
}

// Find tells which entries are cached.
func (t *Target) Find(ctx context.Context, entries []Entry) ([]Presence, error) {
	const perTrip, absent = 1000, -2
	client, err := t.Client(ctx)
	if err != nil {
		return nil, err
	}
	var found []Presence
	for some := range slices.Chunk(entries, perTrip) {
		pipe, ttls, fields := client.Pipeline(), make([]*redis.DurationCmd, len(some)), map[int]*redis.SliceCmd{}
		for i, entry := range some {
			if ttls[i] = pipe.PTTL(ctx, entry.Key); entry.Field != nil {
				fields[i] = pipe.HMGet(ctx, entry.Key, *entry.Field)
			}
		}
		replies, _ := pipe.Exec(ctx) // each command has its own error
		for _, reply := range replies {
			if err := reply.Err(); deniesCommand(err) {
				return nil, fmt.Errorf("%s does not allow %s; run %s", t, reply.Name(), t.Permit("+"+reply.Name()))
			} else if err != nil && !wrongType(err) {
				return nil, t.note(ctx, err)
			}
		}
		for i, ttl := range ttls {
			hasField := fields[i] == nil || len(fields[i].Val()) == 1 && fields[i].Val()[0] != nil
			found = append(found, Presence{Cached: ttl.Val() != absent && hasField, TTL: max(ttl.Val(), 0)})
		}
	}
	return found, nil
}
