package rows

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"unstale/canal/internal/charset"
)

// garbled marks a label of an ENUM or SET whose true text is not known.
const garbled = "\uFFFD"

func isGarbled(label string) bool { return strings.Contains(label, garbled) }

var (
	quotedLabel   = regexp.MustCompile(`(x?)'((?:[^']|'')*)'`)
	labelUnquoter = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")

	// information_schema is in utf8mb3, and shows '?' for what that lacks. It lacks nothing of these.
	shownInFull = []string{"utf8mb3", "utf8", "ucs2", "latin1", "ascii"}
)

// parseLabels reads the labels in a COLUMN_TYPE.
func parseLabels(columnType, charsetName string) []string {
	var labels []string
	for _, match := range quotedLabel.FindAllStringSubmatch(columnType, -1) {
		isHex, label := match[1] != "", labelUnquoter.Replace(match[2])
		if isHex || charsetName == "binary" && !charset.IsASCII([]byte(label)) {
			label = garbled
		} else if !slices.Contains(shownInFull, charsetName) {
			label = strings.ReplaceAll(label, "?", garbled)
		}
		labels = append(labels, strings.ToValidUTF8(label, garbled))
	}
	return labels
}

// decodeLabels converts the labels in a table map.
func decodeLabels(raw [][]byte, charsetName string) []string {
	decoder := charset.NewDecoder(charsetName)
	labels := make([]string, len(raw))
	for i, label := range raw {
		labels[i] = garbled
		if text, certain := decoder.Append(nil, label); certain {
			labels[i] = string(text)
		}
	}
	return labels
}

func enumSpeller(labels []string) speller {
	return func(dst, raw []byte) ([]byte, error) {
		switch n := littleEndian(raw); {
		case n == 0: // what a lax sql_mode stores for a value that is not listed
			return dst, nil
		case n > uint64(len(labels)) || isGarbled(labels[n-1]):
			return dst, errUncertain
		default:
			return append(dst, labels[n-1]...), nil
		}
	}
}

func setSpeller(labels []string) speller {
	return func(dst, raw []byte) ([]byte, error) {
		start := len(dst)
		for members := littleEndian(raw); members != 0; members &= members - 1 {
			i := bits.TrailingZeros64(members)
			// Servers differ on whether a comma follows an empty label.
			if i >= len(labels) || labels[i] == "" || isGarbled(labels[i]) {
				return dst, errUncertain
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, labels[i]...)
		}
		return dst, nil
	}
}
