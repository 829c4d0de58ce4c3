package sink

import (
	"context"

	"github.com/redis/go-redis/v9"

	"unstale/internal/change"
)

// eachMember passes on the keys that tag sets list, some at a time.
//
// The sets themselves stay. An application that adds a member just as the set
// is cleared would otherwise have a cached key that no tag leads to.
func (t *Target) eachMember(ctx context.Context, routes []change.Route, sets change.Keys, o Observer, each func(change.Keys) error) error {
	const setsPerTrip, membersPerTrip = 256, 256
	client, err := t.Client(ctx)
	if err != nil {
		return err
	}
	type reading struct {
		set    change.Key
		sorted bool
		cursor uint64
	}
	var unfinished []reading
	for set := range sets.All() {
		unfinished = append(unfinished, reading{set: set})
	}
	for len(unfinished) > 0 {
		now := unfinished[:min(len(unfinished), setsPerTrip)]
		unfinished = unfinished[len(now):]
		pipe, replies := client.Pipeline(), make([]*redis.ScanCmd, len(now))
		for i, r := range now {
			scan := pipe.SScan
			if r.sorted {
				scan = pipe.ZScan
			}
			replies[i] = scan(ctx, string(r.set.Name), r.cursor, "", membersPerTrip)
		}
		_, _ = pipe.Exec(ctx) // each command has its own error

		var members change.Keys
		for i, r := range now {
			page, cursor, err := replies[i].Result()
			route := routes[r.set.Route]
			switch {
			case wrongType(err) && !r.sorted:
				unfinished = append(unfinished, reading{set: r.set, sorted: true})
			case wrongType(err):
				o.Failed("redis", t.wrongKind(route, err))
			case err != nil:
				return t.note(ctx, err)
			case cursor != 0:
				unfinished = append(unfinished, reading{r.set, r.sorted, cursor})
			}
			for j, member := range page {
				if isScore := r.sorted && j%2 == 1; !isScore {
					members = members.Append(change.Key{Route: r.set.Route, Name: []byte(route.MemberPrefix + member)})
				}
			}
		}
		if err := each(members); err != nil {
			return err
		}
	}
	return nil
}
