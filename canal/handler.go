package canal

import (
	"time"

	"unstale/internal/change"
)

// Watcher says which tables matter.
type Watcher interface {
	Watches(change.Table) bool
	WatchesDatabase(name string) bool
	// Tables lists the tables that are watched by name, and tells whether patterns may match others.
	Tables() (named []change.Table, patterns bool)
}

// Handler receives what Stream reads, on one goroutine.
type Handler interface {
	// Bind says what to do with the rows of a table. They are skipped if each is nil.
	Bind(table change.Table, columns []change.Column, schema change.Schema) (needs change.Needs, each func(*change.Row))
	// Widen reports a change whose rows are not known.
	Widen(Widening)
	// XA reports a step of an XA transaction.
	XA(step XAStep, xid string, schema change.Schema)
	// Full reports that the handler wants a Flush.
	Full() bool
	// Flush passes on what has been handled so far. An error ends the stream.
	Flush(Progress) error
}

// Progress is how far a stream has got.
type Progress struct {
	// Done is the end of the last whole transaction: the place to resume from.
	Done State
	// Read also covers the transaction under way.
	Read Position
	// Since is when the first transaction after the last Flush committed, by
	// this machine's clock. It is zero if there has been none.
	Since time.Time
}

// Widening is a change to rows that are not known.
type Widening struct {
	Table change.Table // the zero Table stands for all
	// Cascading says that the change may have reached other tables through foreign keys.
	Cascading bool
	Cause     Cause
	Schema    change.Schema
}

// Cause is why rows are not known.
type Cause string

// The causes of a Widening.
const (
	CauseDDL       Cause = "ddl"
	CauseStatement Cause = "statement"
	CauseLayout    Cause = "layout"
	CauseEvent     Cause = "event"
)

// XAStep is a step of an XA transaction. Its rows come between XAStart and
// XAPrepare or XAOnePhase; the commit of a prepared one may come much later.
type XAStep uint8

// The steps of an XA transaction.
const (
	XAStart XAStep = iota
	XAPrepare
	XAOnePhase
	XACommit
	XARollback
)
