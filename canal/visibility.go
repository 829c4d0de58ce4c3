package canal

import (
	"context"
	"strconv"
	"time"
)

// SourceProbe tells how far commits are visible to readers of the source. The
// server sends an event before that, and under semi-sync long before.
type SourceProbe struct {
	source  *Source
	visible Position
	// pending was logged at an earlier poll, and may still wait for a semi-sync replica.
	pending struct {
		Position
		since time.Time
		waits uint64
	}
}

// NewSourceProbe returns a probe for use by one goroutine.
func NewSourceProbe(s *Source) *SourceProbe { return &SourceProbe{source: s} }

// Visible returns a position that covers only commits that readers can see.
func (p *SourceProbe) Visible(ctx context.Context) (Position, error) {
	h, err := readHead(ctx, p.source.pool)
	if err != nil || h.gtids.known() && !h.gtids.mariadb() { // MySQL counts a GTID as executed once it is visible
		return h.Position, p.source.explain(err)
	}
	sync, err := p.readSemiSync(ctx)
	if err != nil {
		return Position{}, p.source.explain(err)
	}
	// Groups of commits wait in turn, so the third to finish began after pending was logged.
	const waitsAhead = 3
	switch {
	case !sync.on:
		p.visible, p.pending.since = h.Position, time.Time{}
		return p.visible, nil
	case p.pending.since.IsZero():
	case !sync.waiting, sync.finished >= p.pending.waits+waitsAhead, time.Since(p.pending.since) > waitsAhead*sync.timeout:
		p.visible = p.pending.Position
	default:
		return p.visible, nil
	}
	p.pending.Position, p.pending.since, p.pending.waits = h.Position, time.Now(), sync.finished
	return p.visible, nil
}

type semiSync struct {
	on, waiting bool
	finished    uint64
	timeout     time.Duration
}

func (p *SourceProbe) readSemiSync(ctx context.Context) (semiSync, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	found, err := query(ctx, p.source.pool, `SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%'`)
	status := found.pairs()
	if err != nil || status.number("rpl_semi_sync_source_wait_sessions") == 0 {
		return semiSync{on: status["rpl_semi_sync_source_status"] == "ON"}, err
	}
	found, err = query(ctx, p.source.pool, `SHOW GLOBAL VARIABLES LIKE 'rpl_semi_sync_%_timeout'`)
	const longest = uint64(24 * time.Hour / time.Millisecond) // "for ever" is spelt as a huge number
	return semiSync{
		on:       true,
		waiting:  true,
		finished: status.number("rpl_semi_sync_source_yes_tx") + status.number("rpl_semi_sync_source_no_tx"),
		timeout:  time.Duration(min(found.pairs().number("rpl_semi_sync_source_timeout"), longest)) * time.Millisecond,
	}, err
}

// number is 0 for a setting that the server lacks.
func (s settings) number(name string) uint64 {
	n, _ := strconv.ParseUint(s[name], 10, 64)
	return n
}

// ReplicaProbe tells how far a replica has applied its source's commits.
type ReplicaProbe struct {
	Replica *Source
	// Of is the Position.Server of its source, or empty if that is not known.
	Of string
}

// Visible returns a position that covers only commits that readers of the replica can see.
func (p ReplicaProbe) Visible(ctx context.Context) (Position, error) {
	position, err := p.applied(ctx)
	return position, p.Replica.explain(err)
}

func (p ReplicaProbe) applied(ctx context.Context) (position Position, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var v version
	var executed *string
	err = p.Replica.pool.QueryRowContext(ctx, `SELECT @@version,
		/*!50700 IF(@@gtid_mode = 'ON', @@global.gtid_executed, NULL) */ /*M! @@gtid_current_pos */`).Scan(&v, &executed)
	if err != nil {
		return Position{}, err
	}
	if executed != nil {
		position.gtids, err = parseGTIDs(*executed, v.mariadb())
		return position, err
	}
	channels, err := replicaStatus(ctx, p.Replica.pool, v)
	if err != nil {
		return Position{}, err
	}
	if len(channels.rows) != 1 || p.Of != "" && channels.record(0)["source_uuid"] != p.Of {
		return Position{}, &Problem{
			"the progress of the replica at " + p.Replica.Address() + " cannot be told: it has no GTIDs, and does not replicate directly and only from mysql.url",
			"turn on gtid_mode, or remove it from mysql.replicas",
		}
	}
	status := channels.record(0)
	position.server = status["source_uuid"]
	position.place, err = parsePlace(status["relay_source_log_file"], status["exec_source_log_pos"])
	return position, err
}
