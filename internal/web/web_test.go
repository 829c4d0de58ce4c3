package web

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"unstale/internal/stats"
)

func healthy() stats.Snapshot {
	now := time.Unix(1_800_000_000, 0).UTC()
	return stats.Snapshot{
		Time: now, Started: now.Add(-time.Hour), LastHeard: now,
		Name: "shop", Version: "1.2.3", Copy: "host:7", Active: true, Position: "binlog.000002:4",
		LagSeconds: 0.25, UnacknowledgedSeconds: 1.25,
		Links: []stats.Link{
			{Kind: "mysql", Name: "db:3306", Up: true},
			{Kind: "replica", Name: "r1:3306"},
			{Kind: "redis", Name: "default", Up: true},
		},
		Rules: []stats.Rule{
			{Label: "shop.products", Rows: 1000, Keys: 3000, Removed: 2000, RemovedByRepeat: 7},
			{Label: "shop.brands", Rows: 5, Keys: 5},
		},
		Latency: stats.Histogram{Bounds: []float64{0.001, 1}, Counts: []uint64{3, 4}, Count: 5, Sum: 9},
		Sweeps: []stats.Sweep{
			{Target: "default", Rules: []string{"shop.products"}, Started: now, Scanned: 25, Total: 100, Matched: 3},
			{Target: "default", Rules: []string{"shop.brands"}, Started: now, Scanned: 50, Total: 100},
		},
		SweepsByCause: map[string]uint64{"truncate": 2},
		ErrorsByPart:  map[string]uint64{"redis": 4},
		RecentErrors:  []stats.Error{{Time: now, Part: "redis", Message: "connection refused", Count: 4}},
	}
}

func request(t *testing.T, s stats.Snapshot, method, path string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	Handler(func() stats.Snapshot { return s }).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), method, path, nil))
	return response
}

func TestStatusCodes(t *testing.T) {
	standby, behind, down := healthy(), healthy(), healthy()
	standby.Active = false
	behind.LagSeconds = 100
	down.Links[0].Up = false
	for i, test := range []struct {
		snapshot     stats.Snapshot
		method, path string
		want         int
	}{
		{healthy(), "GET", "/readyz", 200},
		{standby, "GET", "/readyz", 200},
		{behind, "GET", "/readyz", 200},
		{down, "GET", "/readyz", 503},
		{stats.Snapshot{}, "GET", "/readyz", 503},
		{down, "GET", "/healthz", 200},
		{stats.Snapshot{}, "GET", "/metrics", 200},
		{healthy(), "POST", "/", 405},
		{healthy(), "GET", "/other", 404},
	} {
		if got := request(t, test.snapshot, test.method, test.path).Code; got != test.want {
			t.Errorf("%d: %s %s gave %d, want %d", i, test.method, test.path, got, test.want)
		}
	}
}

func TestStatusDecodesToTheSnapshot(t *testing.T) {
	var got stats.Snapshot
	err := json.Unmarshal(request(t, healthy(), "GET", "/status.json").Body.Bytes(), &got)
	if err != nil || !reflect.DeepEqual(got, healthy()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMetrics(t *testing.T) {
	s := healthy()
	s.Links = append(s.Links, s.Links[1])
	s.Rules = append(s.Rules, stats.Rule{Label: "a\"b\n"}, stats.Rule{Label: "\xff"})
	text := request(t, s, "GET", "/metrics").Body.String()
	for _, want := range []string{
		`unstale_active{name="shop"} 1`,
		`unstale_lag_seconds 0.25`,
		`unstale_unacknowledged_seconds 1.25`,
		`unstale_last_heard_timestamp_seconds 1.8e+09`,
		`unstale_link_up{kind="replica",server="r1:3306"} 0`,
		`unstale_rows_total{rule="shop.products"} 1000`,
		`unstale_rows_total{rule="a\"b\n"} 0`,
		`unstale_keys_sent_total{rule="shop.products"} 3000`,
		`unstale_keys_removed_total{rule="shop.products"} 2000`,
		`unstale_keys_removed_by_repeat_total{rule="shop.products"} 7`,
		`unstale_commit_to_delete_seconds_bucket{le="1"} 4`,
		`unstale_commit_to_delete_seconds_bucket{le="+Inf"} 5`,
		`unstale_sweeps_total{cause="truncate"} 2`,
		`unstale_sweep_scanned_keys{target="default"} 75`,
		`unstale_errors_total{part="redis"} 4`,
	} {
		if !strings.Contains(text, "\n"+want+"\n") {
			t.Errorf("no line %s", want)
		}
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
}

func TestServeEndsWithItsContext(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() { done <- Serve(ctx, listener, healthy) }()

	get, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+listener.Addr().String(), nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(get)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("the policy is %q", policy)
	}
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
