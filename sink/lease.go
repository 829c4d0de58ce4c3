package sink

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// Holder is a copy of the daemon, as its lease describes it.
type Holder struct {
	ID     string `redis:"id"`
	Copy   string `redis:"copy"`   // for people
	Rules  string `redis:"rules"`  // a digest
	Source string `redis:"source"` // the MySQL server that it reads, or empty
	Status string `redis:"status"` // for the status command
}

// Lease says which copy of the daemon is active.
type Lease struct {
	target *Target
	key    string
}

// Lease returns the lease of the daemon with that name.
func (t *Target) Lease(name string) Lease { return Lease{t, "unstale:" + name + ":lease"} }

var (
	// A full Redis lets a script go on once it has written, so a holder keeps its lease.
	claimLease = redis.NewScript(`
local holder = redis.call('HGET', KEYS[1], 'id')
if holder and holder ~= ARGV[1] and holder ~= ARGV[2] then return 0 end
redis.call('PEXPIRE', KEYS[1], ARGV[3])
redis.call('HSET', KEYS[1], 'id', ARGV[1], 'copy', ARGV[4], 'rules', ARGV[5], 'source', ARGV[6], 'status', ARGV[7])
return redis.call('PEXPIRE', KEYS[1], ARGV[3])`)
	releaseLease = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'id') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end
return 0`)
)

// Claim takes or renews the lease, if it is free, ours, or held by the copy to displace.
func (l Lease) Claim(ctx context.Context, me Holder, displace string, term time.Duration) (bool, error) {
	return l.run(ctx, claimLease, me.ID, displace, term.Milliseconds(), me.Copy, me.Rules, me.Source, me.Status)
}

// Release frees the lease if it is ours.
func (l Lease) Release(ctx context.Context, id string) error {
	_, err := l.run(ctx, releaseLease, id)
	return err
}

func (l Lease) run(ctx context.Context, script *redis.Script, args ...any) (bool, error) {
	client, err := l.target.Client(ctx)
	if err != nil {
		return false, err
	}
	result, err := script.Run(ctx, client, []string{l.key}, args...).Bool()
	return result, l.target.note(ctx, err)
}

// Holder reads the lease, with or without the holder's status. The ID is empty if it is free.
func (l Lease) Holder(ctx context.Context, withStatus bool) (holder Holder, err error) {
	client, err := l.target.Client(ctx)
	if err != nil {
		return holder, err
	}
	fields := []string{"id", "copy", "rules", "source"}
	if withStatus {
		fields = append(fields, "status")
	}
	err = client.HMGet(ctx, l.key, fields...).Scan(&holder)
	return holder, l.target.note(ctx, err)
}
