package canal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/change"
)

var errNoBinlog = &Problem{
	"MySQL keeps no binlog (log_bin is OFF)",
	"add log_bin and server_id to its configuration and restart it; on RDS, turn on automated backups",
}

// Server is how a server is set up.
type Server struct {
	head      head
	variables settings
}

// Inspect reads the server's settings.
func (s *Source) Inspect(ctx context.Context) (*Server, error) {
	h, err := readHead(ctx, s.pool)
	if err != nil {
		return nil, s.explain(err)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	found, err := query(ctx, s.pool, `SHOW GLOBAL VARIABLES WHERE Variable_name IN (
		'binlog_format', 'binlog_row_image', 'log_slave_updates', 'log_replica_updates', 'lower_case_table_names',
		'innodb_native_foreign_keys', 'system_time_zone', 'server_id',
		'binlog_expire_logs_seconds', 'expire_logs_days')`)
	return &Server{h, found.pairs()}, s.explain(err)
}

// End is where the binlog ended when the server was inspected.
func (v *Server) End() Position { return v.head.Position }

// FoldsTableCase reports whether the server ignores the case of table names.
func (v *Server) FoldsTableCase() bool { return v.variables["lower_case_table_names"] != "0" }

// LogsCascades reports whether the rows that foreign keys change are logged like
// others: from MySQL 9.6 on, unless InnoDB is told to go on handling them.
func (v *Server) LogsCascades() bool { return v.variables["innodb_native_foreign_keys"] == "OFF" }

// Table names a table as the binlog does.
func (v *Server) Table(database, name string) change.Table {
	if v.FoldsTableCase() {
		database, name = strings.ToLower(database), strings.ToLower(name)
	}
	return change.Table{Database: database, Name: name}
}

func (v *Server) howToSet(variable, value string) string {
	if v.head.version.mysqlFrom("8.0") {
		return fmt.Sprintf("run SET PERSIST %s = '%s'", variable, value)
	}
	return fmt.Sprintf("run SET GLOBAL %s = '%s' and add it to the server's configuration", variable, value)
}

// Problems lists the settings under which changes to the tables of schema would
// not be logged in full. needs tells which columns of a table are used.
func (s *Source) Problems(ctx context.Context, v *Server, schema change.Schema, needs func(change.Table) change.Needs) ([]error, error) {
	var problems []error
	add := func(cause, fix string) { problems = append(problems, &Problem{"MySQL " + cause, fix}) }

	if format := v.variables["binlog_format"]; format != "ROW" {
		add("has binlog_format = "+format+", which does not log rows", v.howToSet("binlog_format", "ROW"))
	}
	if v.variables["server_id"] == "0" {
		add("has server_id = 0, so it serves no replica", v.howToSet("server_id", "1"))
	}
	image := v.variables["binlog_row_image"]
	if column := unloggedColumn(image, schema, needs); column != "" {
		add(fmt.Sprintf("has binlog_row_image = %s, which leaves out %s", image, column), v.howToSet("binlog_row_image", "FULL"))
	}
	for _, database := range databasesOf(schema) {
		if v.head.doDBs != "" && !v.lists(v.head.doDBs, database) {
			add("does not log "+database+", which binlog_do_db does not list", "add it to binlog_do_db and restart the server")
		} else if v.head.doDBs == "" && v.lists(v.head.ignoreDBs, database) {
			add("does not log "+database+", which binlog_ignore_db lists", "remove it from binlog_ignore_db and restart the server")
		}
	}
	if v.variables["log_replica_updates"] == "OFF" {
		// MariaDB hides its replica status behind a further grant, but not this.
		channels, err := replicaStatus(ctx, s.pool, v.head.version)
		if number, _ := serverError(err); number == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR {
			channels, err = query(ctx, s.pool, "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'")
		}
		if err != nil {
			return nil, s.explain(err)
		}
		if len(channels.rows) > 0 {
			add("is a replica that does not log what it applies",
				"point mysql.url at the primary, or restart this server with log_replica_updates (log_slave_updates) on")
		}
	}
	return problems, nil
}

func (v *Server) lists(list, database string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return v.Table(name, "").Database == database })
}

func databasesOf(schema change.Schema) []string {
	var databases []string
	for table := range schema {
		databases = append(databases, table.Database)
	}
	slices.Sort(databases)
	return slices.Compact(databases)
}

// unloggedColumn names a needed column that the row image may leave out, if there is one.
func unloggedColumn(image string, schema change.Schema, needs func(change.Table) change.Needs) string {
	if image != "MINIMAL" && image != "NOBLOB" {
		return ""
	}
	for table, layout := range schema {
		for _, i := range needs(table).Columns {
			column := layout.Columns[i]
			// With no unique key, a row is identified by all its columns.
			identifies := len(layout.Unique) == 0 || slices.Contains(layout.Unique[0], column.Name)
			isBlob := strings.HasSuffix(column.Type, "blob") || strings.HasSuffix(column.Type, "text") || column.Type == "json"
			if !identifies && (image == "MINIMAL" || isBlob) {
				return table.String() + "." + column.Name
			}
		}
	}
	return ""
}

func replicaStatus(ctx context.Context, db querier, v version) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	switch {
	case v.mariadb():
		return query(ctx, db, "SHOW ALL SLAVES STATUS")
	case v.mysqlFrom("8.1"):
		return query(ctx, db, "SHOW REPLICA STATUS")
	}
	return query(ctx, db, "SHOW SLAVE STATUS")
}
