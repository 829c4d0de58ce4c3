package config

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads UTF-8, or UTF-16 with a byte order mark.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

// withoutPath drops the path from a file error, where it is known or may be a misplaced secret.
func withoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

// syntaxAdvice replaces the parser's messages, which quote the input and so may quote a password.
var syntaxAdvice = []struct{ message, cause, fix string }{
	{"already", "this name is set twice", "remove one; each rule starts with [[rule]], in double brackets"},
	{"UTF-", "the file is not UTF-8", "save it as UTF-8"},
	{"control character", "there is a control character", "remove it, or save the file as UTF-8 with LF or CRLF line ends"},
	{"escape", "a backslash starts no known escape", `write \\, or put the text in 'single quotes'`},
	{"hexadecimal digits", "a backslash starts no known escape", `write \\, or put the text in 'single quotes'`},
	{"strings cannot contain newlines", "a quote is not closed", `close it, or put """ around text of several lines`},
	{"expected value", "a value is missing or has no quotes", `put text in straight quotes, as in name = "text"`},
	{"array terminator", "a list lacks a comma or its ]", `write it as ["one", "two"]`},
	{"unexpected EOF", "the file ends too early", "close the open quote or bracket"},
	{"top-level item", "more follows the value", `put text in quotes, as in ttl = "1h", and start comments with #`},
	{"", "this is not valid TOML", `write [section] or name = "text", and start comments with #`},
}

// pastedSpace matches a line with a look-alike space, as web pages have, before any quote or comment.
var pastedSpace = regexp.MustCompile(`^[^"'#]*[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}]`)

func syntaxError(path, text string, err error) *Error {
	parseErr, _ := errors.AsType[toml.ParseError](err)
	e := &Error{Path: path, Line: parseErr.Position.Line}
	if lines := strings.Split(text, "\n"); e.Line > 0 && e.Line <= len(lines) && pastedSpace.MatchString(lines[e.Line-1]) {
		e.Cause, e.Fix = "there is a no-break or other special space", "type the line's spaces again"
		return e
	}
	for _, advice := range syntaxAdvice {
		if strings.Contains(parseErr.Message, advice.message) {
			e.Cause, e.Fix = advice.cause, advice.fix
			break
		}
	}
	return e
}
