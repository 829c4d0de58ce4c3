// Localcache is a shop's web server with an in-process cache in front of Redis.
// It reads unstale's stream to learn which of its entries have gone stale.
// docs/notifications.md shows how to run two of them.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"log"
	"net/http"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

var (
	address  = flag.String("listen", "127.0.0.1:8001", "address to serve on")
	mysqlDSN = flag.String("mysql", "root@tcp(127.0.0.1:3306)/localcache", "the shop's database")
	redisURL = flag.String("redis", "redis://127.0.0.1:6379/0", "the shared cache")
	stream   = flag.String("stream", "cache:invalidate", "notify.stream in rules.toml")
	saveFile = flag.String("save", "", "file that keeps the local cache over a restart")
	ttl      = flag.Duration("ttl", time.Minute, "how long Redis keeps a product")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	db, err := sql.Open("mysql", *mysqlDSN)
	if err != nil {
		return err
	}
	options, err := redis.ParseURL(*redisURL)
	if err != nil {
		return errors.New("-redis is not a URL such as redis://127.0.0.1:6379/0")
	}
	shop := &shop{local: newCache(), redis: redis.NewClient(options), db: db, ttl: *ttl}
	follower := &follower{redis: shop.redis, stream: *stream, cursor: streamStart, local: shop.local, rewarm: shop.rewarm}
	if err := restore(*saveFile, follower); err != nil {
		return err
	}
	if err := follower.catchUp(ctx); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /products/{id}", shop.serveProduct)
	server := &http.Server{Addr: *address, Handler: mux, ReadTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(server.ListenAndServe)
	group.Go(func() error {
		follower.follow(ctx)
		return server.Close()
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return save(*saveFile, follower)
}
