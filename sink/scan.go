package sink

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"unstale/internal/change"
)

// keysPerScan is small, because exact deletes wait in Redis behind each SCAN.
const keysPerScan = 200

// scan walks all primaries side by side, at a pace for each, and passes on
// each page of keys that match glob, with the number of keys that it stands for.
func (t *Target) scan(ctx context.Context, primaries []Primary, glob string, keysPerSecond int, each func(keys []string, scanned int) error) error {
	count := min(keysPerScan, keysPerSecond)
	errs := make([]error, len(primaries))
	var scanning sync.WaitGroup
	for i, p := range primaries {
		scanning.Go(func() {
			// The burst makes up for timers that fire late.
			limiter := rate.NewLimiter(rate.Limit(keysPerSecond), max(count, keysPerSecond/100))
			limiter.AllowN(time.Now(), limiter.Burst())
			for cursor, more := uint64(0), true; more && errs[i] == nil; more = cursor != 0 {
				if errs[i] = limiter.WaitN(ctx, count); errs[i] != nil {
					return
				}
				keys, next, err := p.Client.Scan(ctx, cursor, glob, int64(count)).Result()
				if errs[i] = t.note(ctx, err); err == nil {
					cursor, errs[i] = next, each(keys, count)
				}
			}
		})
	}
	scanning.Wait()
	return errors.Join(errs...)
}

// patternIndex finds the patterns that a key may match by its start, so that
// thousands cost little more than one.
type patternIndex struct {
	patterns []change.Pattern
	matchers []func() (change.Matcher, error) // compiled at the first need
	byStart  map[string][]int
	lengths  []int
}

func newPatternIndex(patterns []change.Pattern) *patternIndex {
	x := &patternIndex{patterns: patterns, byStart: map[string][]int{}}
	for i, p := range patterns {
		start := change.RunesToBytes(p.Literal)
		x.matchers = append(x.matchers, sync.OnceValues(p.Compile))
		x.byStart[start], x.lengths = append(x.byStart[start], i), append(x.lengths, len(start))
	}
	slices.Sort(x.lengths)
	x.lengths = slices.Compact(x.lengths)
	return x
}

// candidates yields the number and matcher of each pattern that starts as key does.
func (x *patternIndex) candidates(key string) iter.Seq2[int, change.Matcher] {
	return func(yield func(int, change.Matcher) bool) {
		for _, length := range x.lengths {
			if length > len(key) {
				return
			}
			for _, i := range x.byStart[key[:length]] {
				// Patterns are made by the program, and a stored one is checksummed.
				if matcher, err := x.matchers[i](); err == nil && !yield(i, matcher) {
					return
				}
			}
		}
	}
}

func (x *patternIndex) matches(key string) bool {
	for _, matcher := range x.candidates(key) {
		if matcher.Match(key) {
			return true
		}
	}
	return false
}

// glob is a pattern for SCAN that covers them all.
func (x *patternIndex) glob() string {
	first := x.patterns[0]
	if !slices.ContainsFunc(x.patterns, func(p change.Pattern) bool { return p.Glob != first.Glob }) {
		return change.RunesToBytes(first.Glob)
	}
	common := change.RunesToBytes(first.Literal)
	for start := range x.byStart {
		for !strings.HasPrefix(start, common) {
			common = common[:len(common)-1]
		}
	}
	return change.EscapeGlob(common) + "*"
}

// fixedKeys lists the keys if no pattern has a variable part, so that there is nothing to scan for.
func (x *patternIndex) fixedKeys() (keys []string, fixed bool) {
	if slices.ContainsFunc(x.patterns, func(p change.Pattern) bool { return strings.ContainsAny(p.Glob, globSyntax) }) {
		return nil, false
	}
	return slices.Collect(maps.Keys(x.byStart)), true
}
