package canal

import (
	"cmp"
	"fmt"

	"unstale/internal/change"
)

// Position is a place in a source's history. It is a value: copies are cheap
// and do not change.
type Position struct {
	server  string
	place   place
	created uint32
	gtids   gtids
}

// place is a file and an offset, which mean something on one server only.
type place struct {
	file   string
	offset uint64
}

func (p place) reached(other place) bool {
	if p.file == other.file {
		return p.offset >= other.offset
	}
	// The number in a file's name outgrows its six digits.
	return cmp.Or(cmp.Compare(len(p.file), len(other.file)), cmp.Compare(p.file, other.file)) > 0
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.offset) }

// Covers reports whether every transaction up to other is known to lie at or before p.
func (p Position) Covers(other Position) bool {
	if p.gtids.known() && other.gtids.known() {
		return p.gtids.contains(other.gtids)
	}
	return p.server == other.server && p.place.reached(other.place)
}

// Server identifies the server on which the position was taken.
func (p Position) Server() string { return p.server }

// String is the file and offset, or failing that the GTID set.
func (p Position) String() string {
	switch {
	case p.place.file != "":
		return p.place.String()
	case p.gtids.known():
		return p.gtids.set().String()
	}
	return ""
}

// Bookmark is the position in the form in which it is stored.
func (p Position) Bookmark() change.Bookmark {
	b := change.Bookmark{Server: p.server, File: p.place.file, Offset: p.place.offset, Created: p.created}
	if p.gtids.known() {
		b.GTID, b.MariaDB = new(p.gtids.set().String()), p.gtids.mariadb()
	}
	return b
}

// PositionOf undoes Position.Bookmark.
func PositionOf(b change.Bookmark) (p Position, err error) {
	p = Position{server: b.Server, place: place{b.File, b.Offset}, created: b.Created}
	if b.GTID != nil {
		p.gtids, err = parseGTIDs(*b.GTID, b.MariaDB)
	}
	return p, err
}

// State is all that Stream needs to resume.
type State struct {
	Position Position
	Layouts  *change.Layouts
}
