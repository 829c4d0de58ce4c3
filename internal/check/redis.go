package check

import (
	"context"
	"errors"
	"strings"

	"unstale/internal/english"
	"unstale/sink"
)

// target tests one Redis, and the rules against its keys.
func (c *checker) target(ctx context.Context, target *sink.Target) *Section {
	section, n := &Section{Title: target.String()}, c.Config.Notify
	use := sink.Use{
		Name: c.Config.Name, First: target == c.Targets[0],
		Notify: sink.Notify{Stream: n.Stream, Channel: n.Channel}, Expired: n.Expired,
	}
	for _, o := range c.owned {
		use.Owned = append(use.Owned, sink.Owned{Sweep: o.Sweep, TTL: o.TTL})
	}
	audit, err := target.Audit(ctx, use)
	if errors.Is(err, sink.ErrRefused) {
		section.fail(err) // it has its fix
		return section
	} else if err != nil {
		section.fail(err, "check that it is running, and its url")
		return section
	}
	describeAudit(section, target, audit)
	if n.Expired {
		describeEvents(section, audit)
	}
	// A refused SCAN is among the findings above.
	if err := c.sample(ctx, target); err != nil {
		c.rules.add(Warning, "they were not tested against the keys of "+target.String(), "mend it, and check again")
	}
	return section
}

func describeAudit(section *Section, target *sink.Target, a sink.Audit) {
	everywhere := ""
	if a.Clustered {
		section.fine("it is a cluster")
		everywhere = "on every node: "
	}
	if a.Replica {
		section.add(Problem, "it is a replica, so deletes would fail or miss the primary", "point its url at the primary, or at the Sentinels with ?master_name=")
	}
	if len(a.Absent) > 0 {
		section.add(Problem, "it does not have the commands "+strings.Join(a.Absent, ", "), "remove their rename-command lines, or connect without the proxy")
	}
	if len(a.Denied) > 0 {
		fixes := []string{everywhere + target.Permit(a.Denied...)}
		if len(a.Unproven) > 0 { // Redis refuses a pattern after one that covers all
			fixes = append(fixes, everywhere+"unless it has all keys or channels: "+target.Permit(a.Unproven...))
		}
		section.add(Problem, "the account's ACL lacks "+english.Brief(a.Denied), fixes...)
	}
	if len(a.Untested) > 0 {
		section.add(Warning, "cannot test "+strings.Join(a.Untested, " and ")+" without running it", everywhere+target.Permit("+multi"))
	}
	if len(a.Absent)+len(a.Denied)+len(a.Untested) == 0 {
		section.fine("the account may use every command and key that the configuration needs")
	}
}

func describeEvents(section *Section, a sink.Audit) {
	switch {
	case a.Events != "":
		section.add(Problem, "it sends no expiry events, which notify.expired relays", "CONFIG SET notify-keyspace-events "+a.Events)
	case a.EventsHidden:
		section.add(Warning, "cannot see whether it sends expiry events: CONFIG GET is not allowed", "make sure that notify-keyspace-events holds E and x")
	default:
		section.fine("it sends expiry events")
	}
}
