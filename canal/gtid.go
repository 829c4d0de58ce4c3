package canal

import (
	"encoding/binary"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/serialization"
)

// origin is who numbers a series of transactions: in MySQL a UUID and a tag,
// in MariaDB a domain and a server.
type origin struct {
	uuid           [16]byte
	tag            mysql.Tag
	domain, server uint32
}

// run is a series of consecutive transactions. The zero run is empty.
type run struct {
	origin      origin
	first, last uint64
}

// maxRuns is how many runs are listed before they are folded into the base.
const maxRuns = 256

// gtids is a GTID set that is cheap both to extend and to copy, since that is
// done for every transaction. Copies share base and earlier, so only the newest
// copy may be extended. The zero value stands for a server without GTIDs.
type gtids struct {
	base    mysql.GTIDSet
	earlier []run
	current run
}

func parseGTIDs(text string, mariadb bool) (gtids, error) {
	parse := mysql.ParseMysqlGTIDSet
	if mariadb {
		parse = mysql.ParseMariadbGTIDSet
	}
	set, err := parse(text)
	if err != nil {
		return gtids{}, fmt.Errorf("read a GTID set: %w", err)
	}
	return gtids{base: set}, nil
}

func (g *gtids) known() bool { return g.base != nil }

func (g *gtids) mariadb() bool {
	_, ok := g.base.(*mysql.MariadbGTIDSet)
	return ok
}

func (g *gtids) add(from origin, number uint64) {
	if !g.known() {
		return
	}
	if g.current.last != 0 && g.current.last+1 == number && g.current.origin == from {
		g.current.last = number
		return
	}
	if len(g.earlier) == maxRuns {
		*g = g.detached()
	} else if g.current.last != 0 {
		g.earlier = append(g.earlier, g.current)
	}
	g.current = run{from, number, number}
}

// detached returns a copy that may be extended although newer copies exist.
func (g *gtids) detached() gtids { return gtids{base: g.set()} }

// set returns the whole set, which the caller must not modify.
func (g *gtids) set() mysql.GTIDSet {
	if g.current.last == 0 {
		return g.base
	}
	set := g.base.Clone()
	for _, r := range g.earlier {
		r.addTo(set)
	}
	g.current.addTo(set)
	return set
}

func (r run) addTo(set mysql.GTIDSet) {
	switch set := set.(type) {
	case *mysql.MysqlGTIDSet:
		if (*set)[r.origin.uuid] == nil {
			(*set)[r.origin.uuid] = map[mysql.Tag]mysql.IntervalSlice{}
		}
		tags := (*set)[r.origin.uuid]
		tags[r.origin.tag] = append(tags[r.origin.tag], mysql.Interval{Start: int64(r.first), Stop: int64(r.last) + 1}).Normalize()
	case *mysql.MariadbGTIDSet:
		set.Sets[r.origin.domain] = &mysql.MariadbGTID{DomainID: r.origin.domain, ServerID: r.origin.server, SequenceNumber: r.last}
	}
}

func (g *gtids) contains(other gtids) bool { return g.set().Contain(other.set()) }

// union returns the transactions of both sets. It is unknown if other is.
func (g *gtids) union(other gtids) gtids {
	if !g.known() || !other.known() || g.mariadb() != other.mariadb() {
		return other
	}
	set := g.set().Clone()
	switch theirs := other.set().(type) {
	case *mysql.MysqlGTIDSet:
		for uuid, tags := range *theirs {
			for tag, intervals := range tags {
				for _, i := range intervals {
					run{origin{uuid: uuid, tag: tag}, uint64(i.Start), uint64(i.Stop - 1)}.addTo(set)
				}
			}
		}
	case *mysql.MariadbGTIDSet:
		for domain, last := range theirs.Sets {
			if !set.Contain(&mysql.MariadbGTIDSet{Sets: map[uint32]*mysql.MariadbGTID{domain: last}}) {
				run{origin: origin{domain: domain, server: last.ServerID}, last: last.SequenceNumber}.addTo(set)
			}
		}
	}
	return gtids{base: set}
}

// parseTaggedGTID reads only the leading fields of the event: go-mysql's own
// decoder panics on a later, optional one.
func parseTaggedGTID(body []byte) (from origin, number uint64, err error) {
	defer func() {
		if recover() != nil { // the decoder does not check lengths
			err = fmt.Errorf("%w: a tagged GTID is cut short", errBrokenEvent)
		}
	}()
	uuid, sequence, tag := &serialization.FieldIntFixed{Length: 16}, &serialization.FieldIntVar{}, &serialization.FieldString{}
	message := serialization.Message{Format: serialization.Format{Fields: []serialization.Field{
		{Name: "flags", Type: &serialization.FieldIntFixed{Length: 1}},
		{Name: "uuid", Type: uuid}, {Name: "number", Type: sequence}, {Name: "tag", Type: tag},
	}}}
	if err := serialization.Unmarshal(body, &message); err != nil {
		return origin{}, 0, fmt.Errorf("%w: %w", errBrokenEvent, err)
	}
	return origin{uuid: [16]byte(uuid.Value), tag: mysql.NewTag(tag.Value)}, uint64(sequence.Value), nil
}

// The parts of a MySQL GTID event.
const (
	gtidUUIDAt, gtidNumberAt, gtidSize = 1, 17, 25
	gtidCommitTimeAt                   = 42
)

// commitMicros is the commit time that MySQL logs from 8.0 on, or 0.
func commitMicros(gtidBody []byte) int64 {
	if len(gtidBody) < gtidCommitTimeAt+8 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(gtidBody[gtidCommitTimeAt:]) & (1<<55 - 1))
}
