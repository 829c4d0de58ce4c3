package checkpoint

import (
	"errors"
	"slices"
	"strings"
)

// Stamp tells one state of a Redis primary from another.
type Stamp struct {
	// History changes when the primary restarts or is replaced.
	History string `json:"history,omitempty"`
	// Serial counts the writes of its checkpoint.
	Serial int64 `json:"serial"`
}

// Copy is the checkpoint that a Redis primary holds. It was written after the
// deletes that it covers, so it goes back in time with them.
type Copy struct {
	// Primary is the target's name, followed in a cluster by a slot's tag in braces.
	Primary, Target string
	Unreachable     bool
	Stamp           Stamp
	Stored          []byte // nil if the primary has none
}

// Recovery says from what a copy of the daemon must resume.
type Recovery struct {
	// Candidates hold, for each primary, how far its work is known to be done.
	// There is none at a first start.
	Candidates []*Checkpoint
	// Unknown lists the targets that may have gone back by any amount.
	Unknown []string
}

// Recover weighs our own last checkpoint, which may be nil, against the copies in Redis.
func Recover(own *Checkpoint, copies []Copy) (Recovery, error) {
	var r Recovery
	var stamps map[string]Stamp
	if own != nil {
		stamps = own.Stamps
	}
	for _, c := range copies {
		last, known := stamps[c.Primary]
		candidate := own
		switch {
		case c.Unreachable, known && c.Stamp == last:
			// Our own is no older: Redis may have refused a newer copy.
		case c.Stored == nil:
			if c.replaces(stamps, copies) {
				r.Unknown = append(r.Unknown, c.Target)
			}
		default:
			if stored, err := Decode(c.Stored); errors.Is(err, ErrDamaged) {
				r.Unknown = append(r.Unknown, c.Target)
			} else if candidate = stored; err != nil {
				return Recovery{}, err
			}
		}
		if candidate != nil && !slices.Contains(r.Candidates, candidate) {
			r.Candidates = append(r.Candidates, candidate)
		}
	}
	return r, nil
}

// replaces reports whether c's primary may have taken the place of one that we
// knew. The name does not tell, since resharding changes it.
func (c Copy) replaces(stamps map[string]Stamp, copies []Copy) (replaced bool) {
	for primary, last := range stamps {
		if !Within(primary, c.Target) {
			continue
		}
		if last.History == c.Stamp.History {
			return false
		}
		replaced = replaced || !slices.ContainsFunc(copies, func(other Copy) bool {
			return other.Stamp.History == last.History && other.Target == c.Target || other.Unreachable && other.Primary == primary
		})
	}
	return replaced
}

// Within reports whether a primary is one of a target's.
func Within(primary, target string) bool {
	name, _, _ := strings.Cut(primary, "{")
	return name == target
}

// Adopt makes another daemon's copies a checkpoint of our own, or returns nil if
// they are damaged. Its stamps hold no serial, so any copy in Redis goes before it.
func Adopt(copies []Copy) *Checkpoint {
	var own *Checkpoint
	stamps := map[string]Stamp{}
	for _, c := range copies {
		if stamps[c.Primary] = (Stamp{History: c.Stamp.History, Serial: -1}); own == nil {
			own, _ = Decode(c.Stored) // Recover deals with one that cannot be read
		}
	}
	if own != nil {
		own.Stamps = stamps
	}
	return own
}
