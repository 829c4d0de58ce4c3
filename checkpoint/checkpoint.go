// Package checkpoint owns the answer to "where is it safe to resume?". It
// tracks which work is acknowledged, defines the stored form, keeps the file,
// and decides which stored checkpoint to believe after Redis has gone back in time.
package checkpoint

import "unstale/internal/change"

// Checkpoint is a place in the binlog up to which all work is either done or listed here.
type Checkpoint struct {
	Position change.Bookmark `json:"position"`
	// Seen is the furthest that has been read. A server that lacks it has lost history.
	Seen    change.Bookmark `json:"seen"`
	Layouts *change.Layouts `json:"-"`
	// Results are the columns that each look-up gives, by its SQL. A sweep needs their shapes once it fails.
	Results map[string][]change.Column `json:"results,omitempty"`

	// Work that may take long is listed, so that it does not hold Position back.
	Sweeps   []change.Sweep      `json:"sweeps,omitempty"`
	Prepared map[string]Prepared `json:"prepared,omitempty"` // by XID
	// Behind lists replicas that are owed a sweep once they have caught up.
	Behind []string `json:"behind,omitempty"`

	// Stamps tell how each Redis primary stood when this was last written to it.
	Stamps map[string]Stamp `json:"stamps,omitempty"`
}

// Prepared is the work of an XA transaction that waits for its commit.
type Prepared struct {
	// Tables are swept instead if Work is missing, or the rules are no longer the same.
	Tables []change.Table `json:"tables,omitempty"`
	Rules  string         `json:"rules,omitempty"`
	Work   *change.Batch  `json:"work,omitempty"`
}
