package checkpoint

import (
	"errors"
	"slices"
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
			// Our own is no older: a full Redis takes no newer copy.
		case c.Stored == nil:
			if known && c.Stamp.History != last.History {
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
