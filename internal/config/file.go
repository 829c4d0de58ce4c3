package config

import (
	"time"

	"unstale/mapping"
)

// file is rules.toml as it is written.
type file struct {
	Name        string          `toml:"name"`
	StateDir    string          `toml:"state_dir"`
	RepeatAfter []time.Duration `toml:"repeat_after"`
	OnGap       string          `toml:"on_gap"`
	SweepRate   int             `toml:"sweep_rate"`

	MySQL   mysqlSection            `toml:"mysql"`
	Redis   redisSection            `toml:"redis"`
	Targets map[string]redisSection `toml:"targets"`
	Notify  Notify                  `toml:"notify"`
	HTTP    httpSection             `toml:"http"`
	Rules   []mapping.Rule          `toml:"rule"`
}

func defaults() file {
	return file{
		Name:        "default",
		StateDir:    ".unstale",
		RepeatAfter: []time.Duration{time.Second},
		OnGap:       "sweep",
		SweepRate:   100_000,
		Targets:     map[string]redisSection{},
		Notify:      Notify{StreamLength: 100_000},
	}
}

type mysqlSection struct {
	serverFields
	TLS      bool     `toml:"tls"`
	ServerID int64    `toml:"server_id"`
	TimeZone string   `toml:"time_zone"`
	Replicas []string `toml:"replicas"`
}

type redisSection struct {
	serverFields
	Prefix  string   `toml:"prefix"`
	Protect []string `toml:"protect"`
}

type serverFields struct {
	tlsFields
	URL          string `toml:"url"`
	Password     string `toml:"password"`
	PasswordFile string `toml:"password_file"`
}

type tlsFields struct {
	CA         string `toml:"tls_ca"`
	Cert       string `toml:"tls_cert"`
	Key        string `toml:"tls_key"`
	ServerName string `toml:"tls_server_name"`
}

type httpSection struct {
	Listen string `toml:"listen"`
}
