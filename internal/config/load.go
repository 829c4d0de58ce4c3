package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/BurntSushi/toml"
)

// Load reads a configuration file. Its error joins an *Error for each mistake.
func Load(path string) (*Config, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{Path: path, Cause: "there is no such file", Fix: "write one with `unstale init`, or name another with --config"}
	} else if err != nil {
		return nil, &Error{Path: path, Cause: "cannot be read: " + withoutPath(err), Fix: "name a readable file with --config"}
	}
	var root toml.Primitive
	meta, err := toml.Decode(text, &root)
	if err != nil {
		return nil, syntaxError(path, text, err)
	}

	r := &report{path: path, lines: findLines(text)}
	f := defaults()
	(&decoder{r, meta}).decode("", root, reflect.ValueOf(&f).Elem())
	c := r.config(f)
	r.checkRules(c)
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// FromURLs gives the configuration of a file that holds these two URLs and no rules.
// Variables in them are expanded, and paths count from the working directory.
func FromURLs(mysqlURL, redisURL string) (*Config, error) {
	f := defaults()
	f.MySQL.URL, f.Redis.URL = mysqlURL, redisURL
	r := &report{}
	c := r.config(f)
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (r *report) config(f file) *Config {
	c := &Config{
		Path:        r.path,
		Name:        r.safeName(placeOf("name"), f.Name),
		StateDir:    r.stateDir(f.StateDir),
		RepeatAfter: r.repeats(f.RepeatAfter),
		StopOnGap:   f.OnGap == "stop",
		SweepRate:   f.SweepRate,
		ServerID:    r.serverID(f.MySQL.ServerID),
		TimeZone:    r.timeZone(f.MySQL.TimeZone),
		Targets:     r.targets(f),
		Notify:      r.notify(f.Notify),
		Listen:      r.listen(f.HTTP.Listen),
		Rules:       f.Rules,
	}
	c.MySQL, c.Replicas = r.mysqlServers(f.MySQL)
	if f.OnGap != "sweep" && f.OnGap != "stop" {
		r.add(placeOf("on_gap"), "cannot be "+strconv.Quote(f.OnGap), `write "sweep" or "stop"`)
	}
	if f.SweepRate < 1 {
		r.add(placeOf("sweep_rate"), "is less than 1", "give the keys to scan a second, such as 100000")
	}
	return c
}

// checkRules notes each rule's line and compiles them all, so that a bad template fails the load.
func (r *report) checkRules(c *Config) {
	list := placeOf("rule")
	if len(c.Rules) == 0 {
		r.add(list, "is missing", "add a [[rule]] with a table and its keys")
		return
	}
	// What is left of a rule that could not be decoded would only give misleading errors.
	damaged := map[place]bool{}
	for at := range r.faulty {
		for ; at != ""; at = at.parent() {
			damaged[at] = true
		}
	}
	whole := *c
	whole.Rules = nil
	for i := range c.Rules {
		c.Rules[i].Line = r.line(list.index(i))
		if !damaged[list.index(i)] && !r.faulty[list] {
			whole.Rules = append(whole.Rules, c.Rules[i])
		}
	}
	if len(whole.Rules) == 0 {
		return
	}
	if _, err := whole.CompileRules(false); err != nil {
		for _, one := range unjoin(err) {
			located, _ := errors.AsType[*Error](one)
			r.errors = append(r.errors, cmp.Or(located, &Error{Path: r.path, Cause: one.Error()}))
		}
	}
}

var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// safeName checks a name that goes into Redis keys and file names.
func (r *report) safeName(at place, name string) string {
	if !safeName.MatchString(name) {
		r.add(at, "is not a usable name", `use up to 64 ASCII letters, digits, "_", "-" and ".", starting with a letter or digit`)
	}
	return name
}

func (r *report) stateDir(written string) string {
	at := placeOf("state_dir")
	dir := os.Getenv("UNSTALE_STATE_DIR")
	if dir == "" {
		if dir = r.filePath(at, written); dir == "" {
			r.add(at, "is empty", "name a directory, or remove the line")
		}
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		r.add(at, "cannot be resolved: "+err.Error(), "give an absolute path")
	}
	return dir
}

func (r *report) repeats(delays []time.Duration) []time.Duration {
	slices.Sort(delays)
	if len(delays) > 0 && delays[0] <= 0 {
		r.add(placeOf("repeat_after"), "has a delay that is not above zero", `write one such as ["1s"], or [] for no repeat`)
	}
	return slices.Compact(delays)
}

func (r *report) targets(f file) []Redis {
	targets := []Redis{r.redis(placeOf("redis"), DefaultTarget, f.Redis)}
	for _, name := range slices.Sorted(maps.Keys(f.Targets)) {
		at := placeOf("targets", name)
		if name == DefaultTarget {
			r.add(at, "takes the name of the [redis] section", "choose another name")
		}
		targets = append(targets, r.redis(at, r.safeName(at, name), f.Targets[name]))
	}
	return targets
}

func (r *report) notify(n Notify) Notify {
	if n.StreamLength < 1 {
		r.add(placeOf("notify", "stream_length"), "is less than 1", "give the entries to keep, such as 100000")
	}
	if n.Expired && n.Stream == "" && n.Channel == "" {
		r.add(placeOf("notify", "expired"), "has nowhere to send its events", "set stream or channel too")
	}
	return n
}

func (r *report) listen(written string) string {
	at := placeOf("http", "listen")
	address := r.expand(at, written)
	if _, port, _ := net.SplitHostPort(address); address != "" && !isPort(port) {
		r.add(at, "is not a host and a port", `write one such as "127.0.0.1:9337", or ":9337" for every interface`)
	}
	return address
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
