package canal

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
)

// transaction is where the reader stands within a group of events.
type transaction struct {
	open bool
	// explicit says that an event of its own will end the group. Otherwise its first statement does.
	explicit bool
	xa       bool
}

func (t *transaction) endStatement() {
	if !t.explicit {
		*t = transaction{}
	}
}

// The parts and flags of a MariaDB GTID event.
const (
	mariadbDomainAt, mariadbFlagsAt = 8, 12
	mariadbStandalone               = replication.BINLOG_MARIADB_FL_STANDALONE
	mariadbPreparedXA               = 0x40
)

// begin opens a transaction at its GTID event. The GTID counts as read at once,
// and as done when the transaction ends.
func (r *reader) begin(e *event) error {
	r.abandon()
	r.transaction.open = true
	var micros int64
	switch kind := e.kind(); {
	case kind == replication.GTID_EVENT && len(e.body) >= gtidSize:
		r.read.gtids.add(origin{uuid: [16]byte(e.body[gtidUUIDAt:])}, binary.LittleEndian.Uint64(e.body[gtidNumberAt:]))
		micros = commitMicros(e.body)
	case kind == replication.ANONYMOUS_GTID_EVENT:
		r.read.gtids, micros = gtids{}, commitMicros(e.body)
	case kind == replication.GTID_TAGGED_LOG_EVENT:
		from, number, err := parseTaggedGTID(e.body)
		if err != nil {
			return err
		}
		r.read.gtids.add(from, number)
	case kind == replication.MARIADB_GTID_EVENT && len(e.body) > mariadbFlagsAt:
		from := origin{domain: binary.LittleEndian.Uint32(e.body[mariadbDomainAt:]), server: e.serverID()}
		r.read.gtids.add(from, binary.LittleEndian.Uint64(e.body))
		flags := e.body[mariadbFlagsAt]
		r.transaction.explicit = flags&mariadbStandalone == 0
		if flags&mariadbPreparedXA != 0 {
			r.startXA()
		}
	default:
		return fmt.Errorf("%w: a GTID is cut short", errBrokenEvent)
	}
	if r.since.IsZero() {
		r.since = r.commitTime(micros, e.timestamp())
	}
	return nil
}

// commitTime takes the end of the second where the server logs nothing finer.
func (r *reader) commitTime(micros int64, seconds uint32) time.Time {
	committed := time.UnixMicro(micros)
	if micros == 0 {
		committed = time.Unix(int64(seconds)+1, 0)
	}
	committed = committed.Add(-r.skew)
	if now := time.Now(); committed.After(now) {
		return now
	}
	return committed
}

// abandon closes a transaction that a crash of the server has cut short.
func (r *reader) abandon() {
	if !r.transaction.open {
		return
	}
	if r.transaction.xa {
		r.handler.XA(XAOnePhase, "", r.layouts.current.Schema)
	}
	r.transaction, r.read.gtids = transaction{}, r.done.Position.gtids.detached()
}

func (r *reader) startXA() {
	r.transaction = transaction{open: true, explicit: true, xa: true}
	r.handler.XA(XAStart, "", r.layouts.current.Schema)
}

// prepare handles XA PREPARE, and XA COMMIT ONE PHASE, which is logged as the same event.
func (r *reader) prepare(body []byte) error {
	const idAt = 13 // after the one-phase flag, the format and two lengths
	if len(body) < idAt {
		return fmt.Errorf("%w: an XA PREPARE is cut short", errBrokenEvent)
	}
	le, id := binary.LittleEndian, body[idAt:]
	global, branch := int(le.Uint32(body[5:])), int(le.Uint32(body[9:]))
	if global+branch > len(id) {
		return fmt.Errorf("%w: an XA PREPARE is cut short", errBrokenEvent)
	}
	step := XAPrepare
	if body[0] != 0 {
		step = XAOnePhase
	}
	xid := fmt.Sprintf("%x,%x,%d", id[:global], id[global:global+branch], le.Uint32(body[1:]))
	if r.transaction.xa { // otherwise its start was not read, and its commit will widen
		r.handler.XA(step, xid, r.layouts.current.Schema)
	}
	r.transaction = transaction{}
	return nil
}
