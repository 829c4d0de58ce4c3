package bridge

import (
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unstale/internal/change"
	"unstale/internal/stats"
	"unstale/sink"
)

// reporter puts what happens on the board and in the log. It is the sink's Observer.
type reporter struct {
	*stats.Board
	log zerolog.Logger
	// routine is for what may happen many times a second.
	routine zerolog.Logger

	mu     sync.Mutex
	passes []*sink.Pass
}

func newReporter(board *stats.Board, log zerolog.Logger) *reporter {
	return &reporter{Board: board, log: log, routine: log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Minute})}
}

func (r *reporter) Acted(rule string, keys, removed int, repeat bool) {
	counters := r.Rule(rule)
	if counters.Removed.Add(uint64(removed)); repeat {
		counters.RemovedByRepeat.Add(uint64(removed))
	} else {
		counters.Keys.Add(uint64(keys))
	}
}

func (r *reporter) widened(cause string, table change.Table) {
	r.Widened(cause)
	event := r.routine.Warn().Str("cause", cause)
	if table != (change.Table{}) {
		event = event.Stringer("table", table)
	}
	event.Msg("sweeping, since the exact keys are not known")
}

func (r *reporter) Sweeping(p *sink.Pass) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.passes = append(r.passes, p)
}

func (r *reporter) Swept(p *sink.Pass) {
	r.mu.Lock()
	r.passes = slices.DeleteFunc(r.passes, func(other *sink.Pass) bool { return other == p })
	r.mu.Unlock()
	progress := Progress(p)
	r.routine.Info().Str("target", progress.Target).Strs("rules", progress.Rules).Int64("matched", progress.Matched).
		Dur("took", time.Since(p.Started)).Msg("swept")
	if left := p.Ambiguous.Load(); left > 0 {
		r.routine.Warn().Strs("rules", progress.Rules).Int64("keys", left).Msg(AmbiguousKeysLeft)
	}
}

// AmbiguousKeysLeft is what a sweep says of the keys that it could not be sure of.
const AmbiguousKeysLeft = "a sweep leaves keys that match only if a value holds ':'; if they are the rule's, write the placeholder as <column:any>"

func (r *reporter) sweeps() (sweeps []stats.Sweep) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.passes {
		sweeps = append(sweeps, Progress(p))
	}
	return sweeps
}

// Progress describes a pass.
func Progress(p *sink.Pass) stats.Sweep {
	rules := make([]string, len(p.Sweeps))
	for i, sweep := range p.Sweeps {
		rules[i] = sweep.Rule
	}
	slices.Sort(rules)
	total := p.Total.Load()
	return stats.Sweep{
		Target: p.Sweeps[0].Target, Rules: slices.Compact(rules), Patterns: len(p.Sweeps), Started: p.Started,
		Scanned: min(p.Scanned.Load(), total), Total: total, Matched: p.Matched.Load(),
	}
}
