package charset

import (
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// overlap is what a character set has in common with UTF-8.
type overlap uint8

const (
	nothing overlap = iota
	ascii
	everything
)

type definition struct {
	shares   overlap
	encoding encoding.Encoding // nil if x/text has none
	// disputed are the characters that encoding gives for bytes that a server reads otherwise.
	disputed *unicode.RangeTable
}

var definitions = map[string]definition{
	"utf8mb4": {shares: everything},
	"utf8mb3": {shares: everything},
	"utf8":    {shares: everything},

	"ucs2":    {nothing, utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM), nil},
	"utf16":   {nothing, utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM), nil},
	"utf16le": {nothing, utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM), nil},
	"utf32":   {nothing, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil},

	"cp1250":   {ascii, charmap.Windows1250, nil},
	"cp1251":   {ascii, charmap.Windows1251, nil},
	"cp1256":   {ascii, charmap.Windows1256, nil},
	"cp1257":   {ascii, charmap.Windows1257, nil},
	"cp850":    {ascii, charmap.CodePage850, nil},
	"cp852":    {ascii, charmap.CodePage852, nil},
	"cp866":    {ascii, charmap.CodePage866, nil},
	"greek":    {ascii, charmap.ISO8859_7, nil},
	"hebrew":   {ascii, charmap.ISO8859_8, nil},
	"koi8r":    {ascii, charmap.KOI8R, nil},
	"koi8u":    {ascii, charmap.KOI8U, nil},
	"latin1":   {ascii, charmap.Windows1252, nil},
	"latin2":   {ascii, charmap.ISO8859_2, nil},
	"latin5":   {ascii, charmap.ISO8859_9, nil},
	"latin7":   {ascii, charmap.ISO8859_13, nil},
	"macroman": {ascii, charmap.Macintosh, nil},
	"tis620":   {ascii, charmap.Windows874, nil},

	"big5":    {ascii, traditionalchinese.Big5, nil},
	"cp932":   {ascii, japanese.ShiftJIS, nil},
	"eucjpms": {ascii, japanese.EUCJP, nil},
	"euckr":   {ascii, korean.EUCKR, nil},
	"gb18030": {ascii, simplifiedchinese.GB18030, nil},
	"gb2312":  {ascii, simplifiedchinese.GBK, nil},
	"gbk":     {ascii, simplifiedchinese.GBK, nil},
	"sjis":    {ascii, japanese.ShiftJIS, nil},
	"ujis":    {ascii, japanese.EUCJP, nil},

	"armscii8": {shares: ascii},
	"ascii":    {shares: ascii},
	"binary":   {shares: ascii},
	"dec8":     {shares: ascii},
	"geostd8":  {shares: ascii},
	"hp8":      {shares: ascii},
	"keybcs2":  {shares: ascii},
	"macce":    {shares: ascii},
}
