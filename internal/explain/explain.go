// Package explain owns the two questions about one rule at work: which keys a
// row makes, and which rules and rows make a key. It changes nothing.
package explain

import (
	"context"
	"errors"

	"unstale/internal/bridge"
	"unstale/internal/change"
	"unstale/sink"
)

// Action is one thing that a rule does.
type Action struct {
	change.Route
	Key, Field string
	Pattern    bool // Key and Field are globs, which a sweep looks for
	Protected  bool
	Presence   *sink.Presence // nil for a pattern, or if Redis did not tell

	anyField bool // Field is a template
}

// locate asks each target about its keys. The error is of the targets that did not tell.
func locate(ctx context.Context, s *bridge.Setup, actions []*Action) (err error) {
	for _, target := range s.Targets {
		var asked []*Action
		var entries []sink.Entry
		for _, a := range actions {
			if a.Target != target.Name() || a.Pattern {
				continue
			}
			// A tag set is only read.
			a.Protected = a.Action != change.DeleteMembers && target.Protects(a.Key)
			entry := sink.Entry{Key: a.Key}
			if a.Action == change.DeleteField && !a.anyField {
				entry.Field = &a.Field
			}
			asked, entries = append(asked, a), append(entries, entry)
		}
		if len(entries) == 0 {
			continue
		}
		found, failure := target.Find(ctx, entries)
		for i := range found {
			asked[i].Presence = &found[i]
		}
		err = errors.Join(err, failure)
	}
	return err
}
