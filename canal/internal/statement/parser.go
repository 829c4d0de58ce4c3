package statement

import (
	"cmp"
	"strings"

	"unstale/canal/internal/charset"
	"unstale/internal/change"
)

// parser reads one statement from left to right, once.
type parser struct {
	lexer
	previous, current, ahead token
	decoder                  *charset.Decoder

	reshaped, rekeyed, replaced tableSet
	written, calls              tableSet
	droppedDatabase, xid        string
	changesRows                 bool // does more than insert
	notingCalls                 bool
	confused                    bool
}

func parse(sql []byte, o Options, read func(*parser) Kind) Statement {
	p := &parser{lexer: newLexer(sql, o), decoder: charset.NewDecoder(cmp.Or(o.Charset, "utf8mb4"))}
	p.advance()
	p.advance()
	kind := read(p)
	if kind == Unknown || kind != Harmless && (p.confused || p.unterminated) {
		return Statement{Kind: Unknown}
	}
	return Statement{
		Kind:            kind,
		XID:             p.xid,
		Reshaped:        p.reshaped.list,
		Rekeyed:         p.rekeyed.list,
		Replaced:        p.replaced.list,
		DroppedDatabase: p.droppedDatabase,
		Written:         p.written.list,
		InsertOnly:      len(p.written.list) > 0 && !p.changesRows,
		Calls:           p.calls.list,
	}
}

func (p *parser) statement() Kind {
	switch {
	case p.done():
		return Harmless
	case p.accept("BEGIN"):
		p.accept("WORK")
		p.confused = !p.done() // a compound statement
		return Begin
	case p.acceptPair("START", "TRANSACTION"):
		return Begin
	case p.accept("COMMIT"):
		return End
	case p.accept("ROLLBACK"):
		p.accept("WORK")
		if p.accept("TO") {
			return Harmless
		}
		return End
	case p.accept("XA"):
		return p.xa()
	case p.accept("CREATE"):
		return p.create()
	case p.accept("ALTER"):
		return p.alter()
	case p.accept("DROP"):
		return p.drop()
	case p.accept("RENAME"):
		return p.rename()
	case p.accept("TRUNCATE"):
		p.accept("TABLE")
		p.replaced.add(p.table())
		return DDL
	case p.acceptPair("SET", "STATEMENT"):
		return p.wrapped()
	case p.accept("ANALYZE"):
		if p.current.isAny("TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG") {
			return Harmless
		}
		return p.writes() // MariaDB runs the statement that it analyzes
	case p.acceptPair("LOAD", "INDEX"), p.accept(harmlessVerbs...):
		return Harmless
	case p.current.isAny(writingVerbs...):
		return p.writes()
	}
	return Unknown
}

// wrapped reads the rest of MariaDB's SET STATEMENT ... FOR.
func (p *parser) wrapped() Kind {
	for {
		p.skipPastKeyword("FOR")
		if !p.acceptPair("SET", "STATEMENT") {
			return p.statement()
		}
	}
}

func (p *parser) advance() { p.previous, p.current, p.ahead = p.current, p.ahead, p.next() }

func (p *parser) done() bool { return p.current.kind == end || p.current.is(";") }

// accept consumes the current token if it is one of keywords.
func (p *parser) accept(keywords ...string) bool {
	found := p.current.isAny(keywords...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) acceptPair(first, second string) bool {
	return p.ahead.is(second) && p.accept(first) && p.accept(second)
}

func (p *parser) acceptAll(keywords ...string) {
	for p.current.isAny(keywords...) {
		p.advance()
	}
}

func (p *parser) acceptIfExists() {
	if p.accept("IF") {
		p.acceptAll("NOT", "EXISTS")
	}
}

func (p *parser) acceptWait() {
	if !p.accept("NOWAIT") && p.accept("WAIT") {
		p.advance()
	}
}

// pass moves on by a token or a dotted name, and notes a call.
func (p *parser) pass() {
	switch {
	case !p.notingCalls || !p.current.isName():
		p.advance()
	case p.ahead.is("."), p.ahead.is("(") && p.mayCall():
		if parts := p.dotted(); p.current.is("(") {
			p.calls.add(p.qualify(parts))
		}
	default:
		p.advance()
	}
}

// mayCall tells a function's name from the keywords, types and aliases that also stand before "(".
func (p *parser) mayCall() bool {
	return !p.current.isReserved() && !p.current.isAny(notFunctions...) && !p.previous.isAny(")", "AS", "WITH", "RECURSIVE")
}

// skip moves on as pass does, or over a whole group in parentheses.
func (p *parser) skip() {
	if p.accept("(") {
		p.closeGroup()
	} else {
		p.pass()
	}
}

func (p *parser) closeGroup() {
	for depth := 1; depth > 0 && !p.done(); p.pass() {
		if p.current.is("(") {
			depth++
		} else if p.current.is(")") {
			depth--
		}
	}
}

func (p *parser) skipPastKeyword(keyword string) {
	for !p.accept(keyword) {
		if p.done() {
			p.confused = true
			return
		}
		p.skip()
	}
}

func (p *parser) table() change.Table {
	p.accept(".") // the default database, in ODBC's spelling
	return p.qualify(p.dotted())
}

// dotted reads names joined by dots, up to a final ".*". It returns at least one.
func (p *parser) dotted() []string {
	parts := []string{p.name()}
	for p.accept(".") && !p.accept("*") {
		parts = append(parts, p.name())
	}
	return parts
}

func (p *parser) name() string {
	text, certain := p.decoder.Append(nil, p.unquote(p.current))
	if !certain || !p.current.isName() {
		p.confused = true
	}
	p.advance()
	return p.fold(string(text))
}

func (p *parser) qualify(parts []string) change.Table {
	if len(parts) == 1 {
		return change.Table{Database: p.fold(p.options.Database), Name: parts[0]}
	}
	return change.Table{Database: parts[0], Name: parts[1]}
}

func (p *parser) fold(name string) string {
	if p.options.FoldCase {
		return strings.ToLower(name)
	}
	return name
}
