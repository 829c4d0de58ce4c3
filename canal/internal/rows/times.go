package rows

import (
	"math"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Zone gives the offset from UTC at which a TIMESTAMP is shown.
type Zone func(unix int64) (offsetSeconds int, err error)

// oldFractionalWidths are the widths of MariaDB 5.3's times, by their number of
// fractional digits. A table map does not tell them from times with none.
var oldFractionalWidths = map[byte][maxFractionDigits + 1]int{
	mysql.MYSQL_TYPE_TIME:      {3, 4, 4, 5, 5, 5, 6},
	mysql.MYSQL_TYPE_DATETIME:  {8, 6, 6, 7, 7, 7, 8},
	mysql.MYSQL_TYPE_TIMESTAMP: {4, 5, 5, 6, 6, 7, 7},
}

func spellYear(dst, raw []byte) ([]byte, error) {
	if raw[0] == 0 {
		return append(dst, "0000"...), nil
	}
	return appendPadded(dst, 1900+uint64(raw[0]), 4), nil
}

func spellDate(dst, raw []byte) ([]byte, error) {
	n := littleEndian(raw)
	return appendDate(dst, n>>9, n>>5&15, n&31), nil
}

// clockSpeller spells a TIME or a DATETIME.
func clockSpeller(f *field, scale int) speller {
	if f.isOldTime() && scale > 0 {
		return oldFractionalSpeller(f.typ, scale)
	}
	decode := libraryDecoder(f)
	return func(dst, raw []byte) ([]byte, error) {
		text, err := decode(raw)
		dst = append(dst, text...)
		if !strings.Contains(text, ".") { // go-mysql leaves out a fraction of zero
			dst = appendFraction(dst, 0, scale)
		}
		return dst, err
	}
}

func oldFractionalSpeller(typ byte, scale int) speller {
	const day, timeBias = 24 * 3600, 839 * 3600
	unit := uint64(math.Pow10(scale))
	return func(dst, raw []byte) ([]byte, error) {
		n := bigEndian(raw)
		switch bias := timeBias * unit; {
		case typ == mysql.MYSQL_TYPE_DATETIME:
			days := n / unit / day
			dst, n = append(appendDate(dst, days/32/13, days/32%13, days%32), ' '), n%(unit*day)
		case n < bias:
			dst, n = append(dst, '-'), bias-n
		default:
			n -= bias
		}
		return appendFraction(appendClock(dst, n/unit), n%unit, scale), nil
	}
}

func timestampSpeller(f *field, scale int, zone Zone) speller {
	return func(dst, raw []byte) ([]byte, error) {
		seconds, fraction := int64(bigEndian(raw[:4])), bigEndian(raw[4:])
		if f.isOldTime() && scale == 0 {
			seconds = int64(littleEndian(raw))
		} else if f.hasFraction() && scale%2 == 1 { // stored with an even number of digits
			fraction /= 10
		}
		if seconds == 0 && fraction == 0 {
			return appendFraction(append(dst, "0000-00-00 00:00:00"...), 0, scale), nil
		}
		offset, err := zone(seconds)
		dst = time.Unix(seconds+int64(offset), 0).UTC().AppendFormat(dst, time.DateTime)
		return appendFraction(dst, fraction, scale), err
	}
}

func appendDate(dst []byte, year, month, day uint64) []byte {
	dst = append(appendPadded(dst, year, 4), '-')
	dst = append(appendPadded(dst, month, 2), '-')
	return appendPadded(dst, day, 2)
}

func appendClock(dst []byte, seconds uint64) []byte {
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	return appendPadded(dst, seconds%60, 2)
}

func appendFraction(dst []byte, fraction uint64, scale int) []byte {
	if scale == 0 {
		return dst
	}
	return appendPadded(append(dst, '.'), fraction, scale)
}
