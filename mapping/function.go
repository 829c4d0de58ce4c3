package mapping

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"unstale/internal/change"
)

type function uint8

const (
	fnVariable function = iota
	fnText
	fnLower
	fnUpper
	fnReplace
	fnDefault
	fnHex
	fnUUID
	fnJSON
	fnDate
	fnMD5
	fnSHA1
	fnSHA256
)

var signatures = map[string]struct {
	function function
	args     int  // 0 for any number
	settings bool // the arguments after the first are quoted texts
	usage    string
}{
	"lower":   {fnLower, 1, false, `lower(column)`},
	"upper":   {fnUpper, 1, false, `upper(column)`},
	"replace": {fnReplace, 3, true, `replace(column, "old", "new")`},
	"default": {fnDefault, 2, false, `default(column, "text")`},
	"hex":     {fnHex, 1, false, `hex(column)`},
	"uuid":    {fnUUID, 1, false, `uuid(column)`},
	"json":    {fnJSON, 2, true, `json(column, "$.path")`},
	"date":    {fnDate, 2, true, `date(column, "%Y%m%d")`},
	"md5":     {function: fnMD5},
	"sha1":    {function: fnSHA1},
	"sha256":  {function: fnSHA256},
}

func newCall(name string, args []*expr) (*expr, *Problem) {
	signature, known := signatures[strings.ToLower(name)]
	if !known {
		names := slices.Sorted(maps.Keys(signatures))
		return nil, mistake(suggest(name, names, "use one of "+strings.Join(names, ", ")), "there is no function %q", name)
	}
	if signature.args > 0 && len(args) != signature.args ||
		signature.settings && slices.ContainsFunc(args[1:], func(arg *expr) bool { return arg.function != fnText }) ||
		signature.function == fnReplace && args[1].text == "" {
		return nil, mistake("write "+signature.usage, "%s has the wrong arguments", name)
	}
	call := &expr{function: signature.function, args: args}
	var problem *Problem
	if call.function == fnJSON {
		call.text, problem = jsonPath(args[1].text)
	}
	if call.function == fnDate {
		call.args, problem = dateFormat(args[0], args[1].text)
	}
	return call, problem
}

var jsonStep = regexp.MustCompile(`^(?:\.([^.\[\]"*\s]+)|\."([^"\\]+)"|\[([0-9]+)\])`)

// jsonPath translates a path of MySQL's to gjson's syntax.
func jsonPath(path string) (string, *Problem) {
	rest, rooted := strings.CutPrefix(path, "$")
	steps := []string{}
	for step := jsonStep.FindStringSubmatch(rest); step != nil; step = jsonStep.FindStringSubmatch(rest) {
		steps, rest = append(steps, gjson.Escape(step[1]+step[2]+step[3])), rest[len(step[0]):]
	}
	if !rooted || rest != "" {
		return "", mistake(`write a path such as $.a.b[0], with no wildcard`, "%q is not the path of one JSON value", path)
	}
	if len(steps) == 0 {
		return "@this", nil
	}
	return strings.Join(steps, "."), nil
}

// fullTime supplies the fields that a shorter date or time lacks.
const fullTime = "0000-00-00 00:00:00.000000"

// dateFields says where in fullTime the digits of each directive are.
var dateFields = map[string]struct{ from, to int }{
	"%Y": {0, 4}, "%y": {2, 4}, "%m": {5, 7}, "%d": {8, 10}, "%H": {11, 13},
	"%M": {14, 16}, "%i": {14, 16}, "%S": {17, 19}, "%s": {17, 19}, "%f": {20, 26},
}

var (
	datePiece = regexp.MustCompile(`(?s)%.?|[^%]+`)
	dateText  = regexp.MustCompile(`^` + dateShape + `(?:[ T]` + clockShape + `)?`)
)

// dateFormat returns the arguments of a date call: the value, then each directive and each run of text.
func dateFormat(value *expr, format string) ([]*expr, *Problem) {
	args := []*expr{value}
	for _, piece := range datePiece.FindAllString(format, -1) {
		if _, known := dateFields[piece]; piece == "%%" {
			piece = "%"
		} else if piece[0] == '%' && !known {
			return nil, mistake("use %Y, %y, %m, %d, %H, %M, %S, %f or %%", "date has no directive %q", piece)
		}
		args = append(args, &expr{function: fnText, text: piece})
	}
	return args, nil
}

// eval appends the text of e to buf. Unless the state is Known, what it appended is of no use.
func (s *scope) eval(buf []byte, e *expr) ([]byte, change.State) {
	start := len(buf)
	switch e.function {
	case fnVariable:
		value := &s.values[e.slot]
		return append(buf, value.Text...), value.State
	case fnText:
		return append(buf, e.text...), change.Known
	case fnDefault:
		buf, state := s.eval(buf, e.args[0])
		if state == change.Null {
			return s.eval(buf[:start], e.args[1])
		}
		return buf, state
	case fnMD5, fnSHA1, fnSHA256:
		all := change.Known
		for _, arg := range e.args {
			var state change.State
			buf, state = s.eval(buf, arg)
			all = combine(all, state)
		}
		return appendDigest(buf[:start], e.function, buf[start:]), all
	default:
		buf, state := s.eval(buf, e.args[0])
		if state != change.Known {
			return buf, state
		}
		// The result is built after the argument, and then moved over it.
		end := len(buf)
		buf, state = s.apply(buf, e, buf[start:])
		return append(buf[:start], buf[end:]...), state
	}
}

// combine gives the state of a text made of two: with a NULL in it, an unknown no longer matters.
func combine(a, b change.State) change.State {
	if a == change.Known || b == change.Null {
		return b
	}
	return a
}

func (s *scope) apply(buf []byte, call *expr, arg []byte) ([]byte, change.State) {
	switch call.function {
	case fnLower:
		return appendMapped(buf, arg, unicode.ToLower), change.Known
	case fnUpper:
		return appendMapped(buf, arg, unicode.ToUpper), change.Known
	case fnReplace:
		return append(buf, bytes.ReplaceAll(arg, []byte(call.args[1].text), []byte(call.args[2].text))...), change.Known
	case fnHex:
		if s.isInteger(call.args[0]) {
			return appendHexNumber(buf, arg)
		}
		return hex.AppendEncode(buf, arg), change.Known
	case fnUUID:
		return appendUUID(buf, arg)
	case fnJSON:
		return appendJSON(buf, arg, call.text)
	default:
		return appendDate(buf, arg, call.args[1:])
	}
}

func appendDigest(buf []byte, digest function, text []byte) []byte {
	switch digest {
	case fnMD5:
		sum := md5.Sum(text)
		return hex.AppendEncode(buf, sum[:])
	case fnSHA1:
		sum := sha1.Sum(text)
		return hex.AppendEncode(buf, sum[:])
	default:
		sum := sha256.Sum256(text)
		return hex.AppendEncode(buf, sum[:])
	}
}

// appendMapped is bytes.Map, except that it keeps the bytes that are not UTF-8.
func appendMapped(buf, text []byte, mapping func(rune) rune) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			buf = append(buf, text[:size]...)
		} else {
			buf = utf8.AppendRune(buf, mapping(r))
		}
		text = text[size:]
	}
	return buf
}

// appendHexNumber follows MySQL's HEX, which spells a negative number in two's complement.
func appendHexNumber(buf, number []byte) ([]byte, change.State) {
	digits, negative := bytes.CutPrefix(number, []byte("-"))
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return buf, unreadable(number)
	}
	if negative {
		n = -n
	}
	return strconv.AppendUint(buf, n, 16), change.Known
}

func appendUUID(buf, id []byte) ([]byte, change.State) {
	if len(id) != 16 {
		return buf, unreadable(id)
	}
	for _, size := range [...]int{4, 2, 2, 2} {
		buf, id = append(hex.AppendEncode(buf, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(buf, id), change.Known
}

func appendJSON(buf, document []byte, path string) ([]byte, change.State) {
	switch found := gjson.GetBytes(document, path); found.Type {
	case gjson.Null:
		return buf, change.Null
	case gjson.String:
		return append(buf, found.Str...), change.Known
	default:
		return append(buf, found.Raw...), change.Known
	}
}

func appendDate(buf, text []byte, format []*expr) ([]byte, change.State) {
	date := dateText.Find(text)
	if date == nil {
		return buf, unreadable(text)
	}
	full := []byte(fullTime)
	copy(full, date)
	for _, piece := range format {
		if field, isDirective := dateFields[piece.text]; isDirective {
			buf = append(buf, full[field.from:field.to]...)
		} else {
			buf = append(buf, piece.text...)
		}
	}
	return buf, change.Known
}

// unreadable is the outcome for a value that a function cannot take. An empty
// one stands for none; from any other the application may have made some key.
func unreadable(value []byte) change.State {
	if len(value) == 0 {
		return change.Null
	}
	return change.Unknown
}
