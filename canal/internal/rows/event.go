package rows

import "github.com/go-mysql-org/go-mysql/replication"

// format is what the type of a rows event says about its body.
type format struct {
	before, after bool // which images each row has
	extraData     bool
	compressed    bool
	partialJSON   bool
}

var formats = [256]format{
	replication.WRITE_ROWS_EVENTv1:                      {after: true},
	replication.UPDATE_ROWS_EVENTv1:                     {before: true, after: true},
	replication.DELETE_ROWS_EVENTv1:                     {before: true},
	replication.WRITE_ROWS_EVENTv2:                      {after: true, extraData: true},
	replication.UPDATE_ROWS_EVENTv2:                     {before: true, after: true, extraData: true},
	replication.DELETE_ROWS_EVENTv2:                     {before: true, extraData: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {before: true, after: true, extraData: true, partialJSON: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {after: true, compressed: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {before: true, after: true, compressed: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {before: true, compressed: true},
}

// IsRowsEvent reports whether Walk reads events of type t.
func IsRowsEvent(t replication.EventType) bool { return formats[t].before || formats[t].after }
