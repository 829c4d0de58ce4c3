package mapping

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// template is a parsed key, pattern or hash field.
type template []part

// part is a placeholder, a wildcard or else literal text.
type part struct {
	literal  string
	wildcard bool
	expr     *expr
	hint     string // hintAny, hintInt or empty
}

const (
	hintAny = "any"
	hintInt = "int"
)

// expr is a variable, a quoted text or a call.
type expr struct {
	function function
	slot     int    // of a variable
	text     string // a quoted text, or the path of a json call in gjson's syntax
	args     []*expr
}

// variable is a name that a rule uses. Its index in the rule is its slot.
type variable struct {
	name string
	// argument marks a look-up's argument, which no result column can stand for.
	argument bool
}

type variables []variable

func (vs *variables) slot(v variable) int {
	slot := slices.IndexFunc(*vs, func(known variable) bool {
		return known.argument == v.argument && strings.EqualFold(known.name, v.name)
	})
	if slot >= 0 {
		return slot
	}
	*vs = append(*vs, v)
	return len(*vs) - 1
}

// hasOwnText reports whether a letter or digit stands outside the placeholders.
func (t template) hasOwnText() bool {
	return slices.ContainsFunc(t, func(p part) bool {
		return strings.ContainsFunc(p.literal, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	})
}

func (t template) hasWildcard() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.wildcard })
}

func (t template) isConstant() bool {
	return !slices.ContainsFunc(t, func(p part) bool { return p.literal == "" })
}

// walk visits every expression of the template, with the call that it is an argument of.
func (t template) walk(visit func(e, call *expr)) {
	var descend func(e, call *expr)
	descend = func(e, call *expr) {
		visit(e, call)
		for _, arg := range e.args {
			descend(arg, e)
		}
	}
	for _, p := range t {
		if p.expr != nil {
			descend(p.expr, nil)
		}
	}
}

// maxNesting keeps the shape of a placeholder, which each call can multiply, small.
const maxNesting = 8

type templateParser struct {
	rest      string
	variables *variables
}

func parseTemplate(source string, wildcards bool, vs *variables) (template, *Problem) {
	p := templateParser{source, vs}
	var (
		t    template
		text []byte
	)
	endText := func() {
		if len(text) > 0 {
			t, text = append(t, part{literal: string(text)}), nil
		}
	}
	for p.rest != "" {
		switch {
		case p.take("<<"):
			text = append(text, '<')
		case p.take("<"):
			placeholder, problem := p.placeholder()
			if problem != nil {
				problem.Cause = fmt.Sprintf("%q: %s", source, problem.Cause)
				return nil, problem
			}
			endText()
			t = append(t, placeholder)
		case wildcards && p.take("*"):
			endText()
			t = append(t, part{wildcard: true})
		default:
			text, p.rest = append(text, p.rest[0]), p.rest[1:]
		}
	}
	endText()
	return t, nil
}

func (p *templateParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// token is take for the inside of a placeholder, where spaces mean nothing.
func (p *templateParser) token(prefix string) bool {
	p.rest = strings.TrimLeft(p.rest, " ")
	return p.take(prefix)
}

func (p *templateParser) placeholder() (part, *Problem) {
	e, problem := p.expr(0)
	if problem != nil {
		return part{}, problem
	}
	var hint string
	if p.token(":") {
		if hint, p.rest = cutName(p.rest); hint != hintAny && hint != hintInt {
			return part{}, mistake("write :any or :int", "%q is not a shape", ":"+hint)
		}
	}
	if !p.token(">") {
		return part{}, mistake("close it with >, or write << for a literal <", "a placeholder is not closed")
	}
	return part{expr: e, hint: hint}, nil
}

func (p *templateParser) expr(depth int) (*expr, *Problem) {
	for _, quote := range []string{`"`, `'`} {
		if p.token(quote) {
			return p.quoted(quote)
		}
	}
	var name string
	if name, p.rest = cutName(p.rest); name == "" {
		return nil, mistake("write <column>, or << for a literal <", "a column's name is missing")
	}
	if !p.token("(") {
		return &expr{function: fnVariable, slot: p.variables.slot(variable{name: name})}, nil
	}
	if depth == maxNesting {
		return nil, mistake("use fewer functions", "functions are nested more than %d deep", maxNesting)
	}
	var args []*expr
	for more := true; more; more = p.token(",") {
		arg, problem := p.expr(depth + 1)
		if problem != nil {
			return nil, problem
		}
		args = append(args, arg)
	}
	if !p.token(")") {
		return nil, mistake("separate arguments with commas and end them with )", "the call of %s is not closed", name)
	}
	return newCall(name, args)
}

// quoted reads up to the closing quote. A backslash escapes only a quote or itself.
func (p *templateParser) quoted(quote string) (*expr, *Problem) {
	var text []byte
	for !p.take(quote) {
		if p.rest == "" {
			return nil, mistake("end it with "+quote, "a quoted text is not closed")
		}
		if strings.HasPrefix(p.rest, `\`+quote) || strings.HasPrefix(p.rest, `\\`) {
			p.rest = p.rest[1:]
		}
		text, p.rest = append(text, p.rest[0]), p.rest[1:]
	}
	return &expr{function: fnText, text: string(text)}, nil
}

// cutName splits off a leading name, bare or in backticks.
func cutName(s string) (name, rest string) {
	if inside, ok := strings.CutPrefix(s, "`"); ok {
		if name, rest, ok = strings.Cut(inside, "`"); ok {
			return name, rest
		}
	}
	end := 0
	for end < len(s) && isNameByte(s[end]) {
		end++
	}
	return s[:end], s[end:]
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}
