// Package web serves what an operator looks at: the status page, the metrics
// and the probes. All of it is read-only, and made from a stats.Snapshot.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"unstale/internal/stats"
)

//go:embed page
var page embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Serve answers on l until ctx ends, and then returns nil.
func Serve(ctx context.Context, l net.Listener, snapshot func() stats.Snapshot) error {
	server := &http.Server{
		Handler:      Handler(snapshot),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  2 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve http on %s: %w", l.Addr(), err)
	}
	return nil
}

// Handler serves every endpoint. It calls snapshot from many goroutines.
func Handler(snapshot func() stats.Snapshot) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, page, "page/index.html")
	})
	mux.Handle("GET /page/{file}", http.FileServerFS(page))
	mux.Handle("GET /metrics", metricsHandler(snapshot))
	mux.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
		writeStatus(w, snapshot())
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeLine(w, http.StatusOK, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if verdict, reason := snapshot().Verdict(); verdict == stats.Disconnected {
			writeLine(w, http.StatusServiceUnavailable, reason)
		} else {
			writeLine(w, http.StatusOK, string(verdict))
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// status is a snapshot with the judgements on it, so that the page makes none of its own.
type status struct {
	Verdict      stats.Verdict `json:"verdict"`
	Reason       string        `json:"reason"`
	NeverRemoved []string      `json:"never_removed"` // labels of rules
	stats.Snapshot
}

func writeStatus(w http.ResponseWriter, snapshot stats.Snapshot) {
	s := status{Snapshot: snapshot, NeverRemoved: []string{}}
	s.Verdict, s.Reason = snapshot.Verdict()
	for _, rule := range snapshot.Rules {
		if rule.NeverRemoved() {
			s.NeverRemoved = append(s.NeverRemoved, rule.Label)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s) // fails only when the client has gone
}

func writeLine(w http.ResponseWriter, code int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = fmt.Fprintln(w, line) // fails only when the client has gone
}
