// Package config reads and validates rules.toml.
package config

import (
	"crypto/tls"
	"time"

	"unstale/mapping"
)

// DefaultTarget names the Redis of the [redis] section.
const DefaultTarget = mapping.DefaultTarget

// Config is a validated configuration, with defaults, variables and secrets filled in.
type Config struct {
	Path        string
	Name        string
	StateDir    string          // absolute
	RepeatAfter []time.Duration // ascending
	StopOnGap   bool
	SweepRate   int

	MySQL    MySQL
	Replicas []MySQL
	ServerID uint32         // 0 picks one at random
	TimeZone *time.Location // nil follows the server

	Targets []Redis // the default target first, the others by name
	Notify  Notify
	Listen  string

	Rules []mapping.Rule
}

// MySQL says how to reach one MySQL server.
type MySQL struct {
	Network, Address string // as for net.Dial
	User, Password   string
	TLS              *tls.Config // nil for plain text
}

// Redis says how to reach one Redis, and which of its keys are off limits.
type Redis struct {
	Name string
	// URL is in one of go-redis's forms. It may hold secrets.
	URL      string
	Password string // overrides the URL's password for the data nodes
	// TLS is set for rediss://. It has no ServerName unless tls_server_name
	// gives one: that differs from node to node.
	TLS     *tls.Config
	Prefix  string
	Protect []string
}

// Notify says where invalidations are announced.
type Notify struct {
	Stream       string `toml:"stream"`
	StreamLength int64  `toml:"stream_length"`
	Channel      string `toml:"channel"`
	Expired      bool   `toml:"expired"`
}

// CompileRules compiles the rules for a server that does or does not ignore the case of table names.
func (c *Config) CompileRules(foldTableCase bool) (*mapping.Rules, error) {
	prefixes := make(map[string]string, len(c.Targets))
	for _, target := range c.Targets {
		prefixes[target.Name] = target.Prefix
	}
	rules, err := mapping.Compile(c.Rules, mapping.Options{Prefixes: prefixes, FoldTableCase: foldTableCase})
	return rules, c.Locate(err)
}
