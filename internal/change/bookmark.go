package change

// Bookmark is a place in a binlog in the form in which it is stored.
type Bookmark struct {
	Server string `json:"server,omitempty"`
	File   string `json:"file,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
	// Created is when File was begun. It tells the file from a namesake after a reset.
	Created uint32 `json:"created,omitempty"`
	// GTID is nil where the server has no GTIDs, which is not the same as an empty set.
	GTID    *string `json:"gtid,omitempty"`
	MariaDB bool    `json:"mariadb,omitempty"`
}

// Layouts are the table layouts in force at a place in the binlog. They are
// never modified once shared.
type Layouts struct {
	Schema Schema
	Doubts map[Table]Doubt
}

// Doubt marks a layout that was read ahead of the binlog: a statement between
// there and File and Offset may already show in it.
type Doubt struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	// KeysOnly says that the columns are certain.
	KeysOnly bool `json:"keys_only,omitempty"`
	// Used says that rows have been read with the doubtful columns.
	Used bool `json:"used,omitempty"`
}
