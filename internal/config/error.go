package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"unstale/mapping"
)

// Error is a mistake in the configuration. It never holds a secret.
type Error struct {
	Path  string // empty for a URL given without a file
	Line  int    // 0 when no one line is at fault
	Cause string
	Fix   string
	// Problem is set for a mistake in a rule.
	Problem *mapping.Problem
}

func (e *Error) Error() string {
	message := e.Cause
	if e.Fix != "" {
		message += "; " + e.Fix
	}
	switch {
	case e.Path == "":
		return message
	case e.Line == 0:
		return fmt.Sprintf("%s: %s", e.Path, message)
	default:
		return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, message)
	}
}

// Locate turns each *mapping.Problem in err into an *Error that names the file.
// Other errors pass through.
func (c *Config) Locate(err error) error {
	var located []error
	for _, one := range unjoin(err) {
		if problem, ok := errors.AsType[*mapping.Problem](one); ok {
			one = c.errorFor(problem)
		}
		located = append(located, one)
	}
	return errors.Join(located...)
}

func (c *Config) errorFor(p *mapping.Problem) *Error {
	cause := p.Cause
	if p.Rule != "" {
		cause = fmt.Sprintf("rule %s: %s", p.Rule, cause)
	}
	return &Error{Path: c.Path, Line: p.Line, Cause: cause, Fix: p.Fix, Problem: p}
}

// unjoin lists the errors that errors.Join put into err, however deeply.
func unjoin(err error) []error {
	joined, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	if !ok {
		return []error{err}
	}
	var all []error
	for _, one := range joined.Unwrap() {
		all = append(all, unjoin(one)...)
	}
	return all
}

// report collects the mistakes in one file, so that one run shows them all.
type report struct {
	path   string
	lines  map[place]int
	errors []*Error
	faulty map[place]bool
}

// add records a mistake. Only the first at each place is kept, since any further one follows from it.
func (r *report) add(at place, cause, fix string) {
	for p := at; p != ""; p = p.parent() {
		if r.faulty[p] {
			return
		}
	}
	if r.faulty == nil {
		r.faulty = map[place]bool{}
	}
	r.faulty[at] = true
	r.errors = append(r.errors, &Error{Path: r.path, Line: r.line(at), Cause: at.name() + " " + cause, Fix: fix})
}

// line is the line of a place, or of the nearest one around it that the file has.
func (r *report) line(at place) int {
	for at != "" && r.lines[at] == 0 {
		at = at.parent()
	}
	return r.lines[at]
}

func (r *report) err() error {
	slices.SortStableFunc(r.errors, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	all := make([]error, len(r.errors))
	for i, e := range r.errors {
		all[i] = e
	}
	return errors.Join(all...)
}
