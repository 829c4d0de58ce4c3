package bridge

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"unstale/internal/change"
)

const (
	// Work that waits for its repeat is kept in memory up to the first limit,
	// then on disk up to the second. Past that, its repeat is a sweep.
	stashMemory = 6 << 20
	stashDisk   = 1 << 30

	segmentBytes = 64 << 20
)

// stash is the batches of a round, wherever they are kept.
type stash struct {
	batches []change.Batch
	size    int

	segment        *segment
	offset, length int64
}

func (s *stash) add(batch change.Batch) {
	s.batches = append(s.batches, batch)
	s.size += batch.Size()
}

// segment is a temporary file. It has no name, so a crash leaves nothing behind,
// and it need not be durable: a crash replays the binlog.
type segment struct {
	file    *os.File
	size    int64
	stashes int
}

// spill bounds the memory of waiting repeats, so that they never block reading.
type spill struct {
	dir    string
	report func(error)

	mu       sync.Mutex
	memory   int
	disk     int64
	segments []*segment
}

func (s *spill) keep(work *stash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory+work.size <= stashMemory {
		s.memory += work.size
		return
	}
	if err := s.write(work); err != nil {
		s.report(fmt.Errorf("cannot keep waiting repeats in %s, so they become a sweep: %w", s.dir, err))
	}
	work.batches = nil
}

func (s *spill) write(work *stash) error {
	if s.disk >= stashDisk {
		return fmt.Errorf("they take more than %d MiB", stashDisk>>20)
	}
	if len(s.segments) == 0 || s.segments[len(s.segments)-1].size >= segmentBytes {
		file, err := os.CreateTemp(s.dir, ".repeats")
		if err != nil {
			return err
		}
		s.segments = append(s.segments, &segment{file: file})
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	last := s.segments[len(s.segments)-1]
	w := io.NewOffsetWriter(last.file, last.size)
	if err := gob.NewEncoder(w).Encode(work.batches); err != nil {
		return err
	}
	work.segment, work.offset = last, last.size
	work.length, _ = w.Seek(0, io.SeekCurrent) // it cannot fail
	last.stashes++
	last.size += work.length
	s.disk += work.length
	return nil
}

// load returns a stash's batches, unless they could not be kept.
func (s *spill) load(work *stash) (batches []change.Batch, ok bool) {
	if work.segment == nil {
		return work.batches, work.batches != nil
	}
	if err := gob.NewDecoder(io.NewSectionReader(work.segment.file, work.offset, work.length)).Decode(&batches); err != nil {
		s.report(fmt.Errorf("cannot read waiting repeats back, so they become a sweep: %w", err))
		return nil, false
	}
	return batches, true
}

func (s *spill) drop(work *stash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if work.batches != nil {
		s.memory -= work.size
	} else if used := work.segment; used != nil {
		if used.stashes--; used.stashes == 0 {
			s.disk -= used.size
			s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == used })
			_ = used.file.Close() // its content is no longer wanted
		}
	}
	*work = stash{}
}

func (s *spill) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, used := range s.segments {
		_ = used.file.Close() // its content is no longer wanted
	}
}
