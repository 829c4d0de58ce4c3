package rows

import (
	"bytes"
	"compress/flate"
	"encoding/hex"
	"io"
	"net/netip"
	"strconv"
)

// inflater undoes MariaDB's compression of events and columns: a header byte,
// the original size, and a deflate stream. Its result lasts until its next call.
type inflater struct {
	source bytes.Reader
	stream io.ReadCloser
	result bytes.Buffer
}

func (z *inflater) inflate(data []byte) (original []byte, ok bool) {
	const sizeBytes, bareStream, zlibHeaderSize = 0x07, 0x08, 2
	c := cursor{rest: data}
	header := c.fixedInt(1)
	size := int64(bigEndian(c.take(header & sizeBytes)))
	if header&bareStream == 0 {
		c.take(zlibHeaderSize)
	}
	z.source.Reset(c.rest)
	if resetter, used := z.stream.(flate.Resetter); !used || resetter.Reset(&z.source, nil) != nil {
		z.stream = flate.NewReader(&z.source)
	}
	z.result.Reset()
	read, err := z.result.ReadFrom(io.LimitReader(z.stream, size+1))
	return z.result.Bytes(), err == nil && read == size
}

// inflating adapts spell to a COMPRESSED column.
func inflating(spell speller) speller {
	const storedAsIs = 0
	var z inflater
	return func(dst, raw []byte) ([]byte, error) {
		if len(raw) == 0 {
			return dst, nil
		}
		if raw[0] == storedAsIs {
			return spell(dst, raw[1:])
		}
		original, ok := z.inflate(raw)
		if !ok {
			return dst, errUncertain
		}
		return spell(dst, original)
	}
}

// addressSpeller spells a UUID, INET4 or INET6.
func addressSpeller(dataType string) speller {
	return func(dst, raw []byte) ([]byte, error) {
		var value [16]byte // the binlog leaves out trailing zeros
		copy(value[:], raw)
		switch dataType {
		case "uuid":
			return appendUUID(dst, value), nil
		case "inet4":
			return appendInet4(dst, value[:4]), nil
		default:
			return appendInet6(dst, value), nil
		}
	}
}

func appendUUID(dst []byte, value [16]byte) []byte {
	rest := value[:]
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, rest = append(hex.AppendEncode(dst, rest[:size]), '-'), rest[size:]
	}
	return hex.AppendEncode(dst, rest)
}

func appendInet4(dst, value []byte) []byte { return netip.AddrFrom4([4]byte(value)).AppendTo(dst) }

// appendInet6 differs from netip in that it shortens even one group of zeros,
// and shows an IPv4-compatible address with dots.
func appendInet6(dst []byte, value [16]byte) []byte {
	const groups = 8
	group := func(i int) uint64 { return bigEndian(value[2*i : 2*i+2]) }
	gapStart, gapEnd := -1, -1
	for i, runStart := 0, 0; i < groups; i++ {
		if group(i) != 0 {
			runStart = i + 1
		} else if i+1-runStart > gapEnd-gapStart {
			gapStart, gapEnd = runStart, i+1
		}
	}
	switch {
	case gapStart == 0 && gapEnd == 6:
		return appendInet4(append(dst, "::"...), value[12:])
	case gapStart == 0 && gapEnd == 5 && group(5) == 0xffff:
		return appendInet4(append(dst, "::ffff:"...), value[12:])
	}
	for i := 0; i < groups; i++ {
		if i == gapStart {
			dst, i = append(dst, "::"...), gapEnd-1
			continue
		}
		if i > 0 && i != gapEnd {
			dst = append(dst, ':')
		}
		dst = strconv.AppendUint(dst, group(i), 16)
	}
	return dst
}

// isEndOfTime reports whether a TIMESTAMP(6) is the greatest that there is,
// which ends the current version of a row. MariaDB 11.5 moved it from 2038 to 2106.
func isEndOfTime(raw []byte) bool {
	return len(raw) > 0 && raw[0]|0x80 == 0xff && string(raw[1:]) == "\xff\xff\xff\x0f\x42\x3f"
}
