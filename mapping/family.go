package mapping

import (
	"fmt"
	"reflect"
	"slices"

	"unstale/internal/change"
)

// family indexes the foreign keys of a schema by their parent.
type family struct {
	schema   change.Schema
	children map[change.Table][]link
}

type link struct {
	child change.Table
	*change.ForeignKey
}

// familyOf builds the index once for each schema, which is never modified.
func (r *Rules) familyOf(s change.Schema) *family {
	if f := r.family.Load(); f != nil && reflect.ValueOf(f.schema).Pointer() == reflect.ValueOf(s).Pointer() {
		return f
	}
	f := &family{s, map[change.Table][]link{}}
	for child := range s {
		keys := layoutOf(child, s).Cascades
		for i := range keys {
			f.children[keys[i].Parent] = append(f.children[keys[i].Parent], link{child, &keys[i]})
		}
	}
	for _, links := range f.children {
		slices.SortStableFunc(links, func(a, b link) int { return compareTables(a.child, b.child) })
	}
	r.family.Store(f)
	return f
}

// origin says what a column of a cascaded row holds: the value of the column
// with this index in the key of the logged row, or one of the constants.
type origin int

const (
	unknownOrigin origin = -1
	nullOrigin    origin = -2
)

// effect is what becomes of the child rows of one foreign key.
type effect struct {
	link
	deleted       bool
	before, after []origin // for each of the key's columns
	// parentVanished says that the parent rows were deleted by a cascade too.
	parentVanished bool
}

// loggedEffect stands for the logged row, as the parent of l.
func loggedEffect(l link, deleted bool) effect {
	e := effect{link: link{l.Parent, &change.ForeignKey{Columns: l.ParentColumns}}, deleted: deleted}
	for i := range l.ParentColumns {
		e.before = append(e.before, origin(i))
	}
	e.after = e.before
	return e
}

func (e effect) originOf(column string, side []origin) origin {
	if i := indexOfName(e.Columns, column); i >= 0 {
		return side[i]
	}
	return unknownOrigin
}

// through returns what e does in turn to the children of l, if anything.
func (e effect) through(l link) (effect, bool) {
	action := l.OnDelete
	if !e.deleted {
		action = l.OnUpdate
		if !slices.ContainsFunc(l.ParentColumns, func(name string) bool { return containsName(e.Columns, name) }) {
			return effect{}, false
		}
	}
	next := effect{link: l, deleted: e.deleted && action == change.Cascade}
	for _, column := range l.ParentColumns {
		after := nullOrigin
		if action == change.Cascade && !e.deleted {
			after = e.originOf(column, e.after)
		}
		next.before, next.after = append(next.before, e.originOf(column, e.before)), append(next.after, after)
	}
	return next, action != ""
}

// effects follows a logged delete or update of l's parent through every level, once round each cycle.
func (f *family) effects(l link, deleted bool) (effects []effect) {
	type identity struct {
		link
		state string
	}
	seen := map[identity]bool{}
	add := func(e effect, happens bool) {
		if id := (identity{e.link, fmt.Sprint(e.deleted, e.before, e.after)}); happens && !seen[id] {
			seen[id], effects = true, append(effects, e)
		}
	}
	add(loggedEffect(l, deleted).through(l))
	for i := 0; i < len(effects); i++ { //nolint:intrange // effects grows meanwhile
		for _, l := range f.children[effects[i].child] {
			next, happens := effects[i].through(l)
			next.parentVanished = effects[i].deleted
			add(next, happens)
		}
	}
	return effects
}
