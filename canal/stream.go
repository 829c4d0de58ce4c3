package canal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	headPeriod = 2 * time.Second
	// maxBreakages is how often an event may arrive broken before the file is taken to be damaged.
	maxBreakages = 3
)

var errServerChanged = errors.New("another server now answers at this address")

// breakage counts broken events at one place.
type breakage struct {
	at    place
	times int
}

// Stream reads the binlog from a state and hands it to h, until ctx ends or
// anything fails. Call it again, whole, with the last Progress. seen is the
// furthest that has ever been read: a server that lacks it has lost history.
// Only one Stream of a Source may run at a time.
func (s *Source) Stream(ctx context.Context, v *Server, from State, seen Position, w Watcher, h Handler) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)

	r, err := s.resume(ctx, v, from, seen, w, h)
	if err == nil {
		watching.Go(func() { cancel(s.watchHead(ctx, v.head, &r.head)) })
		err = s.judge(r.run(ctx), r.done.Position.place)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.dropIdleConnections()
	}
	return s.explain(err)
}

func (s *Source) resume(ctx context.Context, v *Server, from State, seen Position, w Watcher, h Handler) (*reader, error) {
	position, err := s.locate(ctx, v.head, from.Position, seen)
	if err != nil {
		return nil, err
	}
	if from, err = s.Prepare(ctx, v, from, w); err != nil {
		return nil, err
	}
	position.gtids = position.gtids.detached()
	from.Position = position
	return newReader(ctx, s, v, from, w, h), nil
}

// locate finds a position on the server that answers now. File and offset are
// preferred, since to find a GTID the server must read through a file.
func (s *Source) locate(ctx context.Context, now head, from, seen Position) (Position, error) {
	if from.server == now.server && from.place.file != "" {
		files, err := s.binlogFiles(ctx)
		if err != nil {
			return Position{}, err
		}
		for _, read := range []Position{from, seen} {
			cut := slices.ContainsFunc(files, func(end place) bool { return end.file == read.place.file && end.offset < read.place.offset })
			if read.server == now.server && (cut || !files[len(files)-1].reached(read.place)) {
				return Position{}, lost("it was reset or cut short, and ends before %s", read)
			}
		}
		if slices.ContainsFunc(files, func(end place) bool { return end.file == from.place.file }) {
			return from, nil
		}
	}
	switch byGTID := from.gtids.known() && now.gtids.known(); {
	case !byGTID && from.server == now.server:
		return Position{}, lost("%s has been purged", from.place.file)
	case !byGTID:
		return Position{}, lost("another server answers, and there are no GTIDs to find the place by")
	case !now.Covers(from), seen.gtids.known() && !now.Covers(seen):
		return Position{}, lost("the server lacks transactions that have already been read")
	}
	return Position{server: now.server, gtids: from.gtids}, nil
}

// judge gives up on an event that arrives broken time after time.
func (s *Source) judge(err error, at place) error {
	if !errors.Is(err, errBrokenEvent) {
		return err
	}
	if s.broken.at != at {
		s.broken = breakage{at: at}
	}
	if s.broken.times++; s.broken.times < maxBreakages {
		return err
	}
	return lost("it is damaged after %s: %v", at, err)
}

// watchHead keeps latest up to date, and returns when the address leads to
// another server: a former primary goes on sending heartbeats, and no writes.
func (s *Source) watchHead(ctx context.Context, first head, latest *atomic.Pointer[head]) error {
	for tick := time.Tick(headPeriod); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		switch h, err := readHead(ctx, s.fresh); {
		case err != nil: // a server that takes no new connection may still serve the stream
		case h.server != first.server:
			return errServerChanged
		case h.timeZone != first.timeZone:
			return errors.New("its time_zone has changed")
		default:
			latest.Store(&h)
		}
	}
}
