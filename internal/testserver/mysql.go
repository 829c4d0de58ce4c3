package testserver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"
)

// The account that the program runs under. It has the README's grants on the
// database shop, and no others. The root account has no password.
const (
	User     = "unstale"
	Password = "s3cret-of-unstale"
)

// MySQLOptions describe a server that is otherwise stock, with a row binlog.
type MySQLOptions struct {
	Version MySQLVersion // the first of MySQLVersions when empty
	GTID    bool         // turn GTIDs on; MariaDB always has its own
	Flags   []string     // further mysqld flags, which win over the defaults
}

// MySQL is a running server.
type MySQL struct {
	server
	MySQLOptions
	DB     *sql.DB // root, over utf8mb4, with no database selected
	Socket string
}

// StartMySQL starts an empty server that has the program's account.
func StartMySQL(ctx context.Context, options MySQLOptions) (*MySQL, error) {
	options.Version = cmp.Or(options.Version, MySQLVersions()[0])
	release, ok := mysqlReleases[options.Version]
	if !ok {
		return nil, fmt.Errorf("unknown MySQL version %q: use 5.7, 8.0, 8.4, 9.6 or mariadb", options.Version)
	}
	base, err := newServer(ctx)
	if err != nil {
		return nil, err
	}
	m := &MySQL{server: base, MySQLOptions: options, Socket: filepath.Join(base.Dir, "mysql.sock")}
	if m.DB, err = m.Open(""); err != nil {
		return nil, errors.Join(err, m.close())
	}
	m.ping = m.DB.PingContext
	if err := m.boot(ctx, release); err != nil {
		return nil, errors.Join(fmt.Errorf("start MySQL %s: %w", m.Version, err), m.Close())
	}
	return m, nil
}

func (m *MySQL) boot(ctx context.Context, release release) error {
	binary, err := release.binary(ctx)
	switch {
	case errors.Is(err, errNotInstalled):
		m.host, err = newDockerHost(ctx, release, m.Port, m.flags())
	case err == nil:
		m.host, err = m.localHost(ctx, binary)
	}
	if err != nil {
		return err
	}
	if err := m.Start(ctx); err != nil {
		return err
	}
	return m.execUnlogged(ctx,
		fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", User, Password),
		"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+User,
		grant("shop"))
}

func (m *MySQL) localHost(ctx context.Context, binary string) (host, error) {
	install := mysqlInstall{version: m.Version, binary: binary}
	if err := install.copyEmptyData(ctx, m.DataDir()); err != nil {
		return nil, err
	}
	local := []string{"--socket=" + m.Socket, "--tmpdir=" + m.Dir, "--bind-address=127.0.0.1"}
	return &localHost{binary: binary, args: slices.Concat(install.flags(m.DataDir()), local, m.flags())}, nil
}

func (m *MySQL) flags() []string {
	port := strconv.Itoa(m.Port)
	flags := []string{
		"--port=" + port, "--server-id=" + port, "--loose-mysqlx=OFF",
		"--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--log-slave-updates",
		// Commits still reach the operating system, so they survive Kill.
		"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2",
	}
	if m.GTID && m.Version != MariaDB {
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	} else if m.Version != MariaDB {
		flags = append(flags, "--gtid-mode=OFF", "--enforce-gtid-consistency=OFF") // 9.6 has them on
	}
	return append(flags, m.Flags...)
}

// Close kills the server and removes its data.
func (m *MySQL) Close() error { return errors.Join(m.DB.Close(), m.close()) }

// DataDir holds the tables, the binlog files and the server's own certificates.
func (m *MySQL) DataDir() string { return filepath.Join(m.Dir, "data") }

// URL is the mysql.url of the program's account, password included.
func (m *MySQL) URL() string { return fmt.Sprintf("mysql://%s:%s@%s", User, Password, m.Addr()) }

// Open returns a new pool of root connections in the given database, or in none.
// They accept several statements in one call.
func (m *MySQL) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "tcp", m.Addr(), database
	config.MultiStatements, config.InterpolateParams = true, true
	config.Logger = &mysql.NopLogger{} // servers are killed on purpose
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Exec runs the statements in order on one new root connection, so that what
// they set in the session ends with the call.
func (m *MySQL) Exec(ctx context.Context, statements ...string) error {
	db, err := m.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Grant lets the program's account watch another database.
func (m *MySQL) Grant(ctx context.Context, database string) error {
	return m.execUnlogged(ctx, grant(database))
}

func grant(database string) string {
	return fmt.Sprintf("GRANT SELECT, TRIGGER ON `%s`.* TO %s", database, User)
}

// execUnlogged keeps accounts out of the binlog, since each replica has its own.
func (m *MySQL) execUnlogged(ctx context.Context, statements ...string) error {
	return m.Exec(ctx, append([]string{"SET sql_log_bin = 0"}, statements...)...)
}
