package checkpoint

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"unstale/internal/change"
)

// formatVersion rises when an older program could misread a checkpoint. Every
// version that has been released keeps a sample in testdata, and must go on opening.
const formatVersion = 1

var (
	// ErrDamaged says that a checkpoint exists and cannot be believed.
	ErrDamaged = errors.New("the checkpoint is damaged")
	// ErrNewer says that a later release wrote the checkpoint.
	ErrNewer = errors.New("the checkpoint was written by a newer unstale")
)

// document is the stored form: one JSON object, whose last field is the CRC-32 of what comes before.
type document struct {
	Version int `json:"version"`
	Checkpoint
	// Layouts is a gzipped list of storedLayout. Thousands of tables would
	// otherwise be megabytes, twice a second.
	Layouts []byte `json:"layouts,omitempty"`
}

type storedLayout struct {
	change.Table
	*change.Layout
	Doubt *change.Doubt `json:"doubt,omitempty"`
}

const checksumField = `,"checksum":`

func seal(body []byte) []byte {
	return fmt.Appendf(slices.Clip(body), "%s%d}\n", checksumField, crc32.ChecksumIEEE(body))
}

// Encoder writes checkpoints. It packs the layouts only when they have changed.
type Encoder struct {
	layouts *change.Layouts
	packed  []byte
}

// Encode returns the stored form of c.
func (e *Encoder) Encode(c Checkpoint) ([]byte, error) {
	if c.Layouts != e.layouts {
		packed, err := packLayouts(c.Layouts)
		if err != nil {
			return nil, err
		}
		e.layouts, e.packed = c.Layouts, packed
	}
	body, err := json.Marshal(document{formatVersion, c, e.packed})
	return seal(bytes.TrimSuffix(body, []byte("}"))), err
}

// Decode undoes Encode.
func Decode(stored []byte) (*Checkpoint, error) {
	var d document
	err := json.Unmarshal(stored, &d)
	if d.Version > formatVersion {
		return nil, fmt.Errorf("%w (format %d, and this one reads up to %d); run that release or a later one", ErrNewer, d.Version, formatVersion)
	}
	end := bytes.LastIndex(stored, []byte(checksumField))
	if err != nil || end < 0 || !bytes.Equal(bytes.TrimSpace(seal(stored[:end])), bytes.TrimSpace(stored)) {
		return nil, ErrDamaged
	}
	if d.Checkpoint.Layouts, err = unpackLayouts(d.Layouts); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return &d.Checkpoint, nil
}

func packLayouts(layouts *change.Layouts) ([]byte, error) {
	if layouts == nil {
		return nil, nil
	}
	list := make([]storedLayout, 0, len(layouts.Schema))
	for table, layout := range layouts.Schema {
		stored := storedLayout{Table: table, Layout: layout}
		if doubt, ok := layouts.Doubts[table]; ok {
			stored.Doubt = &doubt
		}
		list = append(list, stored)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(w).Encode(list), w.Close())
	return packed.Bytes(), err
}

func unpackLayouts(packed []byte) (*change.Layouts, error) {
	layouts := &change.Layouts{Schema: change.Schema{}, Doubts: map[change.Table]change.Doubt{}}
	if len(packed) == 0 {
		return layouts, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var list []storedLayout
	err = json.NewDecoder(r).Decode(&list)
	for _, stored := range list {
		layouts.Schema[stored.Table] = cmp.Or(stored.Layout, &change.Layout{})
		if stored.Doubt != nil {
			layouts.Doubts[stored.Table] = *stored.Doubt
		}
	}
	return layouts, err
}
