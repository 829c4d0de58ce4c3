package change

import (
	"encoding/binary"
	"iter"
)

// Action is what is done to a key.
type Action string

// The actions of a rule.
const (
	Delete        Action = "delete"
	DeleteField   Action = "delete_field"   // of a hash
	DeleteMembers Action = "delete_members" // the keys that a set or sorted set lists
	Increment     Action = "increment"
)

// Route says what happens to a key, where, and on behalf of which rule.
type Route struct {
	Rule   string `json:"rule"` // the rule's label in logs and metrics
	Target string `json:"target"`
	Action Action `json:"action"`
	// MemberPrefix turns a member of a tag set into a key. It starts with the target's prefix.
	MemberPrefix string `json:"member_prefix,omitempty"`
}

// Key is one exact invalidation.
type Key struct {
	Route int // an index into the routes of the rules in force
	Name  []byte
	Field []byte // for DeleteField
}

// Keys is a packed list of Key: it holds no pointers and costs no allocation per key.
type Keys []byte

// Append adds a copy of key.
func (k Keys) Append(key Key) Keys {
	k = binary.AppendUvarint(k, uint64(key.Route))
	k = append(binary.AppendUvarint(k, uint64(len(key.Name))), key.Name...)
	return append(binary.AppendUvarint(k, uint64(len(key.Field))), key.Field...)
}

// All yields the keys in order. They alias k.
func (k Keys) All() iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for rest := []byte(k); len(rest) > 0; {
			route, n := binary.Uvarint(rest)
			key := Key{Route: int(route)}
			key.Name, rest = cutSized(rest[n:])
			key.Field, rest = cutSized(rest)
			if !yield(key) {
				return
			}
		}
	}
}

func cutSized(b []byte) (field, rest []byte) {
	size, n := binary.Uvarint(b)
	end := n + int(size)
	return b[n:end], b[end:]
}

// Lookup is a SELECT whose rows name further keys.
type Lookup struct {
	Rule string `json:"rule"`
	SQL  string `json:"sql"` // with a ? for each argument
	Args []Arg  `json:"args,omitempty"`
	// Context is private to mapping: what it needs besides the rows to make the keys.
	Context []byte `json:"context,omitempty"`
}

// Arg is a bound parameter. Its kind keeps MySQL from comparing large integers
// as floats, or bytes as text.
type Arg struct {
	Kind ArgKind `json:"kind"`
	Text []byte  `json:"text,omitempty"`
}

// ArgKind is the SQL type that an Arg is bound as.
type ArgKind uint8

// The kinds of Arg.
const (
	TextArg ArgKind = iota
	IntegerArg
	BinaryArg
	NullArg
)

// Output receives invalidations. It copies what it keeps of a Key.
type Output interface {
	Key(Key)
	Sweep(Sweep)
	Lookup(Lookup)
}

// Batch is the invalidations of some changes.
type Batch struct {
	Keys    Keys     `json:"keys,omitempty"`
	Sweeps  []Sweep  `json:"sweeps,omitempty"`
	Lookups []Lookup `json:"lookups,omitempty"`
}

// Empty reports whether there is nothing to do.
func (b Batch) Empty() bool { return len(b.Keys)+len(b.Sweeps)+len(b.Lookups) == 0 }

// Size estimates the batch's memory in bytes.
func (b Batch) Size() int {
	const batchSize, sweepSize, lookupSize = 80, 512, 256
	return batchSize + len(b.Keys) + sweepSize*len(b.Sweeps) + lookupSize*len(b.Lookups)
}

// CopyTo passes everything in the batch to out.
func (b Batch) CopyTo(out Output) {
	for key := range b.Keys.All() {
		out.Key(key)
	}
	for _, sweep := range b.Sweeps {
		out.Sweep(sweep)
	}
	for _, lookup := range b.Lookups {
		out.Lookup(lookup)
	}
}
