package canal

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// identitySQL names a server. MariaDB skips comments for MySQL 5.7 and later, and has no UUID.
const identitySQL = `/*!50700 @@server_uuid */ /*M! CONCAT(@@server_id, '@', @@hostname, ':', @@port) */`

// version is a server's VERSION().
type version string

func (v version) mariadb() bool { return strings.Contains(string(v), "MariaDB") }

// mysqlFrom reports whether the server is MySQL of at least that release.
func (v version) mysqlFrom(release string) bool {
	order, err := mysql.CompareServerVersions(string(v), release+".0")
	return !v.mariadb() && err == nil && order >= 0
}

// head is the end of a server's binlog at one moment.
type head struct {
	Position
	at               time.Time // before it was read
	timeZone         string
	version          version
	skew             time.Duration // how far the server's clock is ahead
	doDBs, ignoreDBs string
}

// End returns the end of the binlog.
func (s *Source) End(ctx context.Context) (Position, error) {
	h, err := readHead(ctx, s.pool)
	return h.Position, s.explain(err)
}

// readHead reads the GTIDs before the offset, so that none of them lies beyond it.
func readHead(ctx context.Context, db *sql.DB) (head, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := db.Conn(ctx)
	if err != nil {
		return head{}, err
	}
	defer conn.Close()

	h := head{at: time.Now()}
	var now float64
	var executed sql.NullString
	err = conn.QueryRowContext(ctx, `SELECT @@version, `+identitySQL+`, @@global.time_zone, UNIX_TIMESTAMP(NOW(6)),
		/*!50700 IF(@@gtid_mode = 'ON', @@global.gtid_executed, NULL) */ /*M! @@gtid_binlog_pos */`).
		Scan(&h.version, &h.server, &h.timeZone, &now, &executed)
	if err != nil {
		return head{}, err
	}
	h.skew = time.Until(time.UnixMicro(int64(now * 1e6)))
	if executed.Valid {
		if h.gtids, err = parseGTIDs(executed.String, h.version.mariadb()); err != nil {
			return head{}, err
		}
	}

	show := "SHOW MASTER STATUS"
	if h.version.mysqlFrom("8.2") {
		show = "SHOW BINARY LOG STATUS"
	}
	found, err := query(ctx, conn, show)
	if err != nil {
		return head{}, err
	}
	if len(found.rows) == 0 {
		return head{}, errNoBinlog
	}
	status := found.record(0)
	h.doDBs, h.ignoreDBs = status["binlog_do_db"], status["binlog_ignore_db"]
	h.place, err = parsePlace(status["file"], status["position"])
	return h, err
}

func parsePlace(file, offset string) (place, error) {
	number, err := strconv.ParseUint(offset, 10, 64)
	return place{file, number}, err
}

// binlogFiles returns the end of each file that the server still has, oldest first.
func (s *Source) binlogFiles(ctx context.Context) ([]place, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	found, err := query(ctx, s.pool, "SHOW BINARY LOGS")
	files := make([]place, len(found.rows))
	for i := 0; i < len(files) && err == nil; i++ {
		files[i], err = parsePlace(found.rows[i][0], found.rows[i][1])
	}
	return files, err
}
