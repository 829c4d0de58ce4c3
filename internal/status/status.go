// Package status owns the view of a daemon from outside: what its active copy
// has published in Redis or, with none, where the next would resume.
package status

import (
	"context"
	"encoding/json"
	"fmt"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/bridge"
	"unstale/internal/stats"
)

// Active returns the active copy's snapshot, or nil if there is no such copy.
func Active(ctx context.Context, s *bridge.Setup) (*stats.Snapshot, error) {
	holder, err := s.Targets[0].Lease(s.Config.Name).Holder(ctx, true)
	if err != nil || holder.ID == "" {
		return nil, err
	}
	var snapshot stats.Snapshot
	if err := json.Unmarshal([]byte(holder.Status), &snapshot); err != nil {
		return nil, fmt.Errorf("the status of the active copy, %q, is not readable: %w; use the same release as it", holder.Copy, err)
	}
	return &snapshot, nil
}

// Idle is the state of a daemon with no active copy. Its JSON shares its first fields with a snapshot's.
type Idle struct {
	Name     string `json:"name"`
	Active   bool   `json:"active"`
	Position string `json:"position"` // empty if no checkpoint was found

	End      string   `json:"binlog_end"` // empty if MySQL did not tell
	CaughtUp bool     `json:"caught_up"`
	Sweeps   int      `json:"sweeps_waiting"`
	Errors   []string `json:"errors,omitempty"`
}

// Stored compares the checkpoint that a copy would resume from with the binlog's end.
func Stored(ctx context.Context, s *bridge.Setup) Idle {
	idle := Idle{Name: s.Config.Name}
	ok := func(err error) bool {
		if err != nil {
			idle.Errors = append(idle.Errors, err.Error())
		}
		return err == nil
	}
	own, err := checkpoint.Load(s.Config.StateDir)
	ok(err)
	var copies []checkpoint.Copy
	for _, target := range s.Targets {
		markers, err := target.Markers(ctx, s.Config.Name)
		if !ok(err) {
			copies = append(copies, checkpoint.Copy{Target: target.Name(), Unreachable: true})
		}
		for _, m := range markers {
			stamp, stored, err := m.Read(ctx)
			copies = append(copies, checkpoint.Copy{Primary: m.ID, Target: target.Name(), Unreachable: !ok(err), Stamp: checkpoint.Stamp(stamp), Stored: stored})
		}
	}
	recovery, err := checkpoint.Recover(own, copies)
	ok(err)
	var oldest canal.Position
	for _, c := range recovery.Candidates {
		if position, err := canal.PositionOf(c.Position); ok(err) && (idle.Position == "" || oldest.Covers(position)) {
			oldest, idle.Position, idle.Sweeps = position, position.String(), len(c.Sweeps)
		}
	}
	if end, err := s.Source.End(ctx); ok(err) {
		idle.End, idle.CaughtUp = end.String(), idle.Position != "" && oldest.Covers(end)
	}
	return idle
}
