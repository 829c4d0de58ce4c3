package canal

import (
	"context"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"unstale/canal/internal/statement"
)

var (
	dropsConstraint = regexp.MustCompile(`(?i)\bDROP\s+(FOREIGN|CONSTRAINT)\b`)
	dropsProgram    = regexp.MustCompile(`(?i)\b(DROP|REPLACE)\s+(TRIGGER|VIEW)\b`)
)

// query handles a logged statement.
func (r *reader) query(ctx context.Context, e *event) error {
	q, err := parseQuery(e)
	if err != nil {
		return err
	}
	if string(q.text) == "BEGIN" { // one in every transaction
		r.transaction.open, r.transaction.explicit = true, true
		return nil
	}
	options := r.layouts.statementOptions(string(q.database))
	var collation uint64
	options.SQLMode, collation = q.session()
	if options.Charset, err = r.tables.charsets.of(ctx, collation); err != nil {
		return err
	}

	switch s := statement.Classify(q.text, options); s.Kind {
	case statement.Begin:
		r.transaction.open, r.transaction.explicit = true, true
	case statement.End:
		r.transaction.explicit = false
	case statement.XAStart:
		r.startXA()
	case statement.XAEnd:
	case statement.XACommit:
		r.handler.XA(XACommit, s.XID, r.layouts.current.Schema)
		r.transaction.explicit = false
	case statement.XARollback:
		r.handler.XA(XARollback, s.XID, r.layouts.current.Schema)
		r.transaction.explicit = false
	case statement.Write:
		err = r.write(ctx, s)
	case statement.DDL:
		r.hidden.forget()
		if err = r.write(ctx, s); err == nil { // CREATE ... SELECT may call a function
			err = r.define(ctx, s, dropsConstraint.Match(q.text))
		}
	case statement.Harmless:
		if r.hidden.forget(); r.hidden.judgedAhead(r.read.place) && dropsProgram.Match(q.text) {
			r.widenAll(CauseStatement)
		}
	case statement.Unknown:
		r.widenAll(CauseStatement)
		r.tables.forget()
		err = r.layouts.reloadAll(ctx)
	}
	if err == nil {
		r.transaction.endStatement()
	}
	return err
}

// write handles a write that was logged as a statement, with no rows.
func (r *reader) write(ctx context.Context, s statement.Statement) error {
	written, known, err := r.hidden.reach(ctx, s)
	if !known {
		r.widenAll(CauseStatement)
	}
	for _, table := range written {
		if r.layouts.follows(table) {
			r.widen(table, CauseStatement, !s.InsertOnly || len(written) > 1)
		}
	}
	return err
}

// define handles DDL.
func (r *reader) define(ctx context.Context, s statement.Statement, dropsConstraint bool) error {
	if s.DroppedDatabase != "" {
		for table := range r.layouts.current.Schema {
			if table.Database == s.DroppedDatabase {
				s.Reshaped, s.Replaced = append(s.Reshaped, table), append(s.Replaced, table)
			}
		}
	}
	reshaped, rekeyed, replaced := r.layouts.followed(s.Reshaped), r.layouts.followed(s.Rekeyed), r.layouts.followed(s.Replaced)
	before := r.layouts.current
	for _, table := range slices.Concat(reshaped, rekeyed) {
		// A layout that was read ahead may have shown this statement's work too early.
		if doubt, ok := r.layouts.doubt(table, r.read.place); ok && (dropsConstraint || doubt.Used && slices.Contains(reshaped, table)) {
			r.widen(table, CauseLayout, true)
		}
	}
	if len(reshaped)+len(rekeyed) > 0 {
		// The layouts may have to wait for the statement to commit. Earlier deletes need not.
		if err := r.flush(); err != nil {
			return err
		}
		r.tables.forget()
		if err := r.layouts.reload(ctx, reshaped, rekeyed); err != nil {
			return err
		}
	}
	for _, table := range replaced {
		r.widen(table, CauseDDL, false)
		if before.Schema[table] != nil {
			r.handler.Widen(Widening{Table: table, Cause: CauseDDL, Schema: before.Schema})
		}
	}
	return nil
}

// loggedQuery is the parts of a query event.
type loggedQuery struct{ status, database, text []byte }

func parseQuery(e *event) (q loggedQuery, err error) {
	const databaseSizeAt, statusSizeAt, loadFields = 8, 11, 13
	statusAt := statusSizeAt + 2
	if e.kind() == replication.EXECUTE_LOAD_QUERY_EVENT {
		statusAt += loadFields
	}
	if len(e.body) < statusAt {
		return q, fmt.Errorf("%w: a query is cut short", errBrokenEvent)
	}
	databaseAt := statusAt + int(binary.LittleEndian.Uint16(e.body[statusSizeAt:]))
	textAt := databaseAt + int(e.body[databaseSizeAt]) + 1
	if len(e.body) < textAt {
		return q, fmt.Errorf("%w: a query is cut short", errBrokenEvent)
	}
	q = loggedQuery{e.body[statusAt:databaseAt], e.body[databaseAt : textAt-1], e.body[textAt:]}
	if e.kind() == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		if q.text, err = mysql.DecompressMariadbData(q.text); err != nil {
			return q, fmt.Errorf("%w: %w", errBrokenEvent, err)
		}
	}
	return q, nil
}

// session gives the settings that decide how the text is read. Every server
// logs them among its first few status variables.
func (q loggedQuery) session() (sqlMode, clientCollation uint64) {
	const flags, mode, autoIncrement, charset, catalog = 0, 1, 3, 4, 6
	for status := q.status; len(status) > 2; {
		code, value := status[0], status[1:]
		var size int
		switch code {
		case flags, autoIncrement:
			size = 4
		case catalog:
			size = 1 + int(value[0])
		case mode:
			size = 8
			sqlMode = mysql.FixedLengthInt(value[:min(size, len(value))])
		case charset:
			return sqlMode, mysql.FixedLengthInt(value[:2])
		default:
			return sqlMode, 0
		}
		status = value[min(size, len(value)):]
	}
	return sqlMode, 0
}
