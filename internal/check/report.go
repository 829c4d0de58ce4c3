package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unstale/canal"
	"unstale/internal/config"
)

// Level says how bad a finding is.
type Level int

// The levels.
const (
	Fine    Level = iota
	Warning       // the promises hold, at a cost or in doubt
	Problem       // in a server
	Mistake       // in the configuration
)

// Finding is one result. It holds no key from Redis and no value from a row.
type Finding struct {
	Level Level
	Text  string
	Fixes []string
}

// Section is the findings about one server, or about the rules.
type Section struct {
	Title    string
	Findings []Finding
}

// Report is all that was found.
type Report []*Section

// Count counts the findings of a level.
func (r Report) Count(level Level) (n int) {
	for _, section := range r {
		for _, finding := range section.Findings {
			if finding.Level == level {
				n++
			}
		}
	}
	return n
}

func (s *Section) add(level Level, text string, fixes ...string) {
	s.Findings = append(s.Findings, Finding{level, text, slices.DeleteFunc(fixes, func(fix string) bool { return fix == "" })})
}

func (s *Section) fine(format string, args ...any) { s.add(Fine, fmt.Sprintf(format, args...)) }

// fail records an error. fix serves for one that brings none.
func (s *Section) fail(err error, fix ...string) {
	if mistake, ok := errors.AsType[*config.Error](err); ok {
		s.add(Mistake, (&config.Error{Path: mistake.Path, Line: mistake.Line, Cause: mistake.Cause}).Error(), mistake.Fix)
	} else if problem, ok := errors.AsType[*canal.Problem](err); ok {
		s.add(Problem, problem.Cause, strings.TrimPrefix(problem.Fix, "run "))
	} else {
		s.add(Problem, err.Error(), fix...)
	}
}

// leaves lists the errors that were joined, however deeply.
func leaves(errs ...error) (all []error) {
	for _, err := range errs {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			all = append(all, leaves(joined.Unwrap()...)...)
		} else if err != nil {
			all = append(all, err)
		}
	}
	return all
}
