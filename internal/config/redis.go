package config

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const redisExample = `"redis://host:6379/0"`

func (r *report) redis(section place, name string, s redisSection) Redis {
	target := Redis{
		Name:     name,
		Password: r.password(section, s.serverFields),
		Prefix:   r.expand(section.key("prefix"), s.Prefix),
		Protect:  s.Protect,
	}
	if slices.Contains(s.Protect, "") {
		r.add(section.key("protect"), "has an empty pattern", `write patterns such as "session:*"`)
	}
	at := section.key("url")
	u := r.parseURL(at, s.URL, redisExample, "redis", "rediss", "unix")
	if u == nil {
		return target
	}
	target.URL = u.String()
	if err := checkRedisURL(u); err != nil {
		// go-redis quotes what it rejects, and a password cut short by ? or & ends up among the options.
		if strings.Contains(u.RawQuery, "@") || strings.Contains(strings.ToLower(u.Path+u.RawQuery), "pass") {
			r.add(at, "has a wrong database number or option", "give password= only with master_name=, and percent-encode any of ? & in a password")
		} else {
			r.add(at, "is not accepted: "+strings.TrimPrefix(err.Error(), "redis: "), "write one such as "+redisExample)
		}
	}
	if u.Scheme == "rediss" {
		target.TLS = r.tlsConfig(section, s.tlsFields)
		target.TLS.InsecureSkipVerify, _ = strconv.ParseBool(u.Query().Get("skip_verify")) // absent is false
	} else if s.tlsFields != (tlsFields{}) {
		r.add(at, "does not use the TLS settings beside it", "start it with rediss://, or remove them")
	}
	return target
}

func checkRedisURL(u *url.URL) (err error) {
	switch options := u.Query(); {
	case options.Has("master_name") && options.Get("master_name") == "":
		err = errors.New("master_name is empty")
	case options.Has("master_name"):
		_, err = redis.ParseFailoverURL(u.String())
	case options.Has("addr") && !slices.Contains([]string{"", "/", "/0"}, u.Path):
		err = errors.New("a Cluster has only database 0")
	case options.Has("addr"):
		_, err = redis.ParseClusterURL(u.String())
	default:
		_, err = redis.ParseURL(u.String())
	}
	return err
}
