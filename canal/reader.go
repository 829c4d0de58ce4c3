package canal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"unstale/canal/internal/rows"
	"unstale/internal/change"
)

// flushBytes is how much binlog may be read before what it caused is passed on.
const flushBytes = 2 << 20

// reader follows one dump, event by event.
type reader struct {
	source  *Source
	server  *Server
	handler Handler
	layouts *layouts
	tables  *tables
	hidden  *hiddenWrites

	done        State
	read        Position
	transaction transaction
	inflater    inflater

	head       atomic.Pointer[head] // a recent end of the binlog, until it is passed
	skew       time.Duration
	quietSince time.Time // the first heartbeat since the last event
	unflushed  int       // bytes
	since      time.Time // see Progress
}

func newReader(ctx context.Context, s *Source, v *Server, from State, w Watcher, h Handler) *reader {
	r := &reader{source: s, server: v, handler: h, done: from, read: from.Position, skew: v.head.skew}
	r.layouts = &layouts{catalog: catalog{s, v}, watcher: w, current: from.Layouts}
	r.tables = newTables(r.layouts, h, s.zone(ctx, v))
	r.hidden = &hiddenWrites{catalog: r.layouts.catalog, watcher: w}
	r.head.Store(&v.head)
	return r
}

func (r *reader) run(ctx context.Context) error {
	d, err := r.source.openDump(ctx, r.read)
	if err != nil {
		return err
	}
	defer d.close()
	return r.consume(ctx, &d.eventReader)
}

func (r *reader) consume(ctx context.Context, d *eventReader) error {
	for {
		e, err := d.next()
		if err == nil {
			err = r.follow(ctx, e)
		}
		if err != nil {
			// Whole transactions that were read are not kept waiting for the next connection.
			if r.unflushed > 0 && !errors.Is(err, ErrHistoryLost) {
				r.read = r.done.Position
				_ = r.flush() // the first error is the cause
			}
			return err
		}
		// More is on its way within a transaction and within a backlog, so the batch may grow.
		if !r.transaction.open && d.drained() && r.caughtUp(e) {
			err = r.flush()
		} else {
			err = r.flushIfFull()
		}
		if err != nil {
			return err
		}
	}
}

// follow handles an event of the binlog itself, as opposed to one within a compressed transaction.
func (r *reader) follow(ctx context.Context, e *event) error {
	var err error
	if e.kind() == replication.HEARTBEAT_EVENT {
		err = r.heartbeat(e)
	} else {
		r.advance(e)
		err = r.handle(ctx, e)
	}
	if err != nil {
		return err
	}
	// A dump cannot start past 4 GiB. The file is rotated right after such a transaction.
	if !r.transaction.open && r.read.place.offset <= math.MaxUint32 {
		if h := r.head.Load(); h != nil && r.read.place.reached(h.place) {
			r.pass(h)
		}
		r.done = State{r.read, r.layouts.current}
	}
	return nil
}

func (r *reader) advance(e *event) {
	r.unflushed += e.size()
	r.quietSince = time.Time{}
	if end := e.end(); end != 0 {
		// The header's offset has 32 bits, and wraps in a huge transaction.
		r.read.place.offset += uint64(end - uint32(r.read.place.offset))
	} else if r.transaction.open {
		r.read.place.offset += uint64(e.size()) // MariaDB 11.4 leaves the offset out here
	}
}

// heartbeat checks the server's word that it has nothing to send. After a reset
// of the binlog, it goes on waiting at the end of a file that is gone.
func (r *reader) heartbeat(e *event) error {
	// A dump by GTID skips transactions, and tells where that has led.
	if end := uint64(e.end()); !r.transaction.open && string(e.body) == r.read.place.file && end > r.read.place.offset {
		r.read.place.offset, r.quietSince = end, time.Time{}
	}
	if r.quietSince.IsZero() {
		r.quietSince = time.Now()
	}
	h := r.head.Load()
	if h == nil || h.at.Before(r.quietSince) {
		return nil
	}
	if !h.place.reached(r.read.place) || h.place != r.read.place && time.Since(h.at) > heartbeatPeriod/2 {
		return fmt.Errorf("the stream stands still at %s, and the binlog ends at %s", r.read.place, h.place)
	}
	return nil
}

// pass learns from a head that the reader has reached. Its GTIDs include those
// that were never sent: purged ones, and those in flight at the first start.
func (r *reader) pass(h *head) {
	r.head.CompareAndSwap(h, nil)
	r.read.gtids, r.skew = r.read.gtids.union(h.gtids), h.skew
	r.layouts.settle(r.read.place)
}

// caughtUp reports whether the backlog that the stream began with has been read.
func (r *reader) caughtUp(last *event) bool {
	return r.read.place.reached(r.server.head.place) || last.kind() == replication.HEARTBEAT_EVENT
}

func (r *reader) handle(ctx context.Context, e *event) error {
	switch kind := e.kind(); kind {
	case replication.TABLE_MAP_EVENT:
		return r.tables.define(ctx, e.body, r.read.place)
	case replication.XID_EVENT:
		r.transaction = transaction{}
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return r.begin(e)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return r.query(ctx, e)
	case replication.XA_PREPARE_LOG_EVENT:
		return r.prepare(e.body)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return r.inflater.each(e, func(inner *event) error { return r.handleInflated(ctx, inner) })
	case replication.ROTATE_EVENT:
		return r.rotate(e.body)
	case replication.FORMAT_DESCRIPTION_EVENT:
		return r.beginFile(e.timestamp())
	case replication.INCIDENT_EVENT:
		r.widenAll(CauseEvent)
		r.transaction.endStatement()
	case replication.STOP_EVENT, replication.PREVIOUS_GTIDS_EVENT, replication.HEARTBEAT_LOG_EVENT_V2,
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT, replication.ROWS_QUERY_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
		replication.IGNORABLE_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
		replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT,
		replication.MARIADB_GTID_LIST_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
		// These change no rows.
	default:
		if rows.IsRowsEvent(kind) {
			return r.tables.walk(kind, e.body)
		}
		if e.flags()&flagIgnorable == 0 {
			r.widenAll(CauseEvent)
		}
	}
	return nil
}

func (r *reader) handleInflated(ctx context.Context, e *event) error {
	if e.kind() == replication.TRANSACTION_PAYLOAD_EVENT {
		return fmt.Errorf("%w: a compressed transaction holds another", errBrokenEvent)
	}
	r.unflushed += e.size()
	if err := r.handle(ctx, e); err != nil {
		return err
	}
	return r.flushIfFull()
}

func (r *reader) rotate(body []byte) error {
	const nameAt = 8
	if len(body) <= nameAt {
		return fmt.Errorf("%w: a rotation names no file", errBrokenEvent)
	}
	r.abandon()
	next := place{string(body[nameAt:]), binary.LittleEndian.Uint64(body)}
	if next.file != r.read.place.file {
		r.read.created = 0
	}
	r.read.place = next
	return nil
}

func (r *reader) beginFile(created uint32) error {
	if r.read.created != 0 && r.read.created != created {
		return lost("it was reset, and %s is another file of the same name", r.read.place.file)
	}
	r.read.created = created
	return nil
}

func (r *reader) widenAll(cause Cause) { r.widen(change.Table{}, cause, false) }

func (r *reader) widen(table change.Table, cause Cause, cascading bool) {
	r.handler.Widen(Widening{table, cascading, cause, r.layouts.current.Schema})
}

func (r *reader) flushIfFull() error {
	if r.unflushed < flushBytes && !r.handler.Full() {
		return nil
	}
	return r.flush()
}

func (r *reader) flush() error {
	progress := Progress{r.done, r.read, r.since}
	if r.unflushed = 0; !r.transaction.open {
		r.since = time.Time{}
	}
	return r.handler.Flush(progress)
}
