package canal

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Settings is Inspect for a server whose binlog may be off or out of the account's reach. The result has no End.
func (s *Source) Settings(ctx context.Context) (*Server, error) {
	found, err := catalog{source: s}.query(ctx, "SHOW GLOBAL VARIABLES")
	variables := result{rows: found}.pairs()
	return &Server{head{version: version(variables["version"])}, variables}, s.explain(err)
}

// Version is the server's VERSION().
func (v *Server) Version() string { return string(v.head.version) }

// NoBinlog is the problem of a server, as Settings gave it, that keeps no binlog. It is nil for one that does.
func (v *Server) NoBinlog() *Problem {
	if v.variables["log_bin"] == "OFF" {
		return errNoBinlog
	}
	return nil
}

// HidesForeignKeys reports whether SELECT is too little to see what foreign keys do.
func (v *Server) HidesForeignKeys() bool { return !v.head.version.mysqlFrom("8.0") }

// Retention is how long a server keeps its binlog.
type Retention struct {
	Kept    time.Duration
	Forever bool
	Hidden  bool // the account may not read the setting
	// Fix makes it a week.
	Fix string
}

// Retention reads how long the binlog is kept. v comes from Settings.
func (s *Source) Retention(ctx context.Context, v *Server) Retention {
	const day, week = 24 * time.Hour, 7 * 24 * time.Hour
	// RDS purges by a setting of its own. Elsewhere this query fails.
	found, err := catalog{source: s}.query(ctx, "SELECT value FROM mysql.rds_configuration WHERE name = 'binlog retention hours'")
	if onRDS := strings.HasPrefix(v.variables["basedir"], "/rdsdbbin/"); onRDS || len(found) > 0 {
		r := Retention{Hidden: err != nil, Fix: fmt.Sprintf("CALL mysql.rds_set_configuration('binlog retention hours', %.0f);", week.Hours())}
		if len(found) > 0 {
			hours, _ := strconv.Atoi(found[0][0]) // NULL, the default, keeps nothing
			r.Kept = time.Duration(hours) * time.Hour
		}
		return r
	}
	days, _ := strconv.ParseFloat(v.variables["expire_logs_days"], 64) // 8.4 has none
	r := Retention{Kept: time.Duration(days * float64(day)), Fix: "SET GLOBAL expire_logs_days = 7; -- and in the server's configuration"}
	if seconds := v.variables.number("binlog_expire_logs_seconds"); seconds > 0 {
		r.Kept = time.Duration(seconds) * time.Second
		if v.head.version.mysqlFrom("8.0") {
			r.Fix = fmt.Sprintf("SET PERSIST binlog_expire_logs_seconds = %.0f;", week.Seconds())
		}
	}
	r.Forever = r.Kept == 0 || v.variables["binlog_expire_logs_auto_purge"] == "OFF"
	return r
}
