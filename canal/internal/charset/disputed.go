package charset

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// span is a range of characters, each given by its bytes as one number.
type span struct{ first, last uint32 }

// disputes are the characters that x/text and some server convert differently.
var disputes = map[string][]span{
	"big5": {
		{0xa145, 0xa145}, {0xa14e, 0xa14e}, {0xa15a, 0xa15a}, {0xa1c2, 0xa1c5}, {0xa1e3, 0xa1e3}, {0xa1f2, 0xa1f3},
		{0xa1fe, 0xa242}, {0xa244, 0xa244}, {0xa246, 0xa247}, {0xa2cc, 0xa2ce}, {0xa3c0, 0xa3e1}, {0xc6a1, 0xc8fe}, {0xf9dd, 0xf9fe},
	},
	"cp1256":  {{0x8a, 0x8a}, {0x8f, 0x8f}, {0x98, 0x98}, {0x9a, 0x9a}, {0x9f, 0x9f}, {0xaa, 0xaa}, {0xc0, 0xc0}, {0xff, 0xff}},
	"cp866":   {{0xfc, 0xfd}},
	"eucjpms": {{0xf9a1, 0xfcfe}, {0x8fa2c3, 0x8fa2c3}},
	"gb18030": {{0xa3a0, 0xa3a0}, {0x8135f437, 0x8135f437}},
	"gb2312":  {{0xa1a4, 0xa1a4}, {0xa1aa, 0xa1aa}, {0xa2a1, 0xa2aa}, {0xa2e3, 0xa2e3}, {0xa6e0, 0xa6f5}, {0xa8bb, 0xa8c0}},
	"gbk":     {{0xa2e3, 0xa2e3}, {0xa3a0, 0xa3a0}, {0xa8bf, 0xa8bf}, {0xa989, 0xa995}, {0xfe50, 0xfe9f}},
	"greek":   {{0xa1, 0xa2}, {0xa4, 0xa5}, {0xaa, 0xaa}},
	"hebrew":  {{0xaf, 0xaf}},
	"koi8u":   {{0x95, 0x95}, {0xae, 0xae}, {0xbe, 0xbe}},
	"sjis":    {{0x815f, 0x8161}, {0x817c, 0x817c}, {0x8191, 0x8192}, {0x81ca, 0x81ca}, {0x8740, 0x879c}, {0xed40, 0xfc4b}},
	"tis620":  {{0x80, 0xa0}},
	"ujis":    {{0xa1c0, 0xa1c2}, {0xa1dd, 0xa1dd}, {0xa1f1, 0xa1f2}, {0xa2cc, 0xa2cc}, {0xada1, 0xadfc}, {0xf9a1, 0xfcfe}, {0x8fa2b7, 0x8fa2b7}},
}

func (d *Decoder) isDisputed(text []byte) bool {
	for len(d.disputed) > 0 && len(text) > 0 {
		size := min(d.charSize(text), len(text))
		var char uint32
		for _, b := range text[:size] {
			char = char<<8 | uint32(b)
		}
		if slices.ContainsFunc(d.disputed, func(s span) bool { return s.first <= char && char <= s.last }) {
			return true
		}
		text = text[size:]
	}
	return false
}

// charSize measures the first character of text, in a character set that has disputes.
func (d *Decoder) charSize(text []byte) int {
	_, singleByte := d.encoding.(*charmap.Charmap)
	switch lead := text[0]; {
	case singleByte, lead < utf8.RuneSelf, d.encoding == japanese.ShiftJIS && 0xa1 <= lead && lead <= 0xdf:
		return 1
	case d.encoding == japanese.EUCJP && lead == 0x8f:
		return 3
	case d.encoding == simplifiedchinese.GB18030 && len(text) > 1 && text[1] <= '9':
		return 4
	}
	return 2
}
