// Package mapping owns the rule language: a changed row goes in, and keys,
// sweeps and look-ups come out. It does no I/O.
package mapping

import (
	"errors"
	"time"
)

// DefaultTarget names the Redis that a rule without a target works on.
const DefaultTarget = "default"

// Rule is a [[rule]] as written.
type Rule struct {
	Name            string        `toml:"name,omitempty"`
	Table           Names         `toml:"table"`
	Target          Names         `toml:"target,omitempty"`
	Lookup          string        `toml:"lookup,omitempty"`
	Keys            []string      `toml:"keys,omitempty"`
	Patterns        []string      `toml:"patterns,omitempty"`
	HashFields      []HashField   `toml:"hash_fields,omitempty"`
	TagSets         []TagSet      `toml:"tag_sets,omitempty"`
	Incr            []string      `toml:"incr,omitempty"`
	IgnoreColumns   []string      `toml:"ignore_columns,omitempty"`
	OnlyWhenChanged []string      `toml:"only_when_changed,omitempty"`
	TTL             time.Duration `toml:"ttl,omitzero"`

	// Line is where the rule starts in its file, for error messages.
	Line int `toml:"-" json:"-"`
}

// HashField names one field of a hash.
type HashField struct {
	Key   string `toml:"key"`
	Field string `toml:"field"`
}

// TagSet names a set or sorted set that lists keys.
type TagSet struct {
	Key          string `toml:"key"`
	MemberPrefix string `toml:"member_prefix,omitempty"`
}

// Names is written as one string or as a list of them.
type Names []string

// UnmarshalTOML implements toml.Unmarshaler.
func (n *Names) UnmarshalTOML(value any) error {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	*n = make(Names, len(items))
	for i, item := range items {
		name, isText := item.(string)
		if !isText {
			return errors.New("expected a string or a list of strings")
		}
		(*n)[i] = name
	}
	return nil
}

// Options are the settings outside the rules that shape their keys.
type Options struct {
	// Prefixes maps the name of every target to its prefix.
	Prefixes map[string]string
	// FoldTableCase says that the server ignores the case of table names, and
	// that they arrive in lower case.
	FoldTableCase bool
}
