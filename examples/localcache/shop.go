package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const keyPrefix = "product:"

// shop reads products through the local cache, then Redis, then MySQL.
// It never invalidates anything itself.
type shop struct {
	local *cache
	redis *redis.Client
	db    *sql.DB
	ttl   time.Duration
}

func (s *shop) serveProduct(w http.ResponseWriter, r *http.Request) {
	// The key must spell the id as MySQL does, so "007" becomes "7".
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	key, source := keyPrefix+strconv.Itoa(id), "local"
	name, err := s.local.get(key, func() (string, error) {
		source = "redis"
		name, err := s.redis.Get(r.Context(), key).Result()
		if errors.Is(err, redis.Nil) {
			source = "mysql"
			return s.fill(r.Context(), key)
		}
		return name, err
	})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintf(w, "%s (from %s)\n", name, source) // fails only when the client has gone
	}
}

// fill copies a product from MySQL to Redis. NX leaves alone what another process has put there since.
func (s *shop) fill(ctx context.Context, key string) (name string, err error) {
	row := s.db.QueryRowContext(ctx, "SELECT name FROM products WHERE id = ?", strings.TrimPrefix(key, keyPrefix))
	if err := row.Scan(&name); err != nil {
		return "", err
	}
	return name, s.redis.SetNX(ctx, key, name, s.ttl).Err()
}

// rewarm loads an expired key again. Every process hears of the expiry, and the first to claim it does the work.
func (s *shop) rewarm(ctx context.Context, key, entryID string) {
	claimed, err := s.redis.SetNX(ctx, "rewarm:"+entryID, "", time.Minute).Result()
	if claimed {
		_, err = s.fill(ctx, key)
	}
	if err != nil {
		log.Printf("cannot load an expired key again: %v", err)
	} else if claimed {
		log.Print("loaded an expired key again")
	}
}
