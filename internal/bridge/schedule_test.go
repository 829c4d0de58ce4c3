package bridge

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"unstale/canal"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/internal/stats"
	"unstale/mapping"
)

// These tests run on a fake clock, for spans that are too long or too fine to wait for.
// Their work is a sweep for a target that is not there, so it needs no server.

// progress is a server whose visible position the test sets.
type progress struct{ atomic.Pointer[canal.Position] }

func (p *progress) Visible(context.Context) (canal.Position, error) { return *p.Load(), nil }

func seenUpTo(at canal.Position) *progress {
	p := &progress{}
	p.Store(&at)
	return p
}

func offset(t *testing.T, n uint64) canal.Position {
	t.Helper()
	position, err := canal.PositionOf(change.Bookmark{File: "binlog.000001", Offset: n})
	require.NoError(t, err)
	return position
}

func runSchedule(t *testing.T, probes ...probe) *pipeline {
	t.Helper()
	rules, err := mapping.Compile(nil, mapping.Options{})
	require.NoError(t, err)
	s := &Setup{Config: &config.Config{StateDir: t.TempDir(), RepeatAfter: []time.Duration{time.Second}}, Rules: rules}
	from := resumption{mark: mark{State: canal.State{Layouts: &change.Layouts{}}}}
	viewers := make([]*viewer, len(probes))
	for i, p := range probes {
		viewers[i] = newViewer("replica", i > 0, p)
	}
	p := startPipeline(t.Context(), s, newReporter(stats.NewBoard("", "", zerolog.Nop()), zerolog.Nop()), from, viewers)
	t.Cleanup(p.wait)
	return p
}

func commit(t *testing.T, p *pipeline, at uint64, sweeps int) {
	t.Helper()
	done := canal.State{Position: offset(t, at), Layouts: &change.Layouts{}}
	require.NoError(t, p.accept(change.Batch{Sweeps: make([]change.Sweep, sweeps)}, canal.Progress{Done: done, Read: done.Position}, nil))
}

func TestCheckpointMovesWhileRoundsFillFasterThanTheTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := runSchedule(t, seenUpTo(offset(t, 1000)))
		for at := range uint64(60) {
			commit(t, p, 1+at, roundBytes/512)
			time.Sleep(tick / 2)
		}
		require.Greater(t, p.checkpoint().Position.Offset, uint64(50))
	})
}

func TestCheckpointWaitsForVisibility(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := runSchedule(t, seenUpTo(offset(t, 1)))
		commit(t, p, 1, 1)
		time.Sleep(time.Second - tick)
		require.Zero(t, p.checkpoint().Position.Offset)
		commit(t, p, 2, 1)
		time.Sleep(time.Hour)
		require.EqualValues(t, 1, p.checkpoint().Position.Offset)
	})
}

func TestReplicaThatIsFarBehindIsOwedASweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replica := seenUpTo(offset(t, 0))
		p := runSchedule(t, seenUpTo(offset(t, 1000)), replica)
		sweeps := func() uint64 { return p.reporter.Snapshot().SweepsByCause["replica"] }
		commit(t, p, 1, 1)
		time.Sleep(time.Second)
		commit(t, p, 2, 1)
		time.Sleep(replicaPatience / 2)
		require.Zero(t, p.checkpoint().Position.Offset)

		time.Sleep(replicaPatience)
		require.EqualValues(t, 2, p.checkpoint().Position.Offset)
		for at, behind := range [][]string{{"replica"}, {"replica"}, nil} {
			replica.Store(new(offset(t, uint64(at))))
			time.Sleep(2 * time.Second)
			require.EqualValues(t, at, sweeps())
			require.Equal(t, behind, p.checkpoint().Behind)
		}
	})
}
