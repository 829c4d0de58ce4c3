package change

// State says whether a Value has text.
type State uint8

// The states of a Value.
const (
	Unknown State = iota // the binlog does not tell
	Null
	Known
)

// Value is one column of one row, spelt as SELECT spells it.
type Value struct {
	Text  []byte
	State State
}

// Row is one changed row. Its slices are indexed by column and are reused for
// the next row. Only the columns that the reader was asked for are filled in.
type Row struct {
	Before []Value // nil for an insert
	After  []Value // nil for a delete
	// Changed tells, for an update, which columns may differ. It covers the
	// columns asked for, or all of them under Needs.AllChanges.
	Changed []bool
}

// Needs tells the reader which parts of a table's rows are used.
type Needs struct {
	Columns    []int // ascending
	AllChanges bool
}
