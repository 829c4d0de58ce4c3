// Package canal owns MySQL. It reads the binlog as a replica, follows
// transactions and table layouts, and hands a Handler the changed rows, or the
// tables whose changes it cannot know. It also tells when a commit has become
// visible, and runs look-ups. It never writes to the server.
package canal

import (
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"time"

	driver "github.com/go-sql-driver/mysql"
)

const (
	dialTimeout = 3 * time.Second
	// A pooled connection is short-lived, so that it follows a failover.
	connectionLifetime = 5 * time.Second
	maxConnections     = 8
)

// Options say how to reach a server.
type Options struct {
	Network, Address string
	User, Password   string
	TLS              *tls.Config
	ServerID         uint32         // 0 picks one at random
	TimeZone         *time.Location // nil follows the server
}

// Source is whichever MySQL server answers at one address.
type Source struct {
	options Options
	pool    *sql.DB
	fresh   *sql.DB // keeps no connection: it shows where the address leads now
	lookups statements
	broken  breakage
}

// Open prepares a Source. It does not connect.
func Open(o Options) (*Source, error) {
	c := driver.NewConfig()
	c.Net, c.Addr, c.User, c.Passwd, c.TLS = o.Network, o.Address, o.User, o.Password, o.TLS
	c.AllowCleartextPasswords = o.TLS != nil || o.Network == "unix"
	c.Timeout = dialTimeout
	c.Logger = &driver.NopLogger{}
	// Rows hold a generated primary key even where information_schema is told to hide it.
	c.Params = map[string]string{"autocommit": "1 /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"}
	if o.TimeZone != nil {
		c.Params["time_zone"] = zoneExpression(o.TimeZone)
	}
	connector, err := driver.NewConnector(c)
	if err != nil {
		return nil, fmt.Errorf("MySQL at %s: %w", o.Address, err)
	}
	s := &Source{options: o, pool: sql.OpenDB(connector), fresh: sql.OpenDB(connector)}
	s.lookups.prepared = map[string]*sql.Stmt{}
	s.pool.SetMaxOpenConns(maxConnections)
	s.pool.SetMaxIdleConns(maxConnections)
	s.pool.SetConnMaxLifetime(connectionLifetime)
	s.fresh.SetMaxIdleConns(0)
	return s, nil
}

// Address is where the source is reached.
func (s *Source) Address() string { return s.options.Address }

// Close closes the source's connections.
func (s *Source) Close() error { return errors.Join(s.pool.Close(), s.fresh.Close()) }

// dropIdleConnections forgets connections that may lead to a former primary.
func (s *Source) dropIdleConnections() {
	s.pool.SetMaxIdleConns(0)
	s.pool.SetMaxIdleConns(maxConnections)
}
