package statement

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// The bits of sql_mode that change how text is split.
const (
	ansiQuotes         = 1 << 2
	noBackslashEscapes = 1 << 20
)

type tokenKind uint8

const (
	end     tokenKind = iota
	word              // a keyword or a name
	name              // beside a dot, and so never a keyword
	quoted            // a name, with its quotes
	literal           // a string with its quotes, a number or a variable
	symbol
)

type token struct {
	kind tokenKind
	text []byte
}

// is reports whether t is the given symbol or upper-case keyword.
func (t token) is(keyword string) bool {
	if t.kind != word && t.kind != symbol || len(t.text) != len(keyword) {
		return false
	}
	for i, c := range t.text {
		if upper(c) != keyword[i] {
			return false
		}
	}
	return true
}

func (t token) isAny(keywords ...string) bool { return slices.ContainsFunc(keywords, t.is) }

func (t token) isName() bool { return t.kind == word || t.kind == name || t.kind == quoted }

// lexer splits SQL into tokens. It drops comments, but not what the server runs inside them.
type lexer struct {
	sql     []byte
	pos     int
	options Options
	// isLead tells the bytes whose successor may look like ASCII and is not. It is nil for most character sets.
	isLead       func(byte) bool
	executable   bool // within /*! ... */
	numberEnd    int  // tells the dot of "1." from that of "db1."
	unterminated bool
}

func newLexer(sql []byte, o Options) lexer {
	l := lexer{sql: sql, options: o}
	switch o.Charset {
	case "gbk", "gb18030":
		l.isLead = func(c byte) bool { return 0x81 <= c && c <= 0xfe }
	case "big5":
		l.isLead = func(c byte) bool { return 0xa1 <= c && c <= 0xf9 }
	case "sjis", "cp932":
		l.isLead = func(c byte) bool { return 0x81 <= c && c <= 0x9f || 0xe0 <= c && c <= 0xfc }
	}
	return l
}

func (l *lexer) next() token {
	l.skipBlanks()
	start := l.pos
	if start >= len(l.sql) {
		return token{kind: end}
	}
	kind := literal
	switch c := l.sql[start]; {
	case c == '`', c == '"' && l.options.SQLMode&ansiQuotes != 0:
		kind = quoted
		l.skipQuoted(false)
	case c == '\'', c == '"':
		l.skipQuoted(l.options.SQLMode&noBackslashEscapes == 0)
	case c == '@':
		l.pos++
		l.skipWord()
	case isWordByte(c):
		kind = l.word()
	default:
		kind = symbol
		l.pos++
	}
	return token{kind, l.sql[start:l.pos]}
}

func (l *lexer) word() tokenKind {
	start := l.pos
	l.skipDigits()
	digitsEnd := l.pos
	l.skipWord()
	switch {
	case l.at(start-1) == '.' && start != l.numberEnd:
		return name
	case l.pos == digitsEnd:
		if l.at(l.pos) == '.' {
			l.pos++
			l.skipDigits()
		}
		l.numberEnd = l.pos
		return literal
	case l.at(l.pos) == '.' && isWordByte(l.at(l.pos+1)):
		return name
	}
	return word
}

func (l *lexer) skipDigits() {
	for isDigit(l.at(l.pos)) {
		l.pos++
	}
}

func (l *lexer) skipWord() {
	for isWordByte(l.at(l.pos)) {
		l.pos += l.charSize(l.sql[l.pos:])
	}
}

func (l *lexer) skipQuoted(backslashEscapes bool) {
	quote := l.sql[l.pos]
	for l.pos++; l.pos < len(l.sql); {
		switch c := l.sql[l.pos]; {
		case c == '\\' && backslashEscapes, c == quote && l.at(l.pos+1) == quote:
			l.pos += 2
		case c == quote:
			l.pos++
			return
		default:
			l.pos += l.charSize(l.sql[l.pos:])
		}
	}
	l.pos, l.unterminated = len(l.sql), true
}

// charSize is 2 if text starts with a pair of bytes that must stay together, and otherwise 1.
func (l *lexer) charSize(text []byte) int {
	const leastTrail = 0x40
	if l.isLead != nil && len(text) > 1 && l.isLead(text[0]) && text[1] >= leastTrail {
		return 2
	}
	return 1
}

func (l *lexer) skipBlanks() {
	for l.pos < len(l.sql) {
		switch c, next := l.sql[l.pos], l.at(l.pos+1); {
		case c <= ' ':
			l.pos++
		case c == '#', c == '-' && next == '-' && l.at(l.pos+2) <= ' ':
			l.skipPast("\n")
		case c == '/' && next == '*':
			l.openComment()
		case c == '*' && next == '/' && l.executable:
			l.pos, l.executable = l.pos+2, false
		default:
			return
		}
	}
}

// openComment needs no version: a server blanks the "!" of a comment that it did not run.
func (l *lexer) openComment() {
	l.pos += len("/*")
	if l.options.MariaDB && l.at(l.pos) == 'M' && l.at(l.pos+1) == '!' {
		l.pos++
	}
	if l.at(l.pos) == '!' {
		l.pos, l.executable = l.pos+1, true
		l.skipDigits()
	} else if !l.skipPast("*/") {
		l.unterminated = true
	}
}

func (l *lexer) skipPast(mark string) bool {
	_, rest, found := bytes.Cut(l.sql[l.pos:], []byte(mark))
	l.pos = len(l.sql) - len(rest)
	return found
}

// at returns the byte at pos, or 0 outside the text.
func (l *lexer) at(pos int) byte {
	if pos < 0 || pos >= len(l.sql) {
		return 0
	}
	return l.sql[pos]
}

// unquote strips the quotes from a token, and undoubles those inside.
func (l *lexer) unquote(t token) []byte {
	if len(t.text) < 2 || !bytes.ContainsAny(t.text[:1], "`'\"") {
		return t.text
	}
	var text []byte
	for rest := t.text[1 : len(t.text)-1]; len(rest) > 0; {
		size := l.charSize(rest)
		text = append(text, rest[:size]...)
		if rest[0] == t.text[0] {
			size++
		}
		rest = rest[min(size, len(rest)):]
	}
	return text
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'A' <= upper(c) && upper(c) <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}
