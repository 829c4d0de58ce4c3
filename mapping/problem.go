package mapping

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"unstale/internal/change"
)

// Problem is a mistake in a rule.
type Problem struct { //nolint:errname // it is what users are told about their rules
	Line       int
	Rule       string // the rule's label
	Cause, Fix string
	// Missing is the table that is not there, or lacks a column, if that is the cause.
	Missing change.Table
	// Refusal is the server's answer to the rule's lookup, if that is the cause.
	Refusal error
}

func (p *Problem) about(missing change.Table) *Problem {
	p.Missing = missing
	return p
}

func (p *Problem) Error() string {
	place := fmt.Sprintf("rule %q", p.Rule)
	if p.Line > 0 {
		place += fmt.Sprintf(" (line %d)", p.Line)
	}
	return fmt.Sprintf("%s: %s; %s", place, p.Cause, p.Fix)
}

// mistake returns a problem that has yet to be placed in a rule.
func mistake(fix, cause string, args ...any) *Problem {
	return &Problem{Cause: fmt.Sprintf(cause, args...), Fix: fix}
}

// suggest offers the known name that is nearest to a wrong one, or otherwise if none is near.
func suggest(wrong string, known []string, otherwise string) string {
	fix, least := otherwise, min(4, max(2, len(wrong)/2+1))
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name)); distance < least {
			fix, least = fmt.Sprintf("did you mean %q?", name), distance
		}
	}
	return fix
}
