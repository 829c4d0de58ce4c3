package rows

import (
	"bytes"
	"math"
	"strconv"

	"unstale/internal/change"
)

func spellUnsigned(dst, raw []byte) ([]byte, error) {
	return strconv.AppendUint(dst, littleEndian(raw), 10), nil
}

func spellSigned(dst, raw []byte) ([]byte, error) {
	spare := 64 - 8*len(raw)
	return strconv.AppendInt(dst, int64(littleEndian(raw))<<spare>>spare, 10), nil
}

func spellBits(dst, raw []byte) ([]byte, error) {
	return strconv.AppendUint(dst, bigEndian(raw), 10), nil
}

func decimalSpeller(f *field, zerofill bool) speller {
	decode := libraryDecoder(f)
	width := 0
	if precision, scale := int(f.meta>>8), int(f.meta&0xff); zerofill {
		width = precision + min(scale, 1)
	}
	return func(dst, raw []byte) ([]byte, error) {
		text, err := decode(raw)
		return append(appendZeros(dst, width-len(text)), text...), err
	}
}

func floatSpeller(column change.Column) speller {
	if column.Zerofill { // padded to a width that a Column does not hold
		return spellNothing
	}
	return func(dst, raw []byte) ([]byte, error) {
		const floatDigits, shortest = 6, 0
		value, digits := math.Float64frombits(littleEndian(raw)), shortest
		if len(raw) == 4 {
			value, digits = float64(math.Float32frombits(uint32(littleEndian(raw)))), floatDigits
		}
		switch {
		case math.IsNaN(value), math.IsInf(value, 0), value == 0 && math.Signbit(value):
			return dst, errUncertain
		case column.Scale != nil:
			return appendFixed(dst, value, *column.Scale), nil
		default:
			return appendGeneral(dst, value, digits), nil
		}
	}
}

// appendFixed prints scale decimals. The server pads the shortest exact form if that has no more.
func appendFixed(dst []byte, value float64, scale int) []byte {
	out := strconv.AppendFloat(dst, value, 'f', -1, 64)
	_, decimals, hasPoint := bytes.Cut(out[len(dst):], []byte("."))
	if len(decimals) > scale {
		return strconv.AppendFloat(dst, value, 'f', scale, 64)
	}
	if !hasPoint && scale > 0 {
		out = append(out, '.')
	}
	return appendZeros(out, scale-len(decimals))
}

// appendGeneral prints value to so many significant digits, or with 0 to as
// few as identify it, and with an exponent where the server would use one.
func appendGeneral(dst []byte, value float64, significant int) []byte {
	if value < 0 {
		dst, value = append(dst, '-'), -value
	}
	var buffer [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'e', significant-1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	digits := mantissa[:1]
	if len(mantissa) > 1 {
		digits = append(digits, bytes.TrimRight(mantissa[2:], "0")...)
	}
	const maxPlainExponent = 15
	switch whole := exponent + 1; {
	case exponent < -maxPlainExponent, exponent >= maxPlainExponent && whole >= len(digits):
		return strconv.AppendInt(append(appendPointed(dst, digits, 1), 'e'), int64(exponent), 10)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	default:
		return appendPointed(dst, digits, whole)
	}
}

// appendPointed prints digits as a number with whole places before the point.
func appendPointed(dst, digits []byte, whole int) []byte {
	if whole >= len(digits) {
		return appendZeros(append(dst, digits...), whole-len(digits))
	}
	return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

// appendPadded prints n with at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], n, 10)
	return append(appendZeros(dst, width-len(digits)), digits...)
}
