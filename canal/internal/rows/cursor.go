package rows

// cursor reads the head of an event. Past the end it gives zeros and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) fixedInt(size uint64) uint64 { return littleEndian(c.take(size)) }

func (c *cursor) packedInt() uint64 {
	switch first := c.fixedInt(1); first {
	case 0xfc:
		return c.fixedInt(2)
	case 0xfd:
		return c.fixedInt(3)
	case 0xfe:
		return c.fixedInt(8)
	default:
		return first
	}
}

// tableName reads a table map up to its columns. A NUL follows each name.
func (c *cursor) tableName() (database, name []byte) {
	c.take(tableIDSize + flagsSize)
	database = c.take(c.fixedInt(1))
	c.take(1)
	name = c.take(c.fixedInt(1))
	c.take(1)
	return database, name
}

func littleEndian(b []byte) (n uint64) {
	for i, next := range b {
		n |= uint64(next) << (8 * i)
	}
	return n
}

func bigEndian(b []byte) (n uint64) {
	for _, next := range b {
		n = n<<8 | uint64(next)
	}
	return n
}

func bit(bitmap []byte, i int) bool { return bitmap[i>>3]&(1<<(i&7)) != 0 }

func bitmapSize(bits int) int { return (bits + 7) / 8 }
