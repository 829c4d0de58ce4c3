package charset

import (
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
}

var definitions = map[string]definition{
	"utf8mb4": {shares: everything},
	"utf8mb3": {shares: everything},
	"utf8":    {shares: everything},

	"ucs2":    {nothing, utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)},
	"utf16":   {nothing, utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)},
	"utf16le": {nothing, utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)},
	"utf32":   {nothing, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},

	"cp1250":   {ascii, charmap.Windows1250},
	"cp1251":   {ascii, charmap.Windows1251},
	"cp1256":   {ascii, charmap.Windows1256},
	"cp1257":   {ascii, charmap.Windows1257},
	"cp850":    {ascii, charmap.CodePage850},
	"cp852":    {ascii, charmap.CodePage852},
	"cp866":    {ascii, charmap.CodePage866},
	"greek":    {ascii, charmap.ISO8859_7},
	"hebrew":   {ascii, charmap.ISO8859_8},
	"koi8r":    {ascii, charmap.KOI8R},
	"koi8u":    {ascii, charmap.KOI8U},
	"latin1":   {ascii, charmap.Windows1252},
	"latin2":   {ascii, charmap.ISO8859_2},
	"latin5":   {ascii, charmap.ISO8859_9},
	"latin7":   {ascii, charmap.ISO8859_13},
	"macroman": {ascii, charmap.Macintosh},
	"tis620":   {ascii, charmap.Windows874},

	"big5":    {ascii, traditionalchinese.Big5},
	"cp932":   {ascii, japanese.ShiftJIS},
	"eucjpms": {ascii, japanese.EUCJP},
	"euckr":   {ascii, korean.EUCKR},
	"gb18030": {ascii, simplifiedchinese.GB18030},
	"gb2312":  {ascii, simplifiedchinese.GBK},
	"gbk":     {ascii, simplifiedchinese.GBK},
	"sjis":    {ascii, japanese.ShiftJIS},
	"ujis":    {ascii, japanese.EUCJP},

	"armscii8": {shares: ascii},
	"ascii":    {shares: ascii},
	"binary":   {shares: ascii},
	"dec8":     {shares: ascii},
	"geostd8":  {shares: ascii},
	"hp8":      {shares: ascii},
	"keybcs2":  {shares: ascii},
	"macce":    {shares: ascii},
}
