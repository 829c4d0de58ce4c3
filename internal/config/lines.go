package config

import (
	"cmp"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// place names a value in the file: the keys and list indexes that lead to it.
type place string

// Each step of a place starts with one of these. Keys are escaped, and so hold neither.
const (
	keyMark   = "\n"
	indexMark = "\r"
)

func placeOf(keys ...string) place { return place("").key(keys...) }

func (p place) key(keys ...string) place {
	for _, key := range keys {
		quoted := strconv.Quote(key)
		p += place(keyMark + quoted[1:len(quoted)-1])
	}
	return p
}

func (p place) index(i int) place { return p + place(indexMark+strconv.Itoa(i)) }

func (p place) parent() place { return p[:max(0, strings.LastIndexAny(string(p), keyMark+indexMark))] }

var indexStep = regexp.MustCompile(indexMark + `\d+`)

// name spells the place for a message, such as "rule.keys". The line tells which rule.
func (p place) name() string {
	keys := indexStep.ReplaceAllString(string(p), "")
	return strings.ReplaceAll(strings.TrimPrefix(keys, keyMark), keyMark, ".")
}

// findLines gives the line of each header and assignment in valid TOML.
// The TOML library cannot: it keeps one position for all the tables of a [[list]].
func findLines(text string) map[place]int {
	lines := map[place]int{}
	lengths := map[place]int{} // of each [[list]] so far
	var table place
	for line, statement := range statements(text) {
		meta, err := toml.Decode(statement, &struct{}{})
		if err != nil || len(meta.Keys()) == 0 {
			continue
		}
		statement = strings.TrimSpace(statement)
		isHeader, isListHeader := strings.HasPrefix(statement, "["), strings.HasPrefix(statement, "[[")
		at := table
		if isHeader {
			at = ""
		}
		// The keys inside an inline table are listed too. The statement's own is the shortest.
		keys := meta.Keys()[0]
		for _, other := range meta.Keys() {
			if len(other) < len(keys) {
				keys = other
			}
		}
		for i, key := range keys {
			at = at.key(key)
			lines[at] = cmp.Or(lines[at], line)
			if isListHeader && i == len(keys)-1 {
				lengths[at]++
			}
			if n := lengths[at]; n > 0 {
				at = at.index(n - 1)
				lines[at] = cmp.Or(lines[at], line)
			}
		}
		if isHeader {
			table = at
		}
	}
	return lines
}

// token matches what decides where a statement ends: strings, comments, brackets and line ends.
var token = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^\\"])*"|'[^']*'|#[^\n]*|[][{}\n]`)

// statements yields each header or assignment, with the line on which it starts.
func statements(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		text += "\n"
		line, start, depth := 1, 0, 0
		for _, span := range token.FindAllStringIndex(text, -1) {
			switch text[span[0]] {
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			case '\n':
				if depth > 0 {
					continue
				}
				statement := text[start:span[1]]
				if !yield(line, statement) {
					return
				}
				line, start = line+strings.Count(statement, "\n"), span[1]
			}
		}
	}
}
