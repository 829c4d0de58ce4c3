package sink

import (
	"fmt"
	"regexp"
	"slices"

	"unstale/internal/change"
)

// Use is what a configuration does with a target.
type Use struct {
	Name    string // the daemon's
	Owned   []Owned
	First   bool // the target carries the lease and the notifications
	Notify  Notify
	Expired bool
}

// needs is what a Use asks of an account.
type needs struct {
	commands            []string
	keys                []keyNeed
	counter             *keyNeed // one that INCR is used on
	publishes, listenTo string
}

type keyNeed struct {
	glob        string
	read, write bool
}

func (t *Target) needs(u Use, clustered bool) needs {
	n := needs{
		commands: []string{"ping", "info", "dbsize", "scan", "unlink", "eval", "evalsha", "hget", "hset", "pexpire"},
		keys:     []keyNeed{{"unstale:" + u.Name + ":*", true, true}},
	}
	add := func(needed bool, commands ...string) {
		if needed {
			n.commands = append(n.commands, commands...)
		}
	}
	add(clustered, "cluster|slots", "cluster|nodes", "asking")
	add(u.First, "hmget")
	owned, _ := ownedBy(t, u.Owned)
	for _, o := range owned {
		action := o.Sweep.Action
		add(action == change.DeleteField, "hdel", "hscan")
		add(action == change.DeleteMembers, "sscan", "zscan")
		add(o.TTL > 0, "pttl")
		key := keyNeed{change.RunesToBytes(o.Sweep.Key.Glob), action != change.Delete || o.TTL > 0, action != change.DeleteMembers}
		if n.keys = append(n.keys, key); action == change.Increment {
			n.counter = &key
		}
		// Without a prefix, nothing is known of the members' names.
		if prefix := o.Sweep.MemberPrefix; action == change.DeleteMembers && prefix != "" {
			n.keys = append(n.keys, keyNeed{glob: change.EscapeGlob(prefix) + "*", write: true})
		}
	}
	if u.First && u.Notify.Stream != "" {
		n.commands, n.keys = append(n.commands, "xadd"), append(n.keys, keyNeed{change.EscapeGlob(u.Notify.Stream), true, true})
	}
	if u.First && u.Notify.Channel != "" {
		n.commands, n.publishes = append(n.commands, "publish"), u.Notify.Channel
	}
	if u.Expired {
		n.commands, n.listenTo = append(n.commands, "subscribe"), fmt.Sprintf("__keyevent@%d__:expired", t.options.DB)
	}
	slices.Sort(n.commands)
	n.commands = slices.Compact(n.commands)
	return n
}

var globStar = regexp.MustCompile(`(?s)\\.|\*`)

// example is one of the keys.
func (k keyNeed) example() string {
	return globStar.ReplaceAllStringFunc(k.glob, func(part string) string {
		if part == "*" {
			return "0"
		}
		return part[1:]
	})
}
