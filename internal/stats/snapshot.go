// Package stats counts what the daemon does, for the metrics, the status page
// and the status command. Nothing in it holds a key or a secret.
package stats

import "time"

// Snapshot is the state of one copy at one moment.
type Snapshot struct {
	Time    time.Time `json:"time"`
	Started time.Time `json:"started"`
	Name    string    `json:"name"`
	Version string    `json:"version"`
	Copy    string    `json:"copy"` // host name and process id
	Active  bool      `json:"active"`
	// Holder is the active copy, as a standby knows it.
	Holder string `json:"holder,omitempty"`

	Links []Link `json:"links"`
	// Position is the checkpoint: everything up to it is done.
	Position string `json:"position"`
	// LagSeconds is the age of the oldest commit whose keys are not yet deleted,
	// and 0 when there is none. While MySQL is silent such a commit may be
	// unread, so it is then at least the time since LastHeard.
	LagSeconds float64 `json:"lag_seconds"`
	// UnacknowledgedSeconds is the same, counting repeats, look-ups and
	// notifications too. Under load it rests a little above the last repeat_after.
	UnacknowledgedSeconds float64 `json:"unacknowledged_seconds"`
	// LastHeard is when MySQL last sent an event or a heartbeat.
	LastHeard time.Time `json:"last_heard,omitzero"`

	Rules   []Rule    `json:"rules"`
	Latency Histogram `json:"latency"` // from commit to delete, once for each batch

	Sweeps        []Sweep           `json:"sweeps"` // the passes under way
	SweepsWaiting int               `json:"sweeps_waiting"`
	SweepsByCause map[string]uint64 `json:"sweeps_by_cause"`

	ErrorsByPart map[string]uint64 `json:"errors_by_part"`
	RecentErrors []Error           `json:"recent_errors"` // newest first
}

// Link is a connection to a server.
type Link struct {
	Kind string `json:"kind"` // mysql, replica or redis
	Name string `json:"name"` // an address, or a target's name
	Up   bool   `json:"up"`
}

// Rule holds the counts of one rule since the process started.
type Rule struct {
	Label           string `json:"label"`
	Rows            uint64 `json:"rows"`
	Keys            uint64 `json:"keys"`              // sent to Redis, repeats apart
	Removed         uint64 `json:"removed"`           // that were cached, by deletes, repeats and sweeps
	RemovedByRepeat uint64 `json:"removed_by_repeat"` // the repeats' share of Removed
}

// Histogram counts durations. Counts[i] is how many were at most Bounds[i] seconds.
type Histogram struct {
	Bounds []float64 `json:"bounds"`
	Counts []uint64  `json:"counts"`
	Count  uint64    `json:"count"`
	Sum    float64   `json:"sum"`
}

// Sweep is the progress of one pass over one target.
type Sweep struct {
	Target   string    `json:"target"`
	Rules    []string  `json:"rules"`
	Patterns int       `json:"patterns"`
	Started  time.Time `json:"started"`
	Scanned  int64     `json:"scanned"`
	Total    int64     `json:"total"` // the keys in the target when the pass began
	Matched  int64     `json:"matched"`
}

// Error is a recent failure. Repeats of one message are merged.
type Error struct {
	Time    time.Time `json:"time"`
	Part    string    `json:"part"` // mysql, redis, rules, lookup, checkpoint, notify or lease
	Message string    `json:"message"`
	Count   int       `json:"count"`
}
