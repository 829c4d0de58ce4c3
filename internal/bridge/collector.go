package bridge

import (
	"maps"
	"slices"

	"unstale/canal"
	"unstale/checkpoint"
	"unstale/internal/change"
	"unstale/internal/stats"
	"unstale/mapping"
)

// maxPreparedBytes is how much of an XA transaction's work the checkpoint will hold.
const maxPreparedBytes = 256 << 10

// prepared is the XA transactions that wait for their commit. It is never modified once shared.
type prepared map[string]checkpoint.Prepared

// collector is the canal.Handler: it maps what the binlog holds to batches.
type collector struct {
	setup    *Setup
	reporter *reporter
	emit     func(change.Batch, canal.Progress, prepared) error

	batch    Builder
	widened  map[widening]bool // in this batch
	bound    []*boundTable     // with rows in this batch
	prepared prepared
	xa       *xaWork // nil outside an XA transaction
}

type widening struct {
	table     change.Table
	cascading bool
}

type boundTable struct {
	rows     uint64
	counters []*stats.Counters
}

// xaWork is held back until its transaction commits.
type xaWork struct {
	Builder
	tables map[change.Table]bool
	// overflowed says that some of the work has been sent early, and forgotten.
	overflowed bool
}

func (c *collector) output(table change.Table) *Builder {
	if c.xa == nil {
		return &c.batch
	}
	c.xa.tables[table] = true
	if c.xa.batch.Size() > maxPreparedBytes {
		c.xa.Take().CopyTo(&c.batch)
		c.xa.overflowed = true
	}
	return &c.xa.Builder
}

func (c *collector) Bind(table change.Table, columns []change.Column, schema change.Schema) (change.Needs, func(*change.Row)) {
	binding := c.setup.Rules.Bind(table, columns, schema)
	if binding == nil {
		return change.Needs{}, nil
	}
	if err := binding.Err(); err != nil {
		c.reporter.Failed("rules", c.setup.Config.Locate(err))
	}
	bound := &boundTable{}
	for _, label := range binding.Labels() {
		bound.counters = append(bound.counters, c.reporter.Rule(label))
	}
	return binding.Needs(), func(row *change.Row) {
		if bound.rows++; bound.rows == 1 {
			c.bound = append(c.bound, bound)
		}
		binding.Map(row, c.output(table))
	}
}

func (c *collector) Widen(w canal.Widening) {
	// DDL widens twice, with the layouts from before it and after.
	if key := (widening{w.Table, w.Cascading}); w.Cause != canal.CauseDDL && c.xa == nil {
		if c.widened[key] {
			return
		}
		c.widened[key] = true
	}
	out := c.output(w.Table)
	before := out.batch.Size()
	if widen(c.setup.Rules, w.Table, w.Schema, w.Cascading, out); out.batch.Size() > before {
		c.reporter.widened(string(w.Cause), w.Table)
	}
}

// widen covers all keys of a table, or for the zero Table all keys of all rules.
func widen(rules *mapping.Rules, table change.Table, schema change.Schema, cascading bool, out change.Output) {
	if table != (change.Table{}) {
		rules.Widen(table, schema, cascading, out)
		return
	}
	for _, label := range rules.Labels() {
		rules.WidenRule(label, schema, out)
	}
}

func (c *collector) XA(step canal.XAStep, xid string, schema change.Schema) {
	switch step {
	case canal.XAStart:
		c.xa = &xaWork{tables: map[change.Table]bool{}}
	case canal.XAOnePhase:
		c.xa.Take().CopyTo(&c.batch)
		c.xa = nil
	case canal.XAPrepare:
		waiting := checkpoint.Prepared{Tables: slices.Collect(maps.Keys(c.xa.tables)), Rules: c.setup.Rules.Digest()}
		if !c.xa.overflowed {
			waiting.Work = new(c.xa.Take())
		}
		next := prepared{}
		maps.Copy(next, c.prepared)
		next[xid] = waiting
		c.prepared, c.xa = next, nil
	case canal.XACommit:
		c.commit(xid, schema)
		c.prepared = c.without(xid)
	case canal.XARollback:
		c.prepared = c.without(xid)
	}
}

func (c *collector) without(xid string) prepared {
	rest := maps.Clone(c.prepared)
	delete(rest, xid)
	return rest
}

func (c *collector) commit(xid string, schema change.Schema) {
	waiting, seen := c.prepared[xid]
	if !seen {
		waiting.Tables = []change.Table{{}}
	} else if waiting.Work != nil && waiting.Rules == c.setup.Rules.Digest() {
		waiting.Work.CopyTo(&c.batch)
		return
	}
	for _, table := range waiting.Tables {
		c.Widen(canal.Widening{Table: table, Cascading: true, Cause: "xa", Schema: schema})
	}
}

func (c *collector) Full() bool { return c.batch.Full() }

func (c *collector) Flush(progress canal.Progress) error {
	for _, table := range c.bound {
		for _, counters := range table.counters {
			counters.Rows.Add(table.rows)
		}
		table.rows = 0
	}
	batch := c.batch.Take()
	if len(batch.Sweeps) > 0 && len(c.bound) > 0 && len(c.widened) == 0 {
		c.reporter.Widened("row") // a pattern, a cascade or a missing column
	}
	c.bound = c.bound[:0]
	clear(c.widened)
	return c.emit(batch, progress, c.prepared)
}

func newCollector(s *Setup, r *reporter, waiting prepared, emit func(change.Batch, canal.Progress, prepared) error) *collector {
	return &collector{setup: s, reporter: r, prepared: waiting, emit: emit, widened: map[widening]bool{}}
}
