package canal

import (
	"context"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/canal/internal/statement"
	"unstale/internal/change"
)

// hiddenWrites finds the writes that a logged statement makes without naming
// them: through triggers, views and stored functions.
type hiddenWrites struct {
	catalog
	watcher Watcher

	effects map[change.Table]statement.Statement // of writing to a table; Unknown if they cannot be told
	builtIn map[string]bool
	// ahead is how far the binlog reached when a table of a watched database was last judged.
	ahead place
}

func (h *hiddenWrites) forget() { h.effects = nil }

// judgedAhead reports whether a trigger that is dropped at a place may have been missed.
func (h *hiddenWrites) judgedAhead(at place) bool { return h.ahead.reached(at) }

// reach lists the tables that s may write to. known is false if that may be any.
func (h *hiddenWrites) reach(ctx context.Context, s statement.Statement) (written []change.Table, known bool, err error) {
	written, calls := s.Written, s.Calls
	for i := 0; i < len(written); i++ {
		effect, err := h.effect(ctx, written[i])
		if err != nil || effect.Kind == statement.Unknown {
			return nil, err != nil, err
		}
		for _, table := range effect.Written {
			if !slices.Contains(written, table) {
				written = append(written, table)
			}
		}
		calls = append(calls, effect.Calls...)
	}
	for _, call := range calls {
		if builtIn, err := h.isBuiltIn(ctx, call.Name); err != nil || !builtIn {
			return nil, err != nil, err
		}
	}
	return written, true, nil
}

func (h *hiddenWrites) effect(ctx context.Context, t change.Table) (statement.Statement, error) {
	if effect, ok := h.effects[t]; ok {
		return effect, nil
	}
	effect, err := h.readEffect(ctx, t)
	if err == nil {
		if h.effects == nil || len(h.effects) > maxTables {
			h.effects = map[change.Table]statement.Statement{}
		}
		h.effects[t] = effect
	}
	return effect, err
}

func (h *hiddenWrites) readEffect(ctx context.Context, t change.Table) (statement.Statement, error) {
	unknown := statement.Statement{Kind: statement.Unknown}
	views, err := h.query(ctx, `SELECT 1 FROM information_schema.tables
		WHERE table_schema = ? AND table_name = ? AND table_type = 'VIEW'`, t.Database, t.Name)
	if err != nil || len(views) > 0 {
		return unknown, err
	}
	triggers, err := h.query(ctx, `SELECT action_statement FROM information_schema.triggers
		WHERE event_object_schema = ? AND event_object_table = ?`, t.Database, t.Name)
	if err != nil {
		return unknown, err
	}
	if h.watcher.WatchesDatabase(t.Database) {
		grants, err := h.source.Grants(ctx)
		if err != nil || !grants.Allow("TRIGGER", t) { // "none" may then mean "cannot see"
			return unknown, err
		}
		end, err := readHead(ctx, h.source.pool)
		if h.ahead = end.place; err != nil {
			return unknown, err
		}
	}
	effect := statement.Statement{Kind: statement.Write}
	for _, trigger := range triggers {
		body := statement.Writes([]byte(trigger[0]), h.statementOptions(t.Database))
		if body.Kind == statement.Unknown {
			return unknown, nil
		}
		effect.Written, effect.Calls = append(effect.Written, body.Written...), append(effect.Calls, body.Calls...)
	}
	return effect, nil
}

// isBuiltIn asks the parser, since stored functions are hidden from an account
// that cannot run them. With no default database, only they need one.
func (h *hiddenWrites) isBuiltIn(ctx context.Context, name string) (bool, error) {
	if builtIn, ok := h.builtIn[name]; ok || !plainName.MatchString(name) {
		return builtIn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	prepared, err := h.source.pool.PrepareContext(ctx, "SELECT "+name+"()")
	if err == nil {
		defer prepared.Close()
	}
	number, _ := serverError(err)
	if err != nil && number == 0 {
		return false, err
	}
	if h.builtIn == nil {
		h.builtIn = map[string]bool{}
	}
	h.builtIn[name] = number != mysql.ER_NO_DB_ERROR && number != mysql.ER_SP_DOES_NOT_EXIST
	return h.builtIn[name], nil
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
