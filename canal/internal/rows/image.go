package rows

import (
	"bytes"
	"encoding/binary"
)

// cell is where one column's value lies in an event.
type cell struct {
	start, end int
	state      cellState
}

type cellState uint8

const (
	absent cellState = iota
	null
	present
)

const unwanted = -1

// step passes one value, and before it the unwanted ones whose size is fixed.
type step struct {
	skip    int32
	width   int32
	prefix  int32
	nullBit int32
	cell    int32 // or unwanted
}

// image finds the wanted values in one side of each row: the old or the new.
type image struct {
	cells []cell

	// The rest is prepared for the set of columns that the last event held.
	included []byte
	count    int
	// each has a step for every column. merged serves rows that have no NULL.
	each, merged []step
	mergedTail   int
}

// include prepares for rows that hold the columns in bitmap.
func (im *image) include(bitmap []byte, fields []field, cellOf []int32) {
	if bytes.Equal(bitmap, im.included) {
		return
	}
	clear(im.cells)
	im.included, im.each, im.merged = append(im.included[:0], bitmap...), im.each[:0], im.merged[:0]
	var skip int32
	for i := range fields {
		if !bit(bitmap, i) {
			continue
		}
		s := step{width: int32(fields[i].width), prefix: int32(fields[i].prefix), nullBit: int32(len(im.each)), cell: cellOf[i]}
		im.each = append(im.each, s)
		if s.prefix == 0 && s.cell == unwanted {
			skip += s.width
			continue
		}
		s.skip, skip = skip, 0
		im.merged = append(im.merged, s)
	}
	im.count, im.mergedTail = len(im.each), int(skip)
}

// scan fills cells from the image that starts at pos, and returns where it
// ends. That is past the end of data if the image is cut short.
func (im *image) scan(data []byte, pos int) int {
	cutShort := len(data) + 1
	end := pos + bitmapSize(im.count)
	if end > len(data) {
		return cutShort
	}
	nulls := data[pos:end]
	steps, tail, hasNulls := im.merged, im.mergedTail, anyBit(nulls, im.count)
	if hasNulls {
		steps, tail = im.each, 0
	}
	pos = end
	for i := range steps {
		s := &steps[i]
		if hasNulls && bit(nulls, int(s.nullBit)) {
			if s.cell != unwanted {
				im.cells[s.cell] = cell{state: null}
			}
			continue
		}
		start, size := pos+int(s.skip)+int(s.prefix), int(s.width)
		if start > len(data) {
			return cutShort
		}
		switch s.prefix {
		case 0:
		case 1:
			size = int(data[start-1])
		case 2:
			size = int(binary.LittleEndian.Uint16(data[start-2:]))
		default:
			size = int(min(littleEndian(data[start-int(s.prefix):start]), uint64(cutShort)))
		}
		pos = start + size
		if s.cell != unwanted {
			im.cells[s.cell] = cell{start, pos, present}
		}
	}
	return pos + tail
}

// anyBit reports whether any of the first count bits is set. Servers pad a bitmap with ones.
func anyBit(bitmap []byte, count int) bool {
	var set byte
	for _, b := range bitmap[:count/8] {
		set |= b
	}
	if count%8 != 0 {
		set |= bitmap[count/8] << (8 - count%8)
	}
	return set != 0
}
