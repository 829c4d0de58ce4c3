package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"unstale/checkpoint"
	"unstale/internal/config"
	"unstale/internal/pace"
	"unstale/sink"
)

const (
	leaseTerm   = 2 * time.Second
	renewPeriod = 500 * time.Millisecond
	pollPeriod  = 100 * time.Millisecond
	// After this long without MySQL a copy lets its lease lapse: another may be better placed.
	sourcePatience = 5 * time.Second
	// Two copies may see different servers for a moment after a failover.
	mismatchPatience = 4 * time.Second
	healthPeriod     = 2 * time.Second
)

// candidate is this copy's side of the lease. Deleting twice is harmless, so in doubt a copy works.
type candidate struct {
	*daemon
	setup *Setup
	lease sink.Lease
	id    string
	// newcomer holds until the first time that another copy is deferred to.
	newcomer bool
	// told says that the copy has a --from, which must not be left for a later takeover.
	told          bool
	mismatchSince time.Time
}

// keepLease sends a context for each turn as the active copy. It ends when the turn does.
func (d *daemon) keepLease(ctx context.Context, s *Setup, turns chan<- context.Context) error {
	c := &candidate{daemon: d, setup: s, lease: s.Targets[0].Lease(s.Config.Name), id: d.dir.ID(), newcomer: true, told: d.From != ""}
	defer c.handOver(ctx)
	holder, err := c.contend(ctx)
	for err == nil && ctx.Err() == nil {
		if holder.ID == "" {
			holder, err = c.lead(ctx, turns)
		} else {
			holder, err = c.standBy(ctx, holder)
		}
	}
	return err
}

func (c *candidate) lead(ctx context.Context, turns chan<- context.Context) (holder sink.Holder, err error) {
	turn, end := context.WithCancelCause(ctx)
	defer end(errStandby)
	c.Board.SetRole(true, "")
	select {
	case turns <- turn:
	case <-ctx.Done():
	}
	for holder.ID == "" && err == nil && pace.Sleep(ctx, renewPeriod) {
		holder, err = c.contend(ctx)
	}
	return holder, err
}

func (c *candidate) standBy(ctx context.Context, holder sink.Holder) (_ sink.Holder, err error) {
	c.Log.Info().Str("active", holder.Copy).Msg("standby")
	health, stop := context.WithCancel(ctx)
	var checking sync.WaitGroup
	checking.Go(func() { c.keepReady(health) })
	defer checking.Wait()
	defer stop()
	for holder.ID != "" && err == nil {
		if c.Board.SetRole(false, holder.Copy); !pace.Sleep(ctx, pollPeriod) {
			break
		}
		holder, err = c.contend(ctx)
	}
	c.Board.Heard(time.Now()) // the silence until now was no lag
	return holder, err
}

// contend returns the copy to defer to, if there is one. Its error is fatal.
func (c *candidate) contend(ctx context.Context) (sink.Holder, error) {
	attempt, cancel := context.WithTimeout(ctx, leaseTerm/2)
	defer cancel()
	link := c.source.Load()
	holder, err := c.lease.Holder(attempt, false)
	if err == nil && holder.ID != "" && holder.ID != c.id {
		if displace, err := c.judge(holder, link); !displace {
			return holder, err
		}
	}
	if err == nil && (link.downSince.IsZero() || time.Since(link.downSince) < sourcePatience) {
		var won bool
		if won, err = c.lease.Claim(attempt, c.describe(link), holder.ID, leaseTerm); err == nil && !won {
			return c.contend(ctx) // another copy was quicker
		}
	}
	if ctx.Err() != nil {
		return sink.Holder{}, nil // the daemon is stopping
	} else if err != nil {
		c.reporter.Failed("lease", err)
	}
	c.newcomer = c.newcomer && err != nil
	return sink.Holder{}, nil
}

// judge tells whether a newcomer should take the lease, as a rolling update of the rules needs.
func (c *candidate) judge(holder sink.Holder, link *sourceLink) (displace bool, err error) {
	if !c.newcomer {
		return false, nil
	}
	if holder.Source == "" || link.server == "" || holder.Source == link.server {
		c.newcomer = c.told || holder.Rules != c.setup.Rules.Digest()
		return c.newcomer, nil
	}
	if c.mismatchSince.IsZero() {
		c.mismatchSince = time.Now()
	}
	if time.Since(c.mismatchSince) < mismatchPatience || c.streamed.Load() {
		return false, nil
	}
	return false, &config.Error{
		Path:  c.setup.Config.Path,
		Cause: fmt.Sprintf("the name %q is in use in this Redis by %s, which reads another MySQL source", c.setup.Config.Name, holder.Copy),
		Fix:   "give each source its own name",
	}
}

func (c *candidate) describe(link *sourceLink) sink.Holder {
	snapshot := c.Board.Snapshot()
	snapshot.Active, snapshot.Holder = true, ""
	status, _ := json.Marshal(snapshot) // it holds only finite numbers and text
	return sink.Holder{ID: c.id, Copy: snapshot.Copy, Rules: c.setup.Rules.Digest(), Source: link.server, Status: string(status)}
}

// handOver lets a standby start while this copy still drains. A reload keeps the lease.
func (c *candidate) handOver(ctx context.Context) {
	if errors.Is(context.Cause(ctx), errReloaded) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTerm/2)
	defer cancel()
	_ = c.lease.Release(ctx, c.id) // if this fails, it lapses
}

// keepReady keeps a standby's links on the board true, since no session does. It also
// notes the checkpoint, for Redis may be down or have lost it when this copy's turn comes.
func (c *candidate) keepReady(ctx context.Context) {
	missing := func(c checkpoint.Copy) bool { return c.Stored == nil }
	for alive := true; alive; alive = pace.Sleep(ctx, healthPeriod) {
		if copies, _ := newKeeper(c.setup, c.dir, c.reporter).read(ctx, nil); !slices.ContainsFunc(copies, missing) {
			c.overheard.Store(&copies)
		}
		if end, err := c.setup.Source.End(ctx); err == nil {
			c.connected(c.setup, end)
		} else if ctx.Err() == nil {
			c.disconnected(c.setup, err)
		}
	}
}
