// Package charset converts text from MySQL's character sets to UTF-8, and
// declines wherever the server might convert it differently.
package charset

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Decoder converts from one character set. It is not safe for concurrent use.
type Decoder struct {
	definition
	transformer transform.Transformer
}

// NewDecoder returns a decoder for the character set that the server calls
// name. One for a name that is not known converts nothing.
func NewDecoder(name string) *Decoder {
	d := &Decoder{definition: definitions[name]}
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
	if d.transformer == nil {
		return dst, false
	}
	out, _, err := transform.Append(d.transformer, dst, text)
	if err != nil || bytes.ContainsFunc(out[len(dst):], d.doubts) {
		return dst, false
	}
	return out, true
}

func (d *Decoder) doubts(r rune) bool {
	return r == utf8.RuneError || d.disputed != nil && unicode.Is(d.disputed, r)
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
