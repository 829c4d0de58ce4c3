package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unstale/internal/testserver"
)

// world is the example as the manual runs it: MySQL, Redis, unstale and two shops.
type world struct {
	t       *testing.T
	ctx     context.Context
	mysql   *testserver.MySQL
	redis   *testserver.Redis
	unstale *testserver.Program
	binary  string
	a, b    *shopProcess
}

type shopProcess struct {
	*testserver.Process
	address, saveFile string
}

func TestExample(t *testing.T) {
	w := newWorld(t)
	for _, step := range []struct {
		name string
		run  func(*world)
	}{
		{"both hear every invalidation", bothHear},
		{"a change made while unstale was dead is heard", killAndRestart},
		{"a shop that was down catches up", catchesUp},
		{"a shop that fell behind the cap clears its cache", fallsBehind},
		{"an expired hot key is loaded again once", rewarms},
		{"a sweep is heard", hearsSweep},
	} {
		t.Log(step.name)
		w.warmUp()
		step.run(w)
	}
}

func bothHear(w *world) {
	w.sql("UPDATE localcache.products SET name = 'urn' WHERE id = 1")
	for _, shop := range []*shopProcess{w.a, w.b} {
		w.await(shop, 1, "urn (from local)")
		w.expect(shop, 2, "teapot (from local)")
	}
}

func killAndRestart(w *world) {
	w.unstale.Kill()
	w.sql("UPDATE localcache.products SET name = 'jug' WHERE id = 1")
	w.expect(w.a, 1, "urn (from local)")
	w.must(w.unstale.Start(w.ctx))
	w.await(w.a, 1, "jug (from local)")
	w.await(w.b, 1, "jug (from local)")
}

func catchesUp(w *world) {
	w.must(w.b.Stop(w.ctx))
	w.sql("UPDATE localcache.products SET name = 'pan' WHERE id = 1")
	w.must(w.unstale.CatchUp(w.ctx, w.mysql))
	w.start(w.b)
	w.expect(w.b, 1, "pan (from mysql)")
	w.expect(w.b, 2, "teapot (from local)")
}

func fallsBehind(w *world) {
	w.must(w.b.Stop(w.ctx))
	w.sql("UPDATE localcache.products SET name = 'wok' WHERE id = 1")
	w.must(w.unstale.CatchUp(w.ctx, w.mysql))
	rows := make([]string, 2000)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 'spoon')", 100+i)
	}
	w.sql("INSERT INTO localcache.products VALUES " + strings.Join(rows, ","))
	w.must(w.unstale.CatchUp(w.ctx, w.mysql))
	w.start(w.b)
	w.expect(w.b, 1, "wok (from mysql)")
	w.expect(w.b, 2, "teapot (from redis)")
}

func rewarms(w *world) {
	const message = "loaded an expired key again"
	reloads := func() int { return strings.Count(w.a.Output()+w.b.Output(), message) }
	w.must(w.redis.Client.PExpire(w.ctx, "product:3", time.Millisecond).Err())
	w.must(testserver.Until(w.ctx, func() error {
		if reloads() == 0 {
			return errors.New("no shop has " + message)
		}
		return nil
	}))
	w.await(w.a, 3, "mug (from redis)")
	w.await(w.b, 3, "mug (from redis)")
	w.must(w.a.Stop(w.ctx))
	w.must(w.b.Stop(w.ctx))
	if reloads() != 1 {
		w.t.Errorf("the key was loaded %d times", reloads())
	}
	w.start(w.a)
	w.start(w.b)
}

func hearsSweep(w *world) {
	w.sql("TRUNCATE localcache.products")
	w.await(w.a, 2, "404 page not found")
	w.await(w.b, 2, "404 page not found")
}

func newWorld(t *testing.T) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	w := &world{
		t: t, ctx: ctx,
		mysql: testserver.NewMySQL(t, testserver.MySQLOptions{}),
		redis: testserver.NewRedis(t, testserver.RedisOptions{Args: []string{"--notify-keyspace-events", "Ex"}}),
	}
	w.sql(w.read("schema.sql"))
	w.must(w.mysql.Grant(ctx, "localcache"))
	w.unstale = testserver.NewProgram(t, w.read("rules.toml"))
	w.unstale.Env = []string{"MYSQL_URL=" + w.mysql.URL(), "REDIS_URL=" + w.redis.URL()}
	w.must(w.unstale.Start(ctx))

	var err error
	w.binary, err = testserver.Build(ctx, "./examples/localcache", "localcache")
	w.must(err)
	w.a, w.b = w.newShop(), w.newShop()
	return w
}

func (w *world) newShop() *shopProcess {
	port, err := testserver.FreePort(w.ctx)
	w.must(err)
	shop := &shopProcess{address: testserver.Loopback(port), saveFile: filepath.Join(w.t.TempDir(), "cache.json")}
	w.start(shop)
	w.t.Cleanup(func() { shop.Kill() })
	return shop
}

func (w *world) start(shop *shopProcess) {
	var err error
	shop.Process, err = testserver.StartProcess(exec.CommandContext(w.ctx, w.binary,
		"-listen", shop.address, "-save", shop.saveFile, "-ttl", "1h",
		"-mysql", "root@tcp("+w.mysql.Addr()+")/localcache", "-redis", w.redis.URL()))
	w.must(err)
	w.await(shop, 0, "404 page not found")
}

// warmUp leaves both shops at the stream's end, with products 1 to 3 in their local caches.
func (w *world) warmUp() {
	w.must(w.unstale.CatchUp(w.ctx, w.mysql))
	marker := fmt.Sprint(time.Now().UnixNano())
	w.sql("REPLACE INTO localcache.products VALUES (4, 'before')")
	w.await(w.a, 4, "before (from local)")
	w.await(w.b, 4, "before (from local)")
	w.sql("REPLACE INTO localcache.products VALUES (4, '" + marker + "')")
	w.must(w.unstale.CatchUp(w.ctx, w.mysql))
	for _, shop := range []*shopProcess{w.a, w.b} {
		w.await(shop, 4, marker+" (from local)")
		for id := 1; id <= 3; id++ {
			w.await(shop, id, "(from local)")
		}
	}
}

func (w *world) check(shop *shopProcess, id int, want string) error {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, fmt.Sprintf("http://%s/products/%d", shop.address, id), nil)
	w.must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	if !strings.Contains(string(body), want) {
		err = fmt.Errorf("product %d is %q, want %q", id, body, want)
	}
	return errors.Join(err, response.Body.Close())
}

func (w *world) expect(shop *shopProcess, id int, want string) {
	w.t.Helper()
	w.must(w.check(shop, id, want))
}

func (w *world) await(shop *shopProcess, id int, want string) {
	w.t.Helper()
	w.must(shop.Until(w.ctx, func() error { return w.check(shop, id, want) }))
}

func (w *world) sql(statements string) {
	w.t.Helper()
	w.must(w.mysql.Exec(w.ctx, statements))
}

func (w *world) read(path string) string {
	text, err := os.ReadFile(path)
	w.must(err)
	return string(text)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
