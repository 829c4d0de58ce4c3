// Command demo shows unstale at work on a small shop, with a real MySQL and a
// real Redis on loopback and the repository's rules.toml.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"unstale/internal/testserver"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, term.IsTerminal(int(os.Stdin.Fd())))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, interactive bool) (err error) {
	fmt.Fprintln(out, "Starting MySQL and Redis, and building unstale. The first run takes longest.")
	d := &demo{out: out}
	if d.mysql, err = testserver.StartMySQL(ctx, testserver.MySQLOptions{GTID: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.mysql.Close()) }()
	if d.redis, err = testserver.StartRedis(ctx, testserver.RedisOptions{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.redis.Close()) }()
	if err := d.prepare(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.unstale.Close()) }()

	if err := d.play(ctx); err != nil {
		return err
	}
	if interactive {
		d.linger(ctx)
	}
	fmt.Fprintln(out, "\nStopping the servers and removing their data.")
	return nil
}

// prepare loads the shop and points the repository's rules at the two servers.
func (d *demo) prepare(ctx context.Context) error {
	root, err := testserver.ModuleRoot(ctx)
	if err != nil {
		return err
	}
	schema, err := os.ReadFile(filepath.Join(root, "examples", "shop", "shop.sql"))
	if err != nil {
		return err
	}
	if err := d.mysql.Exec(ctx, string(schema)); err != nil {
		return err
	}
	rules, err := os.ReadFile(filepath.Join(root, "rules.toml"))
	if err != nil {
		return err
	}
	binary, err := testserver.Binary()
	if err != nil {
		return err
	}
	port, err := testserver.FreePort(ctx)
	if err != nil {
		return err
	}
	if d.unstale, err = testserver.PrepareProgram(binary, string(rules)); err != nil {
		return err
	}
	d.statusAddr = testserver.Loopback(port)
	d.unstale.Env = []string{
		"MYSQL_URL=mysql://" + testserver.User + "@" + d.mysql.Addr(),
		"MYSQL_PASSWORD=" + testserver.Password,
		"REDIS_URL=" + d.redis.URL(),
		"UNSTALE_LISTEN=" + d.statusAddr,
	}
	return nil
}

// linger keeps everything running until Enter or Ctrl-C.
func (d *demo) linger(ctx context.Context) {
	d.heading("Try it yourself")
	d.say("status page  http://%s", d.statusAddr)
	d.say("MySQL        mysql -h 127.0.0.1 -P %d -u root shop", d.mysql.Port)
	d.say("Redis        redis-cli -p %d", d.redis.Port)
	d.say("Press Enter or Ctrl-C to finish.")
	ctx, finish := context.WithCancel(ctx)
	go func() {
		_, _ = fmt.Scanln() // any line will do
		finish()
	}()
	<-ctx.Done()
}
