package mapping

import (
	"regexp"
	"strings"

	"unstale/internal/change"
)

// Literal is the template that stands for exactly this text.
func Literal(text string) string { return strings.ReplaceAll(text, "<", "<<") }

var bareName = regexp.MustCompile(`^` + sqlNameByte + `+$`)

// Name is how a template names a column.
func Name(column string) string {
	if bareName.MatchString(column) {
		return column
	}
	return "`" + column + "`"
}

// KindOf tells whether a column's values are integers, bytes or text.
func KindOf(c change.Column) change.ArgKind { return NewArg(c, change.Value{State: change.Known}).Kind }
