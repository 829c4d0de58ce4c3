package canal

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
)

// ErrBadStart says that a starting point is in none of the known forms.
var ErrBadStart = errors.New(`give a GTID set, file:offset, a time such as "2030-01-31 09:00:00" or 2030-01-31T09:00:00Z, or now`)

var fileAndOffset = regexp.MustCompile(`^(.+\.\d+):(\d+)$`)

// Seek finds a starting point as a user writes it: a GTID set, file:offset, a time, or now.
func (s *Source) Seek(ctx context.Context, v *Server, text string) (Position, error) {
	if text == "now" {
		return v.End(), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			position, err := s.seekTime(ctx, v, moment)
			return position, s.explain(err)
		}
	}
	var position Position
	var err error
	if parts := fileAndOffset.FindStringSubmatch(text); parts != nil {
		position.place, err = parsePlace(parts[1], parts[2])
	} else {
		position.gtids, err = parseGTIDs(text, v.head.version.mariadb())
	}
	if err != nil {
		return Position{}, ErrBadStart
	}
	if position.gtids.known() && !v.head.gtids.known() {
		return Position{}, &Problem{"MySQL has gtid_mode off, so it cannot start from a GTID set", "give file:offset or a time"}
	}
	position.server = v.head.server
	position, err = s.locate(ctx, v.head, position, position)
	return position, s.explain(err)
}

// seekTime finds the first transaction that was logged at or after a moment.
func (s *Source) seekTime(ctx context.Context, v *Server, moment time.Time) (Position, error) {
	files, err := s.binlogFiles(ctx)
	if err != nil {
		return Position{}, err
	}
	for i, end := range slices.Backward(files) {
		offset, begunBefore, err := s.seekInFile(ctx, v, end, moment)
		if err != nil {
			return Position{}, err
		}
		if begunBefore || i == 0 && firstFile.MatchString(end.file) {
			return Position{server: v.head.server, place: place{end.file, offset}}, nil
		}
	}
	return Position{}, lost("its oldest file, %s, was begun after that time", files[0].file)
}

var firstFile = regexp.MustCompile(`\.0*1$`)

func (s *Source) seekInFile(ctx context.Context, v *Server, end place, moment time.Time) (offset uint64, begunBefore bool, err error) {
	d, err := s.openDump(ctx, Position{server: v.head.server, place: place{end.file, firstOffset}})
	if err != nil {
		return 0, false, err
	}
	defer d.close()
	// The answer is the start of a transaction, so it trails the events by one.
	start := uint64(firstOffset)
	for offset = firstOffset; offset < end.offset; {
		e, err := d.next()
		if err == nil && e.rest != nil {
			_, err = io.Copy(io.Discard, e.rest)
		}
		if err != nil {
			return 0, false, err
		}
		late := int64(e.timestamp()) >= moment.Unix()
		switch e.kind() {
		case replication.FORMAT_DESCRIPTION_EVENT:
			if late {
				return firstOffset, false, nil
			}
		case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
			start = offset
			late = late || commitMicros(e.body) >= moment.UnixMicro() && e.kind() != replication.GTID_TAGGED_LOG_EVENT && !v.head.version.mariadb()
		case replication.HEARTBEAT_EVENT:
			return start, true, nil
		default:
		}
		if late || uint64(e.end()) < offset && e.end() != 0 { // or past 4 GiB
			return start, true, nil
		}
		offset = max(offset, uint64(e.end()))
	}
	return end.offset, true, nil
}
