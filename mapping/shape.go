package mapping

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unstale/internal/change"
)

// A shape is a regular expression for the texts that a value can have. Shapes
// hold no flags, groups that capture or escapes with letters, so that changing
// the case of a shape changes the case of what it matches.
const (
	textByte      = change.TextByte
	textShape     = textByte + `*`
	digitsShape   = `[0-9]+`
	unsignedShape = `(?:0|[1-9][0-9]*)`
	signedShape   = `(?:0|-?[1-9][0-9]*)`
	decimalShape  = `-?[0-9]+(?:\.[0-9]+)?`
	dateShape     = `[0-9]{4}-[0-9]{2}-[0-9]{2}`
	clockShape    = `[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?`
	hexDigit      = `[0-9a-f]`
	uuidShape     = hexDigit + `{8}(?:-` + hexDigit + `{4}){3}-` + hexDigit + `{12}`
)

func columnShape(c change.Column) string {
	switch c.Type {
	case "bit":
		return unsignedShape
	case "year":
		return `(?:[0-9]{4}|0)`
	case "decimal":
		return decimalShape
	case "float", "double":
		return decimalShape + `(?:e[-+]?[0-9]+)?`
	case "date":
		return dateShape
	case "datetime", "timestamp":
		return dateShape + ` ` + clockShape
	case "time":
		return `-?[0-9]?` + clockShape
	case "uuid":
		return uuidShape
	case "inet4", "inet6":
		return `[0-9a-f:.]+`
	}
	if isInteger(c) && c.Unsigned {
		return unsignedShape
	}
	if isInteger(c) {
		return signedShape
	}
	// An ENUM or SET counts as text, since the keys of its former labels matter too.
	pieces := []string{textByte}
	for _, label := range c.Labels {
		if strings.Contains(label, ":") {
			pieces = append(pieces, regexp.QuoteMeta(label))
		}
	}
	return either(pieces...) + `*`
}

func isInteger(c change.Column) bool {
	return c.Type == "bit" || slices.Contains([]string{"tinyint", "smallint", "mediumint", "int", "bigint"}, c.Type)
}

func isBinary(c change.Column) bool {
	return strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob")
}

func isText(c change.Column) bool {
	return strings.HasSuffix(c.Type, "char") || strings.HasSuffix(c.Type, "text") ||
		c.Type == "enum" || c.Type == "set" || c.Type == ""
}

func either(shapes ...string) string {
	if len(shapes) == 1 {
		return shapes[0]
	}
	return `(?:` + strings.Join(shapes, `|`) + `)`
}

func (s *scope) isInteger(e *expr) bool {
	return e.function == fnVariable && (s.shapes[e.slot] == signedShape || s.shapes[e.slot] == unsignedShape)
}

func (s *scope) partShape(p part) string {
	switch {
	case p.wildcard:
		return `.*`
	case p.hint == hintInt:
		return digitsShape
	case p.hint == hintAny:
		return strings.ReplaceAll(anyCase.Replace(s.shape(p.expr)), textByte, `.`)
	default:
		return s.shape(p.expr)
	}
}

const lowerByte, upperByte = `[^:A-Z]`, `[^:a-z]`

var anyCase = strings.NewReplacer(lowerByte, textByte, upperByte, textByte)

func (s *scope) shape(e *expr) string {
	switch e.function {
	case fnVariable:
		return s.shapes[e.slot]
	case fnText:
		return regexp.QuoteMeta(e.text)
	case fnLower:
		return strings.ReplaceAll(strings.ToLower(anyCase.Replace(s.shape(e.args[0]))), textByte, lowerByte)
	case fnUpper:
		return strings.ReplaceAll(strings.ToUpper(anyCase.Replace(s.shape(e.args[0]))), textByte, upperByte)
	case fnReplace:
		return replacedShape(s.shape(e.args[0]), e.args[1].text, e.args[2].text)
	case fnDefault:
		return either(s.shape(e.args[0]), s.shape(e.args[1]))
	case fnHex:
		if s.isInteger(e.args[0]) {
			return hexDigit + `{1,16}`
		}
		return `(?:` + hexDigit + `{2})*`
	case fnUUID:
		return uuidShape
	case fnDate:
		return formatShape(e.args[1:])
	case fnMD5:
		return hexDigit + `{32}`
	case fnSHA1:
		return hexDigit + `{40}`
	case fnSHA256:
		return hexDigit + `{64}`
	default:
		return textShape
	}
}

func formatShape(format []*expr) string {
	var shape strings.Builder
	for _, piece := range format {
		if field, isDirective := dateFields[piece.text]; isDirective {
			shape.WriteString(`[0-9]{` + strconv.Itoa(field.to-field.from) + `}`)
		} else {
			shape.WriteString(regexp.QuoteMeta(piece.text))
		}
	}
	return shape.String()
}

// shapeToken splits a shape. Its group holds the tokens that match a character.
var shapeToken = regexp.MustCompile(`(?s)\(\?:|\{[0-9,]+\}|[)|*+?]|(\\.|\[[^\]]*\]|.)`)

// replacedShape is the shape of a text once each old in it has become replacement.
func replacedShape(shape, old, replacement string) string {
	quoted := regexp.QuoteMeta(replacement)
	var replaced strings.Builder
	alphabet := []string{quoted}
	for _, token := range shapeToken.FindAllStringSubmatch(shape, -1) {
		character := token[1]
		if character != "" && !slices.Contains(alphabet, character) {
			alphabet = append(alphabet, character)
		}
		switch {
		case character == regexp.QuoteMeta(old):
			replaced.WriteString(`(?:` + quoted + `)`)
		case character != "" && matchesCharacter(character, old):
			replaced.WriteString(either(character, quoted))
		default:
			replaced.WriteString(token[0])
		}
	}
	if len(old) > 1 { // it can span tokens, so only the alphabet is left to go by
		return `(?:` + strings.Join(alphabet, `|`) + `)*`
	}
	return replaced.String()
}

func matchesCharacter(token, text string) bool {
	matched, err := regexp.MatchString(`(?s)`+token, text)
	return err == nil && matched
}
