package mapping

import (
	"regexp"
	"slices"
	"strings"

	"unstale/internal/change"
)

// query is a parsed `lookup`.
type query struct {
	pieces    []sqlPiece
	arguments []int // the slot of each ?
	// quoted are the names in what looks like a placeholder inside a string.
	quoted []string
}

// sqlPiece is SQL text, or an identifier whose placeholders are table captures.
type sqlPiece struct {
	text       string
	identifier bool
}

const (
	sqlNameByte    = `[0-9A-Za-z_$\x{80}-\x{10FFFF}]`
	sqlPlaceholder = `<(?:` + sqlNameByte + `*[A-Za-z_$\x{80}-\x{10FFFF}]` + sqlNameByte + "*|`[^`]+`)>"
)

var (
	placeholderInSQL = regexp.MustCompile(sqlPlaceholder)
	sqlToken         = regexp.MustCompile(`(?s)` + strings.Join([]string{
		`'(?:[^'\\]|\\.)*'`, `"(?:[^"\\]|\\.)*"`, "(?:`[^`]*`)+", // quotes
		`/\*.*?\*/`, `/\*`, `#[^\n]*`, `--(?:[ \t\r][^\n]*|\n|$)`, // comments
		`(?:` + sqlNameByte + `|` + sqlPlaceholder + `)+`, // words
		`.`,
	}, "|"))
)

func placeholderName(placeholder string) string { return strings.Trim(placeholder, "<`>") }

// parseQuery turns placeholders into parameters. isCapture tells which names may be part of an identifier.
func parseQuery(source string, isCapture func(name string) bool, vs *variables) (*query, *Problem) {
	tokens := sqlToken.FindAllString(source, -1)
	if problem := checkSelect(tokens); problem != nil {
		return nil, problem
	}
	if end := slices.Index(tokens, ";"); end >= 0 {
		tokens = tokens[:end]
	}
	q := &query{}
	for i, token := range tokens {
		placeholders := placeholderInSQL.FindAllString(token, -1)
		dotted := i > 0 && tokens[i-1] == "." || i+1 < len(tokens) && tokens[i+1] == "."
		piece := sqlPiece{text: token}
		switch {
		case isLineComment(token) && i == len(tokens)-1:
			piece.text += "\n" // or it would swallow whatever is put after the statement
		case len(placeholders) == 0 || isComment(token):
		case token[0] == '\'' || token[0] == '"':
			for _, placeholder := range placeholders {
				q.quoted = append(q.quoted, placeholderName(placeholder))
			}
		case token == placeholders[0] && !dotted:
			piece.text = "?"
			q.arguments = append(q.arguments, vs.slot(variable{placeholderName(token), true}))
		default:
			for _, placeholder := range placeholders {
				if !isCapture(placeholderName(placeholder)) {
					return nil, mistake("set a column's placeholder apart with spaces; only what each of the rule's tables captures can be part of a name",
						"the lookup has %s inside a name", placeholder)
				}
			}
			if piece.identifier = true; token[0] == '`' {
				piece.text = strings.ReplaceAll(token[1:len(token)-1], "``", "`")
			}
		}
		q.pieces = append(q.pieces, piece)
	}
	for _, name := range q.quoted {
		if len(q.arguments) == 0 || isCapture(name) {
			return nil, quotedPlaceholder(name)
		}
	}
	return q, nil
}

func quotedPlaceholder(name string) *Problem {
	return mistake("drop the quotes, since it is bound as a parameter; join it to other text with CONCAT",
		"the lookup has <%s> inside quotes", name)
}

func isLineComment(token string) bool { return token[0] == '#' || strings.HasPrefix(token, "--") }

func isComment(token string) bool { return isLineComment(token) || strings.HasPrefix(token, "/*") }

// checkSelect refuses all but one SELECT that neither writes nor locks.
func checkSelect(tokens []string) *Problem {
	const fix = "write one plain SELECT"
	previous := ""
	for _, token := range tokens {
		word := strings.ToUpper(token)
		switch {
		case slices.Contains([]string{`'`, `"`, "`", "/*"}, token):
			return mistake("close it", "the lookup has an unclosed %s", token)
		case strings.HasPrefix(word, "/*!") || strings.HasPrefix(word, "/*M!"):
			return mistake(fix, "the lookup has a comment that the server would run")
		case isComment(token) || strings.TrimSpace(token) == "" || previous == "" && token == "(":
			continue
		case previous == "" && word != "SELECT" && word != "WITH":
			return mistake(fix, "the lookup is not a SELECT")
		case previous == ";":
			return mistake(fix, "the lookup has a second statement")
		case token == "?":
			return mistake("write <column> for a value of the changed row", "the lookup has a ?")
		case previous != "." && slices.Contains([]string{"INTO", "UPDATE", "DELETE", "LOCK", "GET_LOCK"}, word),
			previous == "FOR" && word == "SHARE":
			return mistake(fix, "the lookup would write or lock, with %s", word)
		}
		previous = word
	}
	if previous == "" {
		return mistake(fix, "the lookup is empty")
	}
	return nil
}

// sql spells the statement for one table.
func (q *query) sql(m match) string {
	var sql strings.Builder
	for _, piece := range q.pieces {
		if !piece.identifier {
			sql.WriteString(piece.text)
			continue
		}
		sql.WriteString(change.QuoteName(placeholderInSQL.ReplaceAllStringFunc(piece.text, func(placeholder string) string {
			return m.captured[m.captureIndex(placeholderName(placeholder))]
		})))
	}
	return sql.String()
}
