package config

import (
	"cmp"
	"crypto/tls"
	"math"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // containers often have no zone files
)

const mysqlExample = `"mysql://user@host:3306"`

func (r *report) mysqlServers(s mysqlSection) (source MySQL, replicas []MySQL) {
	section := placeOf("mysql")
	password := r.password(section, s.serverFields)
	var shared MySQL
	if s.TLS || s.tlsFields != (tlsFields{}) {
		shared.TLS = r.tlsConfig(section, s.tlsFields)
	}
	source = r.mysql(section.key("url"), s.URL, shared)
	source.Password = cmp.Or(password, source.Password)
	for i, replicaURL := range s.Replicas {
		replicas = append(replicas, r.mysql(section.key("replicas").index(i), replicaURL, source).withServerName())
	}
	if source.Address != "" && source.User == "" {
		r.add(section.key("url"), "names no user", "write one such as "+mysqlExample)
	}
	return source.withServerName(), replicas
}

// mysql reads one URL. The user, password and TLS that it lacks are inherited.
func (r *report) mysql(at place, written string, inherited MySQL) MySQL {
	u := r.parseURL(at, written, mysqlExample, "mysql")
	if u == nil {
		return MySQL{}
	}
	server := MySQL{
		Network:  "tcp",
		Address:  net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")),
		User:     cmp.Or(u.User.Username(), inherited.User),
		Password: inherited.Password,
	}
	if password, isSet := u.User.Password(); isSet {
		server.Password = password
	}
	options := u.Query()
	if socket := take(options, "socket"); socket != "" {
		server.Network, server.Address = "unix", r.filePath(at, socket)
	} else if u.Hostname() == "" {
		r.add(at, "names no host", "write one such as "+mysqlExample)
	}
	server.TLS = r.mysqlTLS(at, options, inherited.TLS)
	if len(options) > 0 {
		r.add(at, `has an unknown option after "?"`, "use socket, tls, tls_ca, tls_cert, tls_key or tls_server_name, and "+encodePassword)
	}
	return server
}

// mysqlTLS takes the TLS options out of a URL's. If there are any, they replace the inherited ones.
func (r *report) mysqlTLS(at place, options url.Values, inherited *tls.Config) *tls.Config {
	own := tlsFields{
		CA:         take(options, "tls_ca"),
		Cert:       take(options, "tls_cert"),
		Key:        take(options, "tls_key"),
		ServerName: take(options, "tls_server_name"),
	}
	switch enabled := take(options, "tls"); {
	case enabled != "" && enabled != "true" && enabled != "false":
		r.add(at, "has an unknown value for tls", "write tls=true or tls=false")
	case enabled == "true", own != tlsFields{}:
		return r.tlsConfig(at, own)
	case enabled == "false":
		return nil
	}
	return inherited
}

func take(options url.Values, name string) string {
	defer options.Del(name)
	return options.Get(name)
}

// withServerName has the certificate checked against the server's own host, unless a name is set.
func (m MySQL) withServerName() MySQL {
	if m.TLS != nil && m.TLS.ServerName == "" {
		m.TLS = m.TLS.Clone()
		m.TLS.ServerName = "localhost"
		if m.Network == "tcp" {
			m.TLS.ServerName, _, _ = net.SplitHostPort(m.Address)
		}
	}
	return m
}

func (r *report) serverID(id int64) uint32 {
	if id < 0 || id > math.MaxUint32 {
		r.add(placeOf("mysql", "server_id"), "is out of range", "give 1 to 4294967295, or remove the line for a random one")
		return 0
	}
	return uint32(id)
}

var utcOffset = regexp.MustCompile(`^([+-])(0?\d|1[0-4]):([0-5]\d)$`)

func (r *report) timeZone(written string) *time.Location {
	at := placeOf("mysql", "time_zone")
	name := r.expand(at, written)
	if name == "" {
		return nil
	}
	if parts := utcOffset.FindStringSubmatch(name); parts != nil {
		offset, _ := time.ParseDuration(parts[1] + parts[2] + "h" + parts[3] + "m") // the pattern admits no other form
		return time.FixedZone(name, int(offset.Seconds()))
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		r.add(at, "cannot be "+strconv.Quote(name), `write a name such as "Asia/Shanghai" or an offset such as "+08:00", or remove the line to follow the server`)
	}
	return zone
}
