package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unstale/internal/change"
)

// RowChecker tells, for each list of arguments, whether a SELECT finds a row.
type RowChecker interface {
	Exist(ctx context.Context, statement string, arguments [][]string) ([]bool, error)
}

// Pass is one walk over a target's keys, on behalf of some sweeps. Its counts may be read while it runs.
type Pass struct {
	Sweeps  []change.Sweep // all of one target
	Started time.Time
	DryRun  bool // only count

	Total, Scanned, Matched atomic.Int64
	// Ambiguous counts keys that were left, but would match if text could hold a ':'.
	Ambiguous atomic.Int64

	position  fmt.Stringer
	index     *patternIndex
	announced Ack // if set, held until the notifications are sent

	mu     sync.Mutex
	failed map[int]error // by sweep; the others go on
}

// NewPass prepares a pass. position is for its notifications.
func NewPass(sweeps []change.Sweep, position fmt.Stringer) *Pass {
	patterns := make([]change.Pattern, len(sweeps))
	for i, sweep := range sweeps {
		patterns[i] = sweep.Key
	}
	return &Pass{Sweeps: sweeps, Started: time.Now(), position: position, index: newPatternIndex(patterns), failed: map[int]error{}}
}

// RunPass carries out a pass, and returns the sweeps that need another.
func (s *Sink) RunPass(ctx context.Context, p *Pass) (unfinished []change.Sweep, err error) {
	s.Observer.Sweeping(p)
	defer s.Observer.Swept(p)
	target := s.targets[p.Sweeps[0].Target]
	if err := s.walk(ctx, target, p); err != nil {
		return p.Sweeps, err
	}
	var globs change.Keys
	for i, sweep := range p.Sweeps {
		if failure := p.failed[i]; failure != nil {
			unfinished, err = append(unfinished, sweep), failure
		} else if sweep.Action != change.DeleteMembers && sweep.Unless == "" {
			globs = globs.Append(change.Key{Name: []byte(change.RunesToBytes(sweep.Key.Glob))})
		}
	}
	if !p.DryRun {
		if err := s.announceAndWait(ctx, p, task{keys: globs, kind: swept}); err != nil {
			return p.Sweeps, err
		}
	}
	return unfinished, err
}

func (s *Sink) walk(ctx context.Context, target *Target, p *Pass) error {
	if keys, fixed := p.index.fixedKeys(); fixed {
		s.sweepPage(ctx, target, p, keys)
		return ctx.Err()
	}
	primaries, err := target.Primaries(ctx)
	if err != nil {
		return err
	}
	for _, primary := range primaries {
		p.Total.Add(primary.Client.DBSize(ctx).Val()) // for the progress only
	}
	before, moving := target.placement(ctx, primaries)
	err = target.scan(ctx, primaries, p.index.glob(), s.SweepRate, func(keys []string, scanned int) error {
		p.Scanned.Add(int64(scanned))
		s.sweepPage(ctx, target, p, keys)
		return ctx.Err()
	})
	if after, _ := target.placement(ctx, primaries); err == nil && (moving || after != before) {
		return errors.New("keys moved between primaries, and may have slipped past it")
	}
	return err
}

func (s *Sink) sweepPage(ctx context.Context, target *Target, p *Pass, keys []string) {
	matched := map[int][]string{}
	for _, key := range keys {
		found, ambiguous := false, false
		for i, matcher := range p.index.candidates(key) {
			// A protected tag set is only read.
			if target.Protects(key) && p.Sweeps[i].Action != change.DeleteMembers {
				continue
			}
			if matcher.Match(key) {
				found, matched[i] = true, append(matched[i], key)
			} else if !found && !ambiguous {
				ambiguous = matcher.Ambiguous(key)
			}
		}
		if ambiguous && !found {
			p.Ambiguous.Add(1)
		}
	}
	for i, keys := range matched {
		if err := s.sweepKeys(ctx, target, p, i, keys); err != nil {
			p.mu.Lock()
			p.failed[i] = err
			p.mu.Unlock()
		}
	}
}

// sweepKeys does to matching keys what the exact action would.
func (s *Sink) sweepKeys(ctx context.Context, target *Target, p *Pass, i int, names []string) (err error) {
	sweep := p.Sweeps[i]
	if sweep.Unless != "" {
		matcher, _ := p.index.matchers[i]() // it has matched them
		if names, err = s.withoutRows(ctx, sweep.Unless, matcher, names); err != nil {
			return err
		}
	}
	if p.Matched.Add(int64(len(names))); p.DryRun {
		return nil
	}
	// No pattern describes members or orphans, so they are announced one by one.
	oneByOne := sweep.Action == change.DeleteMembers || sweep.Unless != ""
	w := &writer{target: target, routes: []change.Route{sweep.Route}, observer: s.Observer, keepDone: oneByOne && s.Notify.on()}
	apply := func(keys change.Keys) error {
		done, _, err := w.apply(ctx, swept, keys)
		return cmp.Or(err, s.announceAndWait(ctx, p, task{keys: done}))
	}
	if sweep.Action == change.DeleteField {
		return target.eachField(ctx, names, sweep.Field, apply)
	}
	var keys change.Keys
	for _, name := range names {
		keys = keys.Append(change.Key{Name: []byte(name)})
	}
	if sweep.Action == change.DeleteMembers {
		return target.eachMember(ctx, w.routes, keys, s.Observer, apply)
	}
	return apply(keys)
}

// withoutRows returns the keys whose row is gone.
func (s *Sink) withoutRows(ctx context.Context, statement string, matcher change.Matcher, keys []string) (orphans []string, err error) {
	arguments := make([][]string, len(keys))
	for i, key := range keys {
		arguments[i] = matcher.Groups(key)
	}
	exist, err := s.Rows.Exist(ctx, statement, arguments)
	for i, exists := range exist {
		if !exists {
			orphans = append(orphans, keys[i])
		}
	}
	return orphans, err
}

// eachField passes on the fields of hashes that match a pattern, some at a time.
func (t *Target) eachField(ctx context.Context, hashes []string, pattern change.Pattern, each func(change.Keys) error) error {
	client, err := t.Client(ctx)
	if err != nil {
		return err
	}
	matcher, err := pattern.Compile()
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var page []string
			page, cursor, err = client.HScan(ctx, hash, cursor, change.RunesToBytes(pattern.Glob), keysPerScan).Result()
			if err != nil && !wrongType(err) {
				return t.note(ctx, err)
			}
			var fields change.Keys
			for pair := range slices.Chunk(page, 2) {
				if matcher.Match(pair[0]) {
					fields = fields.Append(change.Key{Name: []byte(hash), Field: []byte(pair[0])})
				}
			}
			if err := each(fields); err != nil {
				return err
			}
		}
	}
	return nil
}
