package stats

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	recentErrors = 20
	// An error that goes on is logged again after this long.
	logAgainAfter = 30 * time.Second
)

var latencyBounds = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// Board collects the counts of a running daemon. It is safe for concurrent use.
type Board struct {
	log zerolog.Logger

	mu     sync.Mutex
	now    Snapshot
	labels []string
	rules  map[string]*Counters
	logged map[string]time.Time
	live   func(*Snapshot)
}

// Counters are the counts of one rule; see Rule.
type Counters struct{ Rows, Keys, Removed, RemovedByRepeat atomic.Uint64 }

// NewBoard returns an empty board, which logs the errors that it is told of.
func NewBoard(name, version string, log zerolog.Logger) *Board {
	host, _ := os.Hostname() // it is only shown
	return &Board{log: log, rules: map[string]*Counters{}, logged: map[string]time.Time{}, now: Snapshot{
		Started: time.Now(), Name: name, Version: version, Copy: fmt.Sprintf("%s:%d", host, os.Getpid()),
		Latency: Histogram{Bounds: latencyBounds, Counts: make([]uint64, len(latencyBounds))},
		// Counters start at zero, or Prometheus would miss their first rise.
		SweepsByCause: zeros("ddl", "statement", "layout", "event", "xa", "row", "lookup", "gap", "redis", "replica", "overflow"),
		ErrorsByPart:  zeros("mysql", "redis", "rules", "lookup", "checkpoint", "notify", "lease"),
	}}
}

func zeros(names ...string) map[string]uint64 {
	counts := map[string]uint64{}
	for _, name := range names {
		counts[name] = 0
	}
	return counts
}

func (b *Board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// Configure sets the rules and links to show. Counts of a rule that stays are kept.
func (b *Board) Configure(labels []string, links []Link) {
	b.update(func() { b.labels, b.now.Links = labels, links })
}

// Rule returns the counters of a rule.
func (b *Board) Rule(label string) (counters *Counters) {
	b.update(func() {
		if counters = b.rules[label]; counters == nil {
			counters = &Counters{}
			b.rules[label] = counters
		}
	})
	return counters
}

// SetLink records whether a server answers.
func (b *Board) SetLink(kind, name string, up bool) {
	b.update(func() {
		for i, link := range b.now.Links {
			if link.Kind == kind && link.Name == name {
				b.now.Links[i].Up = up
			}
		}
	})
}

// SetRole records whether this copy is active, and if not, which is.
func (b *Board) SetRole(active bool, holder string) {
	b.update(func() { b.now.Active, b.now.Holder = active, holder })
}

// SetLive names what fills in the parts of a snapshot that are worked out on demand. It may be nil.
func (b *Board) SetLive(fill func(*Snapshot)) { b.update(func() { b.live = fill }) }

// Heard records that MySQL has sent something.
func (b *Board) Heard(at time.Time) { b.update(func() { b.now.LastHeard = at }) }

// Deleted records how long after a commit its keys went.
func (b *Board) Deleted(after time.Duration) {
	b.update(func() {
		h := &b.now.Latency
		h.Count++
		h.Sum += after.Seconds()
		for i, _ := slices.BinarySearch(h.Bounds, after.Seconds()); i < len(h.Counts); i++ {
			h.Counts[i]++
		}
	})
}

// Widened counts a cause of sweeps.
func (b *Board) Widened(cause string) { b.update(func() { b.now.SweepsByCause[cause]++ }) }

// Failed counts and logs an error that the daemon survives.
func (b *Board) Failed(part string, err error) {
	failure := Error{Time: time.Now(), Part: part, Message: err.Error(), Count: 1}
	var quiet bool
	b.update(func() {
		b.now.ErrorsByPart[part]++
		recent := b.now.RecentErrors
		if i := slices.IndexFunc(recent, func(e Error) bool { return e.Message == failure.Message }); i >= 0 {
			failure.Count += recent[i].Count
			recent = slices.Delete(recent, i, i+1)
		}
		b.now.RecentErrors = slices.Insert(recent[:min(len(recent), recentErrors-1)], 0, failure)

		maps.DeleteFunc(b.logged, func(_ string, at time.Time) bool { return failure.Time.Sub(at) > logAgainAfter })
		const mostLogged = 100
		if _, quiet = b.logged[failure.Message]; len(b.logged) >= mostLogged {
			quiet = true
		} else if !quiet {
			b.logged[failure.Message] = failure.Time
		}
	})
	if !quiet {
		b.log.Error().Str("part", part).Msg(failure.Message)
	}
}

// Snapshot returns the present state.
func (b *Board) Snapshot() (s Snapshot) {
	var live func(*Snapshot)
	b.update(func() {
		s, live = b.now, b.live
		s.Time, s.Links, s.RecentErrors = time.Now(), slices.Clone(s.Links), slices.Clone(s.RecentErrors)
		s.Latency.Counts = slices.Clone(s.Latency.Counts)
		s.SweepsByCause, s.ErrorsByPart = maps.Clone(s.SweepsByCause), maps.Clone(s.ErrorsByPart)
		s.Rules = make([]Rule, len(b.labels))
		for i, label := range b.labels {
			s.Rules[i].Label = label
			if c := b.rules[label]; c != nil {
				s.Rules[i] = Rule{label, c.Rows.Load(), c.Keys.Load(), c.Removed.Load(), c.RemovedByRepeat.Load()}
			}
		}
	})
	if live != nil {
		live(&s)
	}
	// While MySQL is silent, a commit may be waiting unread. Its heartbeats come every second.
	const usualSilence = 2 * time.Second
	if silence := s.Time.Sub(cmp.Or(s.LastHeard, s.Started)); s.Holder == "" && silence > usualSilence {
		s.LagSeconds = max(s.LagSeconds, silence.Seconds())
	}
	s.UnacknowledgedSeconds = max(s.UnacknowledgedSeconds, s.LagSeconds)
	return s
}
