// Package check owns the test of a configuration against its live servers. It
// finds all that it can in one run, gives each problem its fix, and changes nothing.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"unstale/checkpoint"
	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/internal/config"
	"unstale/mapping"
)

// parallelQueries is modest, since the server is in production.
const parallelQueries = 4

type checker struct {
	*bridge.Setup
	rules *Section
	// schema has the tables that the account can read. It is nil if MySQL could not be asked.
	schema change.Schema
	owned  []mapping.Owned
	lines  map[string]int // of each rule, by label
	faulty map[int]bool   // the lines of rules that are known to make no key
}

// Run makes every test that the servers allow.
func Run(ctx context.Context, s *bridge.Setup) (report Report, err error) {
	c := &checker{Setup: s, rules: &Section{Title: "Rules in " + s.Config.Path}, lines: map[string]int{}, faulty: map[int]bool{}}
	// These stand until MySQL has told how it treats the case of names.
	if s.Rules, err = s.Config.CompileRules(false); err != nil {
		return nil, err
	}
	for i, label := range s.Rules.Labels() {
		c.lines[label] = s.Config.Rules[i].Line
	}
	report = append(report, c.source(ctx))
	for _, replica := range s.Replicas {
		report = append(report, c.replica(ctx, replica))
	}
	c.owned = s.Rules.Owned(c.schema)
	if c.schema != nil {
		c.patterns()
		c.colons(ctx)
	}
	for _, target := range s.Targets {
		report = append(report, c.target(ctx, target))
	}
	report = append(report, c.rules, stateDir(s.Config.StateDir))
	for _, section := range report {
		slices.SortStableFunc(section.Findings, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) })
	}
	return slices.DeleteFunc(report, func(s *Section) bool { return len(s.Findings) == 0 }), ctx.Err()
}

// aboutRule records a finding at a rule's line.
func (c *checker) aboutRule(level Level, label, text string, fixes ...string) {
	at := config.Error{Path: c.Config.Path, Line: c.lines[label], Cause: fmt.Sprintf("rule %s: %s", label, text)}
	c.rules.add(level, at.Error(), fixes...)
}

func stateDir(path string) *Section {
	const fix = "set state_dir or UNSTALE_STATE_DIR to a folder that this user can write to"
	section := &Section{Title: "State in " + path}
	if err := writable(path); err != nil {
		section.add(Problem, "state_dir is not writable: "+err.Error(), fix)
		return section
	}
	switch stored, err := checkpoint.Load(path); {
	case errors.Is(err, checkpoint.ErrDamaged):
		section.add(Warning, err.Error(), "none is needed: run resumes from the copy in Redis, or else follows on_gap")
	case err != nil:
		section.fail(err)
	case stored == nil:
		section.fine("writable, with no checkpoint yet")
	default:
		section.fine("writable, with a checkpoint at %s:%d", stored.Position.File, stored.Position.Offset)
	}
	return section
}

// writable tests a folder, or the nearest one above it that exists.
func writable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path):
		return writable(filepath.Dir(path))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	}
	const writeAndEnter = 0o3
	if err := syscall.Access(path, writeAndEnter); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
