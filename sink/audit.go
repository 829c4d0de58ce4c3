package sink

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// Audit is what stands between a target and a Use, on any of its primaries.
type Audit struct {
	Clustered, Replica bool
	// Denied holds the ACL rules that the account lacks, such as +unlink and ~product:*.
	Denied []string
	// Unproven holds the rules for keys and channels that no allowed command could test.
	Unproven []string
	// Absent are commands that the server does not have, and Untested those that it would not tell about.
	Absent, Untested []string
	// Events is what notify-keyspace-events has to become, if it lacks expiries.
	Events       string
	EventsHidden bool
}

// String names the target and its address.
func (t *Target) String() string { return fmt.Sprintf("Redis %q at %s", t.name, t.address) }

var (
	plainArgument = regexp.MustCompile(`^[^\s"'\\[:cntrl:]]+$`)
	// An ACL takes neither of these in a pattern.
	unwritable = regexp.MustCompile(`[\s\x00]`)
)

// Permit is the command that adds ACL rules to the target's account.
func (t *Target) Permit(rules ...string) string {
	words := slices.Concat([]string{"ACL", "SETUSER", cmp.Or(t.options.Username, "default")}, rules)
	for i, word := range words {
		if word = unwritable.ReplaceAllString(word, "?"); !plainArgument.MatchString(word) {
			word = strconv.Quote(word)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

// Audit tests the target for a use. It changes no key, and publishes nothing that anyone hears.
func (t *Target) Audit(ctx context.Context, u Use) (Audit, error) {
	client, err := t.Client(ctx)
	if err != nil {
		return Audit{}, err
	}
	primaries, err := t.Primaries(ctx)
	if err != nil {
		// The first node may tell what the cluster's client lacks.
		first := redis.NewClient(t.options.Simple())
		defer first.Close()
		primaries = []Primary{{Client: first}}
	}
	_, clustered := client.(*redis.ClusterClient)
	audit, needs := Audit{Clustered: clustered}, t.needs(u, clustered)
	for _, p := range primaries {
		a := auditor{Audit: &audit, node: p.Client, nothing: "unstale:" + u.Name + ":absent:" + rand.Text()}
		if a.run(ctx, needs); a.err != nil {
			return Audit{}, t.explain(a.err)
		}
	}
	for _, list := range []*[]string{&audit.Denied, &audit.Unproven, &audit.Absent, &audit.Untested} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	if len(audit.Denied) > 0 {
		return audit, nil
	}
	return audit, err
}

// auditor tests one node. Redis applies its ACL before it reads a command's
// arguments, so any reply but NOPERM shows that the command is allowed.
type auditor struct {
	*Audit
	node    *redis.Client
	nothing string // names no key and no channel
	err     error  // the first failure to get an answer
}

func deniesCommand(err error) bool {
	return redis.IsPermissionError(err) && strings.Contains(err.Error(), "to run")
}

func deniesArgument(err error) bool { return redis.IsPermissionError(err) && !deniesCommand(err) }

// ask returns the node's objection to a command, if any.
func (a *auditor) ask(ctx context.Context, command ...any) error {
	if a.err != nil {
		return nil
	}
	err := a.node.Do(ctx, command...).Err()
	if _, answered := errors.AsType[redis.Error](err); !answered || redis.IsAuthError(err) || redis.IsLoadingError(err) {
		a.err = err
	}
	return err
}

func (a *auditor) run(ctx context.Context, n needs) {
	// Without SELECT no connection gets further.
	if err := a.ask(ctx, "ping"); deniesCommand(err) && strings.Contains(err.Error(), "'select'") {
		a.Denied = append(a.Denied, "+select")
		return
	}
	a.Replica = a.Replica || a.err == nil && strings.Contains(a.node.Info(ctx, "replication").Val(), "role:slave")
	for _, command := range n.commands {
		switch err := a.try(ctx, command); {
		case deniesCommand(err):
			a.Denied = append(a.Denied, "+"+command)
		case redis.HasErrorPrefix(err, "unknown command"):
			a.Absent = append(a.Absent, command)
		case redis.IsReadOnlyError(err):
			a.Replica = true
		}
	}
	a.testKeys(ctx, n.keys)
	if c := n.counter; c != nil && a.wouldDeny(ctx, "incr", c.example()) {
		a.Denied = append(a.Denied, "+incr")
	}
	if n.publishes != "" {
		a.testChannel(ctx, n.publishes)
	}
	if n.listenTo != "" {
		a.testChannel(ctx, n.listenTo)
		a.readEvents(ctx)
	}
}

// try sends a form of the command that has no effect.
func (a *auditor) try(ctx context.Context, command string) error {
	switch command {
	case "ping", "info", "dbsize", "asking":
		return a.ask(ctx, command)
	case "cluster|slots", "cluster|nodes":
		return a.ask(ctx, "cluster", strings.TrimPrefix(command, "cluster|"))
	case "scan":
		return a.ask(ctx, command, 0, "count", 1)
	case "eval":
		return a.ask(ctx, command, "return 0", 0)
	case "evalsha":
		return a.ask(ctx, command, strings.Repeat("0", 40), 0)
	case "unlink", "pttl":
		return a.ask(ctx, command, a.nothing)
	case "hset":
		return a.ask(ctx, command, a.nothing, "a field", "its value", "a field with no value")
	case "xadd":
		return a.ask(ctx, command, a.nothing, "0-0", "no entry", "may have that id")
	case "subscribe":
		return a.subscribe(ctx, a.nothing)
	default:
		return a.ask(ctx, command, a.nothing, 0)
	}
}

// testChannel prefers to listen, which any Redis lets us try. The ACL has one list of channels for both.
func (a *auditor) testChannel(ctx context.Context, channel string) {
	switch rule, err := "&"+change.EscapeGlob(channel), a.subscribe(ctx, channel); {
	case deniesCommand(err) && (slices.Contains(a.Denied, "+publish") || slices.Contains(a.Denied, "+subscribe")):
		a.Unproven = append(a.Unproven, rule)
	case deniesArgument(err), deniesCommand(err) && a.wouldDeny(ctx, "publish", channel, ""):
		a.Denied = append(a.Denied, rule)
	}
}

func (a *auditor) subscribe(ctx context.Context, channel string) error {
	if a.err != nil {
		return nil
	}
	subscription := a.node.Subscribe(ctx, channel)
	defer subscription.Close()
	_, err := subscription.ReceiveTimeout(ctx, replyTimeout)
	return err
}

// testKeys tries an example of each pattern, with commands that leave it as it is.
func (a *auditor) testKeys(ctx context.Context, keys []keyNeed) {
	type witness func(key string) []any
	var (
		badExpiry witness = func(key string) []any { return []any{"pexpire", key, "never"} }
		badCursor witness = func(key string) []any { return []any{"hscan", key, "nowhere"} }
		field     witness = func(key string) []any { return []any{"hget", key, a.nothing} }
		script    witness = func(key string) []any { return []any{"eval", "return 0", 1, key} }
		exists    witness = func(key string) []any { return []any{"exists", key} }
	)
	// test uses the first witness that the account may run.
	test := func(wanted func(keyNeed) bool, witnesses ...witness) {
		i := slices.IndexFunc(witnesses, func(w witness) bool { return !deniesCommand(a.ask(ctx, w(a.nothing)...)) })
		if a.err != nil {
			return
		}
		pipe, replies := a.node.Pipeline(), map[string]*redis.Cmd{}
		for _, key := range keys {
			if wanted(key) && i < 0 {
				a.Unproven = append(a.Unproven, "~"+key.glob)
			} else if wanted(key) && replies[key.glob] == nil {
				replies[key.glob] = pipe.Do(ctx, witnesses[i](key.example())...)
			}
		}
		_, _ = pipe.Exec(ctx) // each command has its own error
		for glob, reply := range replies {
			if deniesArgument(reply.Err()) {
				a.Denied = append(a.Denied, "~"+glob)
			}
		}
	}
	test(func(k keyNeed) bool { return k.write }, badExpiry, script, field, exists)
	test(func(k keyNeed) bool { return k.read }, field, badCursor, script, exists)
}

// wouldDeny tests a command that has no harmless form.
func (a *auditor) wouldDeny(ctx context.Context, command ...any) bool {
	if a.err != nil {
		return false
	}
	// A transaction is checked as it is queued. The connection is ours alone, so closing it discards that.
	options := *a.node.Options()
	options.MaxRetries, options.PushNotificationProcessor = -1, nil
	private := redis.NewClient(&options)
	defer private.Close()
	conn := private.Conn()
	defer conn.Close()
	if conn.Do(ctx, "multi").Err() == nil {
		return redis.IsPermissionError(conn.Do(ctx, command...).Err())
	}
	// From Redis 7 on, a script can ask.
	allowed, err := a.node.Eval(ctx, "return redis.acl_check_cmd(unpack(ARGV)) and 1 or 0", nil, command...).Bool()
	if err != nil {
		a.Untested = append(a.Untested, fmt.Sprint(command[0]))
	}
	return err == nil && !allowed
}

func (a *auditor) readEvents(ctx context.Context) {
	const setting = "notify-keyspace-events"
	found, err := a.node.ConfigGet(ctx, setting).Result()
	flags, shown := found[setting]
	if err != nil || !shown {
		a.EventsHidden = true
		return
	}
	wanted := flags
	if !strings.Contains(flags, "E") {
		wanted += "E"
	}
	if !strings.ContainsAny(flags, "xA") {
		wanted += "x"
	}
	if wanted != flags {
		a.Events = wanted
	}
}
