// Package charset converts text from MySQL's character sets to UTF-8, and
// declines wherever the server might convert it differently.
package charset

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// Decoder converts from one character set. It is not safe for concurrent use.
type Decoder struct {
	definition
	disputed    []span
	transformer transform.Transformer
}

// NewDecoder returns a decoder for the character set that the server calls
// name. One for a name that is not known converts nothing.
func NewDecoder(name string) *Decoder {
	d := &Decoder{definition: definitions[name], disputed: disputes[name]}
	if d.encoding != nil {
		d.transformer = d.encoding.NewDecoder()
	}
	return d
}

// IsUTF8 reports whether name is one of the server's names for UTF-8.
func IsUTF8(name string) bool { return definitions[name].shares == everything }

// Verbatim reports whether text is the same in UTF-8.
func (d *Decoder) Verbatim(text []byte) bool {
	return d.shares == everything || d.shares == ascii && IsASCII(text)
}

// Append appends text to dst as UTF-8, if it can with certainty.
func (d *Decoder) Append(dst, text []byte) (out []byte, certain bool) {
	if d.Verbatim(text) {
		return append(dst, text...), true
	}
	if d.encoding == charmap.Windows1252 {
		return appendLatin1(dst, text), true
	}
	if d.transformer == nil || d.isDisputed(text) {
		return dst, false
	}
	out, _, err := transform.Append(d.transformer, dst, text)
	if err != nil || bytes.Contains(out[len(dst):], []byte(string(utf8.RuneError))) {
		return dst, false
	}
	return out, true
}

// appendLatin1 fills the five gaps of Windows-1252 with control characters, as
// MySQL does. They are common where an application keeps UTF-8 in a latin1 column.
func appendLatin1(dst, text []byte) []byte {
	for _, b := range text {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// IsASCII reports whether no byte of text has its top bit set.
func IsASCII(text []byte) bool {
	for _, b := range text {
		if b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
