package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"unstale/internal/testserver"
)

const teapot, kettle, grinder, apron = 101, 102, 103, 104

type demo struct {
	out        io.Writer
	mysql      *testserver.MySQL
	redis      *testserver.Redis
	unstale    *testserver.Program
	statusAddr string
	changedAt  time.Time // when the latest statement was sent, or unstale was started
}

// A step does one thing and says what came of it. It fails if that is not what
// the story claims.
type step func(context.Context) error

func (d *demo) play(ctx context.Context) error {
	scenes := []struct {
		title string
		steps []step
	}{
		{"unstale starts on rules.toml", []step{d.start}},
		{"The shop caches a product page", []step{d.visit(teapot, fromMySQL), d.visit(teapot, fromCache)}},
		{"Plain SQL changes the price, and the key goes", []step{
			d.change("UPDATE shop.products SET price = 35 WHERE id = 101"),
			d.awaitGone(teapot), d.visit(teapot, fromMySQL),
		}},
		{"The page also shows stock, so that table clears it too", []step{
			d.settle, d.warm(teapot),
			d.change("UPDATE shop.stock SET quantity = 0 WHERE product_id = 101 AND warehouse = 'north'"),
			d.awaitGone(teapot), d.visit(teapot, fromMySQL),
		}},
		{"unstale is killed, and the data changes without it", []step{
			d.settle, d.warm(kettle, grinder, apron), d.kill,
			d.change("UPDATE shop.products SET price = 49 WHERE id = 102"),
			d.change("DELETE FROM shop.promotions WHERE product_id = 103"),
			d.visit(kettle, stale), d.visit(grinder, stale),
		}},
		{"It restarts from its checkpoint, misses nothing and leaves the rest alone", []step{
			d.start, d.awaitGone(kettle), d.awaitGone(grinder), d.settle,
			d.visit(kettle, fromMySQL), d.visit(grinder, fromMySQL), d.visit(apron, fromCache),
		}},
	}
	for _, scene := range scenes {
		d.heading(scene.title)
		for _, step := range scene.steps {
			if err := step(ctx); err != nil {
				return fmt.Errorf("%w\nunstale's log:\n%s", err, d.unstale.Logs())
			}
		}
	}
	return nil
}

func (d *demo) start(ctx context.Context) error {
	d.changedAt = time.Now()
	if err := d.unstale.Start(ctx); err != nil {
		return err
	}
	d.say("unstale run: reading the binlog, with its status page at http://%s", d.statusAddr)
	return nil
}

func (d *demo) kill(context.Context) error {
	d.say("kill -9 %d", d.unstale.Pid())
	d.unstale.Kill()
	return nil
}

// settle waits out the repeat deletes, so that each scene shows only its own.
func (d *demo) settle(ctx context.Context) error { return d.unstale.CatchUp(ctx, d.mysql) }

func (d *demo) change(statement string) step {
	return func(ctx context.Context) error {
		d.say("mysql> %s", statement)
		d.changedAt = time.Now()
		_, err := d.mysql.DB.ExecContext(ctx, statement)
		return err
	}
}

// awaitGone polls with no pause, since the wait is often under a millisecond.
func (d *demo) awaitGone(id int) step {
	return func(ctx context.Context) error {
		for time.Since(d.changedAt) < 30*time.Second {
			found, err := d.redis.Client.Exists(ctx, pageKey(id)).Result()
			if err != nil {
				return err
			}
			if found == 0 {
				d.say("%s was gone within %.1f ms", pageKey(id), time.Since(d.changedAt).Seconds()*1000)
				return nil
			}
		}
		return fmt.Errorf("%s is still cached", pageKey(id))
	}
}

func (d *demo) warm(ids ...int) step {
	return func(ctx context.Context) error {
		var failures error
		for _, id := range ids {
			_, _, err := d.page(ctx, id)
			failures = errors.Join(failures, err)
		}
		return failures
	}
}

// An outcome says where a page came from.
type outcome string

const (
	fromMySQL outcome = "from MySQL"
	fromCache outcome = "from the cache"
	stale     outcome = "from the cache, STALE"
)

func (d *demo) visit(id int, want outcome) step {
	return func(ctx context.Context) error {
		text, cached, err := d.page(ctx, id)
		if err != nil {
			return err
		}
		truth, err := d.render(ctx, id)
		if err != nil {
			return err
		}
		got := fromMySQL
		switch {
		case text != truth:
			got = stale
		case cached:
			got = fromCache
		}
		d.say("GET /product/%d  %-48s (%s)", id, text, got)
		if got != want {
			return fmt.Errorf("the page should have come %s", want)
		}
		return nil
	}
}

func (d *demo) heading(title string) { fmt.Fprintf(d.out, "\n%s\n", title) }

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, "  "+format+"\n", args...) }
