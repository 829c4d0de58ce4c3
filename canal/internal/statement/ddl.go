package statement

import (
	"strings"

	"unstale/internal/change"
)

func (p *parser) create() Kind {
	orReplace := p.acceptPair("OR", "REPLACE")
	temporary := p.accept("TEMPORARY")
	p.acceptAll("ONLINE", "OFFLINE", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR")
	switch {
	case p.accept("TABLE", "SEQUENCE"):
		return p.createTable(orReplace, temporary)
	case p.accept("INDEX"):
		return p.index()
	case p.accept("DATABASE", "SCHEMA"):
		if orReplace {
			return p.dropDatabase()
		}
		return Harmless
	}
	return p.otherObject()
}

func (p *parser) createTable(orReplace, temporary bool) Kind {
	p.acceptIfExists()
	table, filled := p.table(), false
	for ; !p.done(); p.pass() {
		// With row logging, the server logs the bare definition and then the rows.
		if p.current.isAny("SELECT", "TABLE") || p.current.is("VALUES") && p.ahead.isAny("ROW", "(") {
			filled, p.notingCalls = true, true
		}
	}
	if temporary {
		if len(p.calls.list) > 0 {
			return Write
		}
		return Harmless
	}
	p.reshaped.add(table)
	if filled || orReplace {
		p.replaced.add(table)
	}
	return DDL
}

func (p *parser) drop() Kind {
	p.acceptAll("ONLINE", "OFFLINE")
	switch {
	case p.accept("TEMPORARY"):
		return Harmless
	case p.accept("TABLE", "TABLES", "SEQUENCE"):
		p.acceptIfExists()
		for more := true; more; more = p.accept(",") {
			p.cameOrWent(p.table())
		}
		return DDL
	case p.accept("INDEX"):
		return p.index()
	case p.accept("DATABASE", "SCHEMA"):
		return p.dropDatabase()
	}
	return p.otherObject()
}

func (p *parser) dropDatabase() Kind {
	p.acceptIfExists()
	p.droppedDatabase = p.name()
	return DDL
}

// index reads the rest of CREATE INDEX or DROP INDEX.
func (p *parser) index() Kind {
	p.skipPastKeyword("ON")
	p.rekeyed.add(p.table())
	return DDL
}

func (p *parser) otherObject() Kind {
	if p.current.isAny(rowlessObjects...) {
		return Harmless
	}
	return Unknown
}

func (p *parser) cameOrWent(tables ...change.Table) {
	p.reshaped.add(tables...)
	p.replaced.add(tables...)
}

func (p *parser) rename() Kind {
	if !p.accept("TABLE", "TABLES") {
		return p.otherObject()
	}
	p.acceptIfExists()
	var names []change.Table // from, to, from, to...
	for more := true; more; more = p.accept(",") {
		from := p.table()
		p.skipPastKeyword("TO")
		names = append(names, from, p.table())
	}
	p.reshaped.add(names...)
	if len(names) == 4 && names[0] == names[3] && isShadow(names[2], names[0]) && names[1] != names[2] {
		names = names[1:3] // the table keeps its rows through the cut-over
	}
	p.replaced.add(names...)
	return DDL
}

// isShadow reports whether gh-ost or pt-online-schema-change would call its
// copy of table shadow. The latter adds underscores until the name is free.
func isShadow(shadow, table change.Table) bool {
	prefix, isPercona := strings.CutSuffix(shadow.Name, "_"+table.Name+"_new")
	return shadow.Database == table.Database &&
		(shadow.Name == "_"+table.Name+"_gho" || isPercona && strings.Trim(prefix, "_") == "")
}
