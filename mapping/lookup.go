package mapping

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"unstale/internal/change"
)

// lookupContext is a Lookup's Context: the entries that wait for its rows, and their variables so far.
type lookupContext struct {
	Entries   []int           `json:"entries"`
	Variables []savedVariable `json:"variables"`
}

type savedVariable struct {
	Slot  int          `json:"slot"`
	Shape string       `json:"shape"`
	State change.State `json:"state,omitempty"`
	Text  []byte       `json:"text,omitempty"`
}

// lookUp sends the rule's lookup for the present values, or widens if an argument is unknown.
func (f *feed) lookUp(out change.Output) {
	if len(f.deferred) == 0 {
		return
	}
	args := make([]change.Arg, len(f.rule.query.arguments))
	for i, slot := range f.rule.query.arguments {
		if f.values[slot].State == change.Unknown {
			f.emitAll(f.deferred, out)
			return
		}
		args[i] = NewArg(f.types[slot], f.values[slot])
	}
	if f.sql == "" {
		f.sql = f.rule.query.sql(f.match)
	}
	f.postpone(f.deferred, f.sql, args, out)
}

func (s *scope) emitAll(entries []*entry, out change.Output) {
	for _, e := range entries {
		s.emit(e, out)
	}
}

// NewArg binds a value as its column's type asks.
func NewArg(column change.Column, value change.Value) change.Arg {
	arg := change.Arg{Kind: change.TextArg, Text: bytes.Clone(value.Text)}
	switch {
	case value.State == change.Null:
		return change.Arg{Kind: change.NullArg}
	case isInteger(column) || column.Type == "year":
		arg.Kind = change.IntegerArg
	case isBinary(column):
		arg.Kind = change.BinaryArg
	}
	return arg
}

// postpone sends a Lookup whose rows complete the entries.
func (s *scope) postpone(entries []*entry, sql string, args []change.Arg, out change.Output) {
	var saved lookupContext
	for _, e := range entries {
		saved.Entries = append(saved.Entries, e.index)
	}
	for _, slot := range slotsOf(entries) {
		v := savedVariable{Slot: slot, Shape: s.shapes[slot], State: s.values[slot].State}
		if v.State == change.Known {
			v.Text = s.values[slot].Text
		}
		saved.Variables = append(saved.Variables, v)
	}
	context, _ := json.Marshal(saved) // numbers, strings and bytes always encode
	out.Lookup(change.Lookup{Rule: s.rule.label, SQL: sql, Args: args, Context: context})
}

func slotsOf(entries []*entry) (slots []int) {
	for _, e := range entries {
		slots = append(slots, e.slots...)
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

// resume undoes postpone. It fails for a look-up that other rules made.
func (r *Rules) resume(l change.Lookup) (s *scope, entries []*entry, ok bool) {
	rule := r.byLabel[l.Rule]
	var saved lookupContext
	if rule == nil || json.Unmarshal(l.Context, &saved) != nil {
		return nil, nil, false
	}
	s = newScope(rule)
	for _, v := range saved.Variables {
		if v.Slot < 0 || v.Slot >= len(s.values) {
			return nil, nil, false
		}
		s.shapes[v.Slot], s.values[v.Slot] = v.Shape, change.Value{Text: v.Text, State: v.State}
	}
	for _, index := range saved.Entries {
		if index < 0 || index >= len(rule.entries) {
			return nil, nil, false
		}
		entries = append(entries, rule.entries[index])
	}
	return s, entries, true
}

// Resolve returns the function that turns each row of a look-up's result into keys and sweeps.
func (r *Rules) Resolve(l change.Lookup, result []change.Column, out change.Output) func(row []change.Value) {
	s, entries, ok := r.resume(l)
	if !ok {
		r.WidenRule(l.Rule, nil, out)
		return func([]change.Value) {}
	}
	var inputs []input
	for _, slot := range slotsOf(entries) {
		if column := change.IndexOf(result, s.rule.variables[slot].name); column >= 0 {
			inputs = append(inputs, input{slot, column})
		}
	}
	return func(row []change.Value) {
		for _, in := range inputs {
			s.values[in.slot] = row[in.column]
		}
		s.emitAll(entries, out)
	}
}

// Abandon sweeps every key that a look-up could have named.
func (r *Rules) Abandon(l change.Lookup, schema change.Schema, out change.Output) {
	if s, entries, ok := r.resume(l); ok {
		s.emitAll(entries, out)
	} else {
		r.WidenRule(l.Rule, schema, out)
	}
}

// Queries returns each rule's lookup with NULL for every argument, to be run for its
// columns alone. It leaves out a rule whose patterns match no table as yet.
func (r *Rules) Queries(s change.Schema) (queries []change.Lookup) {
	for _, rule := range r.rules {
		if rule.query == nil {
			continue
		}
		for _, selector := range rule.selectors {
			if matches := selector.matchesIn(s); len(matches) > 0 {
				args := slices.Repeat([]change.Arg{{Kind: change.NullArg}}, len(rule.query.arguments))
				queries = append(queries, change.Lookup{Rule: rule.label, SQL: rule.query.sql(matches[0]), Args: args})
				break
			}
		}
	}
	return queries
}

// Describe records the columns of a lookup's result, and checks the templates' use of them.
// Call it before Bind, and before Validate, which looks for their other names in the tables.
func (r *Rules) Describe(label string, result []change.Column) error {
	rule := r.byLabel[label]
	if rule == nil || rule.query == nil {
		return fmt.Errorf("no rule with a lookup has the label %q", label)
	}
	result = slices.Clone(result)
	rule.result.Store(&result)
	var problems []error
	used := false
	for _, v := range rule.variables {
		if i := change.IndexOf(result, v.name); i >= 0 && !v.argument {
			if used = true; change.IndexOf(result[i+1:], v.name) >= 0 {
				problems = append(problems, rule.place(mistake("rename one with AS", "the lookup gives two columns named %q", v.name)))
			}
		}
	}
	if !used {
		return rule.place(mistake("name the columns with AS as the templates name them",
			"no template uses a column of the lookup, which gives %q", columnNames(result)))
	}
	return errors.Join(problems...)
}

func columnNames(columns []change.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
