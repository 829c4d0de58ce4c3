package statement

import (
	"strings"

	"unstale/internal/change"
)

// writes finds every write and call in the rest of the text, in any number of statements.
func (p *parser) writes() Kind {
	p.notingCalls = true
	for p.current.kind != end {
		switch {
		case p.current.isAny("INSERT", "REPLACE") && !p.ahead.is("("): // and not the string functions
			p.insert()
		case p.acceptPair("FOR", "UPDATE"):
		case p.acceptPair("KEY", "UPDATE"): // ON DUPLICATE
			p.changesRows = true
		case p.accept("UPDATE"):
			p.update()
		case p.accept("DELETE"):
			p.delete()
		case p.accept("LOAD"):
			p.load()
		case p.accept("CALL"):
			return Unknown
		default:
			p.pass()
		}
	}
	return Write
}

func (p *parser) insert() {
	p.changesRows = p.changesRows || p.current.is("REPLACE")
	p.advance()
	p.acceptAll("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO")
	p.written.add(p.table())
}

func (p *parser) load() {
	p.skipPastKeyword("INFILE")
	p.advance()
	p.changesRows = p.accept("REPLACE") || p.changesRows
	p.skipPastKeyword("TABLE")
	p.written.add(p.table())
}

func (p *parser) update() {
	p.acceptAll("LOW_PRIORITY", "IGNORE")
	sources := p.sources()
	p.skipPastKeyword("SET")
	var targets []string
	for more := true; more; more = p.accept(",") {
		target := "" // a bare column may belong to any of the tables
		if column := p.dotted(); len(column) > 1 {
			target = column[len(column)-2]
		}
		targets = append(targets, target)
		for !p.endsClause() && !p.current.is(",") {
			p.skip()
		}
	}
	p.write(targets, sources)
}

func (p *parser) delete() {
	p.acceptAll("LOW_PRIORITY", "QUICK", "IGNORE")
	p.accept("FROM")
	sources := p.sources()
	var targets []string
	if p.accept("FROM", "USING") { // the first list only pointed into this one
		for _, target := range sources {
			targets = append(targets, target.alias)
		}
		sources = p.sources()
	}
	p.write(targets, sources)
}

// source is a table in the FROM clause of an UPDATE or DELETE.
type source struct {
	table change.Table
	alias string // its name, if it has no other
}

// write notes the sources that targets name, or all of them if that is not plain.
func (p *parser) write(targets []string, sources []source) {
	p.changesRows = true
	p.confused = p.confused || len(sources) == 0
	targeted := map[string]bool{}
	for _, s := range sources {
		targeted[strings.ToLower(s.alias)] = false
	}
	all := len(targets) == 0
	for _, target := range targets {
		_, known := targeted[strings.ToLower(target)]
		all = all || !known
		targeted[strings.ToLower(target)] = true
	}
	for _, s := range sources {
		if all || targeted[strings.ToLower(s.alias)] {
			p.written.add(s.table)
		}
	}
}

// sources reads a list of joined tables. It leaves out derived tables, which cannot be written.
func (p *parser) sources() []source {
	var sources []source
	for tableNext, joined := true, false; !p.endsClause(); {
		switch {
		case p.current.isAny("SET", "FROM"), p.current.is("USING") && !joined: // a DELETE's USING, not a join's
			return sources
		case p.accept("FOR"): // JOIN or ORDER BY in an index hint, or MariaDB's PORTION OF ... FROM
			if p.accept("PORTION") {
				p.skipPastKeyword("FROM")
			} else {
				p.advance()
			}
		case p.accept(",", "JOIN", "STRAIGHT_JOIN"):
			tableNext, joined = true, joined || !p.previous.is(",")
		case !tableNext:
			p.skip()
		case p.acceptPair("{", "OJ"), p.acceptPair("LATERAL", "("), p.accept("("):
			if p.current.isAny("SELECT", "WITH", "VALUES", "TABLE") {
				p.closeGroup()
				tableNext = false
			}
		case p.ahead.is("("): // JSON_TABLE
			p.advance()
			tableNext = false
		default:
			sources, tableNext = append(sources, p.source()), false
		}
	}
	return sources
}

func (p *parser) source() source {
	table := p.table()
	if p.accept("PARTITION") {
		p.skip()
	}
	if p.accept("AS") || p.current.isName() && !p.current.isReserved() && !p.endsClause() {
		return source{table, p.name()}
	}
	return source{table, table.Name}
}

func (p *parser) endsClause() bool {
	return p.done() || p.current.isAny("WHERE", "ORDER", "LIMIT") || p.options.MariaDB && p.current.is("RETURNING")
}
