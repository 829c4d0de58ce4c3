// Package keyform spells keys that are made of one column, such as
// product:<id>:detail. The benchmark and its baseline use it in place of the
// code that they measure.
package keyform

import "strings"

// A Form is a column between two pieces of text.
type Form struct{ Prefix, Column, Suffix string }

// Parse splits templates that each hold one <column>.
func Parse(templates []string) []Form {
	forms := make([]Form, len(templates))
	for i, template := range templates {
		prefix, rest, _ := strings.Cut(template, "<")
		column, suffix, _ := strings.Cut(rest, ">")
		forms[i] = Form{prefix, column, suffix}
	}
	return forms
}

// Key is the key for a value of the column.
func (f Form) Key(value string) string { return f.Prefix + value + f.Suffix }
