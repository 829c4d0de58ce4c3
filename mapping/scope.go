package mapping

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"unstale/internal/change"
)

// scope gives the variables of a rule their shapes and, for one row at a
// time, their values. It turns the rule's entries into keys and sweeps.
type scope struct {
	rule   *rule
	shapes []string       // by slot
	values []change.Value // by slot
	buf    []byte
	// latest holds each entry's last sweep. Most rows give the same one again.
	latest []boundSweep
}

type boundSweep struct {
	values []byte // what it was built from
	sweep  change.Sweep
}

func newScope(r *rule) *scope {
	return &scope{rule: r, shapes: make([]string, len(r.variables)), values: make([]change.Value, len(r.variables))}
}

// emit sends the entry's key if it is known, a sweep if it is not, and nothing if a NULL is in it.
func (s *scope) emit(e *entry, out change.Output) {
	key, state := s.key(e)
	switch {
	case state == change.Null:
	case state == change.Known && !e.wildcard:
		out.Key(key)
	default:
		out.Sweep(s.sweep(e))
	}
}

// key spells the entry with the present values. The key lasts until the scope's next use.
func (s *scope) key(e *entry) (change.Key, change.State) {
	buf, state := s.render(s.buf[:0], e.key)
	key := change.Key{Route: e.routeIndex, Name: buf}
	if e.field != nil {
		var fieldState change.State
		buf, fieldState = s.render(buf, e.field)
		key.Field, state = buf[len(key.Name):], combine(state, fieldState)
	}
	s.buf = buf
	return key, state
}

func (s *scope) render(buf []byte, t template) ([]byte, change.State) {
	all := change.Known
	for i := range t {
		if p := &t[i]; p.expr == nil {
			buf = append(buf, p.literal...)
		} else {
			var state change.State
			buf, state = s.eval(buf, p.expr)
			all = combine(all, state)
		}
	}
	return buf, all
}

// sweep covers the entry's keys, with the known values bound.
func (s *scope) sweep(e *entry) change.Sweep {
	if s.latest == nil {
		s.latest = make([]boundSweep, len(s.rule.entries))
	}
	s.buf = s.buf[:0]
	for _, slot := range e.slots {
		value := s.values[slot]
		s.buf = append(binary.AppendUvarint(append(s.buf, byte(value.State)), uint64(len(value.Text))), value.Text...)
	}
	latest := &s.latest[e.index]
	if latest.sweep.Action == "" {
		latest.sweep = s.wideSweep(e)
	} else if bytes.Equal(latest.values, s.buf) {
		return latest.sweep
	}
	latest.values = append(latest.values[:0], s.buf...)
	latest.sweep.Key, latest.sweep.Field = s.pattern(e.key, nil), s.pattern(e.field, nil)
	return latest.sweep
}

// wideSweep covers every key of the entry, whatever the values.
func (s *scope) wideSweep(e *entry) change.Sweep {
	unbound := scope{shapes: s.shapes, values: make([]change.Value, len(s.values))}
	key, field := unbound.pattern(e.key, nil), unbound.pattern(e.field, nil)
	return change.Sweep{Route: e.route, Key: key, Field: field, WideKey: key, WideField: field}
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// pattern binds the known placeholders of t, and captures the parts listed in groups.
func (s *scope) pattern(t template, groups []int) change.Pattern {
	if t == nil {
		return change.Pattern{}
	}
	var glob, exact, literal strings.Builder
	open, starred := false, false
	for i, p := range t {
		if text, state := s.render(nil, t[i:i+1]); state == change.Known && !p.wildcard {
			glob.WriteString(globEscaper.Replace(string(text)))
			exact.WriteString(regexp.QuoteMeta(string(text)))
			if !open {
				literal.Write(text)
			}
			starred = starred && len(text) == 0
			continue
		}
		if !starred {
			glob.WriteByte('*')
		}
		open, starred = true, true
		if slices.Contains(groups, i) {
			exact.WriteString(`(` + s.partShape(p) + `)`)
		} else {
			exact.WriteString(s.partShape(p))
		}
	}
	return change.Pattern{
		Glob:    change.BytesToRunes(glob.String()),
		Exact:   change.BytesToRunes(`(?s)^` + exact.String() + `$`),
		Literal: change.BytesToRunes(literal.String()),
	}
}
