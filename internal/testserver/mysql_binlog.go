package testserver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// A Position is a place in a server's binlog.
type Position struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	GTID   string `json:"gtid"`
}

// Before compares by file and offset, so both must be of one server.
func (p Position) Before(other Position) bool {
	return cmp.Or(
		cmp.Compare(len(p.File), len(other.File)), // file numbers outgrow their padding
		cmp.Compare(p.File, other.File),
		cmp.Compare(p.Offset, other.Offset)) < 0
}

// BinlogEnd is the position after the last commit.
func (m *MySQL) BinlogEnd(ctx context.Context) (Position, error) {
	var end Position
	var filter sql.NullString
	columns := []any{&end.File, &end.Offset, &filter, &filter, &end.GTID}
	if m.Version == MariaDB {
		if err := m.DB.QueryRowContext(ctx, "SELECT @@gtid_binlog_pos").Scan(&end.GTID); err != nil {
			return end, err
		}
		columns = columns[:4]
	}
	err := m.DB.QueryRowContext(ctx, m.Version.current("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS")).Scan(columns...)
	return end, err
}

// PurgeBinlog rotates the binlog and removes every older file.
func (m *MySQL) PurgeBinlog(ctx context.Context) error {
	if err := m.Exec(ctx, "FLUSH BINARY LOGS"); err != nil {
		return err
	}
	end, err := m.BinlogEnd(ctx)
	if err != nil {
		return err
	}
	// The server keeps a file for as long as a reader, even a dead one, has it open.
	return Until(ctx, func() error {
		if err := m.Exec(ctx, fmt.Sprintf("PURGE BINARY LOGS TO '%s'", end.File)); err != nil {
			return err
		}
		files, err := m.DB.QueryContext(ctx, "SHOW BINARY LOGS")
		if err != nil {
			return err
		}
		defer files.Close()
		count := 0
		for files.Next() {
			count++
		}
		if count > 1 {
			return errors.New("an older binlog file is still in use")
		}
		return files.Err()
	})
}

// StartReplica starts a server like m that replicates all of m's history.
func (m *MySQL) StartReplica(ctx context.Context, flags ...string) (*MySQL, error) {
	replica, err := StartMySQL(ctx, MySQLOptions{Version: m.Version, GTID: m.GTID, Flags: flags})
	if err != nil {
		return nil, err
	}
	if err := replica.Follow(ctx, m); err != nil {
		return nil, errors.Join(err, replica.Close())
	}
	return replica, nil
}

// Follow makes m a replica of source: by GTID where it has them, else from the
// start of the source's binlog.
func (m *MySQL) Follow(ctx context.Context, source *MySQL) error {
	change := fmt.Sprintf(m.Version.current(
		"CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_CONNECT_RETRY=1",
		"CHANGE MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT=%d, MASTER_USER='root', MASTER_CONNECT_RETRY=1"), source.Port)
	switch {
	case m.Version == MariaDB:
		change += ", MASTER_USE_GTID=current_pos"
	case m.GTID:
		change += m.Version.current(", SOURCE_AUTO_POSITION=1", ", MASTER_AUTO_POSITION=1")
	}
	return m.Exec(ctx, m.Version.current("STOP REPLICA", "STOP SLAVE"), change, m.Version.current("START REPLICA", "START SLAVE"))
}

// Promote stops m from replicating, for good.
func (m *MySQL) Promote(ctx context.Context) error {
	return m.Exec(ctx, m.Version.current("STOP REPLICA; RESET REPLICA ALL", "STOP SLAVE; RESET SLAVE ALL"))
}

// CatchUp waits until the replica m has applied all that source has committed.
func (m *MySQL) CatchUp(ctx context.Context, source *MySQL) error {
	end, err := source.BinlogEnd(ctx)
	if err != nil {
		return err
	}
	query := m.Version.current("SELECT SOURCE_POS_WAIT(?, ?, 1)", "SELECT MASTER_POS_WAIT(?, ?, 1)")
	return Until(ctx, func() error {
		var events sql.NullInt64
		if err := m.DB.QueryRowContext(ctx, query, end.File, end.Offset).Scan(&events); err != nil {
			return err
		}
		if !events.Valid || events.Int64 < 0 {
			return fmt.Errorf("the replica has not reached %s:%d", end.File, end.Offset)
		}
		return nil
	})
}
