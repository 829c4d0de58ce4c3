package statement

import (
	"bytes"

	"unstale/internal/change"
)

func (p *parser) alter() Kind {
	p.acceptAll("ONLINE", "OFFLINE")
	dropsDuplicates := p.accept("IGNORE")
	p.acceptAll("ONLINE", "OFFLINE")
	if p.accept("DATABASE", "SCHEMA", "SEQUENCE") {
		return Harmless
	}
	if !p.accept("TABLE") {
		return p.otherObject()
	}
	p.acceptIfExists()
	table := p.table()
	p.acceptWait()
	if dropsDuplicates {
		p.replaced.add(table)
	}
	for !p.done() {
		if !p.alterPartitions(table) {
			p.alterClause(table)
			p.finishClause(table)
		}
	}
	if !p.reshaped.seen[table] {
		p.rekeyed.add(table)
	}
	return DDL
}

// alterPartitions reads a clause on partitions or a tablespace, if one is
// next. Such a clause runs to the end of the statement, commas and all.
func (p *parser) alterPartitions(table change.Table) bool {
	switch {
	case p.acceptPair("DROP", "PARTITION"), p.acceptPair("TRUNCATE", "PARTITION"), p.accept("DISCARD", "IMPORT"):
		p.replaced.add(table)
	case p.acceptPair("EXCHANGE", "PARTITION"):
		p.skipPastKeyword("TABLE")
		p.replaced.add(table, p.table())
	case p.acceptPair("CONVERT", "PARTITION"), p.current.is("CONVERT") && p.ahead.is("TABLE"):
		p.skipPastKeyword("TABLE")
		p.replaced.add(table)
		p.cameOrWent(p.table())
	case !p.ahead.is("PARTITION") || !p.accept("ADD", "REORGANIZE", "COALESCE", "REBUILD", "ANALYZE", "CHECK", "OPTIMIZE", "REPAIR"):
		return false
	}
	// Rows whose value is no longer in any list are dropped.
	for reorganize := p.previous.is("REORGANIZE"); !p.done(); p.advance() {
		if reorganize && p.current.is("VALUES") && p.ahead.is("IN") {
			p.replaced.add(table)
		}
	}
	return true
}

// alterClause reads as much of a clause as tells whether columns change.
func (p *parser) alterClause(table change.Table) {
	switch {
	case p.current.isAny("ADD", "DROP", "RENAME") && p.ahead.isAny(keyParts...):
	case p.current.is("RENAME") && !p.ahead.is("COLUMN"):
		p.advance()
		p.accept("TO", "AS", "=")
		if renamed := p.table(); renamed != table {
			p.cameOrWent(table, renamed)
		}
	case p.current.isAny("WITH", "WITHOUT") && p.ahead.is("SYSTEM"):
		p.reshaped.add(table)
	case p.current.isAny(optionClauses...), p.ahead.is("="):
	default:
		p.reshaped.add(table)
	}
}

// finishClause moves past the next comma. Options need none between them, so it looks at them all.
func (p *parser) finishClause(table change.Table) {
	for !p.done() && !p.accept(",") {
		switch {
		case p.accept("ENGINE"):
			p.accept("=")
			if bytes.EqualFold(p.unquote(p.current), []byte("BLACKHOLE")) {
				p.replaced.add(table)
			}
		case p.accept("UNION"): // the tables that a MERGE table consists of
			p.replaced.add(table)
		default:
			p.skip()
		}
	}
}
