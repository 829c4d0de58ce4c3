package bridge

import (
	"bytes"
	"hash/maphash"
	"slices"

	"unstale/internal/change"
)

const (
	// A batch is full at either of these. It may go past them by one event.
	batchBytes = 64 << 10
	batchTasks = 512

	recentKeys = 2048
)

// Builder gathers a batch, and merges duplicates in it. The zero Builder is ready for use.
type Builder struct {
	batch  change.Batch
	sweeps map[change.Sweep]struct{}
	// recent holds, by hash, where a key was last added. A collision only lets a duplicate through.
	recent [recentKeys]recentKey
	// base is the bytes of earlier batches. Counting on from it saves clearing recent.
	base uint32
}

type recentKey struct{ check, at uint32 }

var keySeed = maphash.MakeSeed()

// Key implements change.Output.
func (b *Builder) Key(key change.Key) {
	hash := maphash.Bytes(keySeed, key.Name) + uint64(key.Route)
	if len(key.Field) > 0 {
		hash += maphash.Bytes(keySeed, key.Field)
	}
	start, keys := len(b.batch.Keys), b.batch.Keys.Append(key)
	last, check := &b.recent[hash%recentKeys], uint32(hash>>32)
	if last.check == check && last.at > b.base && bytes.HasPrefix(keys[last.at-b.base-1:], keys[start:]) {
		keys = keys[:start]
	} else {
		*last = recentKey{check, b.base + uint32(start) + 1}
	}
	b.batch.Keys = keys
}

// Sweep implements change.Output.
func (b *Builder) Sweep(sweep change.Sweep) {
	if _, listed := b.sweeps[sweep]; listed {
		return
	}
	if b.sweeps == nil {
		b.sweeps = map[change.Sweep]struct{}{}
	}
	b.sweeps[sweep] = struct{}{}
	b.batch.Sweeps = append(b.batch.Sweeps, sweep)
}

// Lookup implements change.Output. Equal look-ups are merged later, while they wait.
func (b *Builder) Lookup(lookup change.Lookup) { b.batch.Lookups = append(b.batch.Lookups, lookup) }

// Full reports whether the batch should be taken.
func (b *Builder) Full() bool {
	return len(b.batch.Keys) >= batchBytes || len(b.batch.Sweeps)+len(b.batch.Lookups) >= batchTasks
}

// Take returns the batch and begins the next.
func (b *Builder) Take() change.Batch {
	taken := b.batch
	taken.Keys = slices.Clone(taken.Keys)
	b.batch, b.sweeps = change.Batch{Keys: b.batch.Keys[:0]}, nil
	if b.base += uint32(len(taken.Keys)); b.base > 1<<31 {
		b.base, b.recent = 0, [recentKeys]recentKey{}
	}
	return taken
}
