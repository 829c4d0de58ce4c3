package testserver

import (
	"cmp"
	"os"
	"strings"
)

// A MySQLVersion names a supported server.
type MySQLVersion string

// The supported servers.
const (
	MySQL57 MySQLVersion = "5.7"
	MySQL80 MySQLVersion = "8.0"
	MySQL84 MySQLVersion = "8.4"
	MySQL96 MySQLVersion = "9.6"
	MariaDB MySQLVersion = "mariadb"
)

var mysqlReleases = map[MySQLVersion]release{
	MySQL57: {"mysqld", "Ver 5.7.", "mysql", "5.7.20", "mysql:5.7"},
	MySQL80: {"mysqld", "Ver 8.0.", "mysql-server", "8.0.33", "mysql:8.0"},
	MySQL84: {"mysqld", "Ver 8.4.", "mysql-server", "8.4.2", "mysql:8.4"},
	MySQL96: {"mysqld", "Ver 9.6.", "mysql-server", "9.6.0", "mysql:9.6"},
	MariaDB: {"mariadbd", "MariaDB", "", "", "mariadb:10.11"},
}

// MySQLVersions lists the servers to test against: those in the comma list
// UNSTALE_TEST_MYSQL, or 8.4.
func MySQLVersions() []MySQLVersion {
	var versions []MySQLVersion
	for name := range strings.SplitSeq(cmp.Or(os.Getenv("UNSTALE_TEST_MYSQL"), string(MySQL84)), ",") {
		versions = append(versions, MySQLVersion(strings.TrimSpace(name)))
	}
	return versions
}

// current picks the spelling of a statement: MySQL renamed the replication
// statements during 8.0 and dropped the old names in 8.4.
func (v MySQLVersion) current(statement, legacy string) string {
	if v == MySQL84 || v == MySQL96 {
		return statement
	}
	return legacy
}
