package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"unstale/internal/stats"
)

func metricsHandler(snapshot func() stats.Snapshot) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(snapshot),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	// One bad series, such as a replica listed twice, must not hide the lag.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// collector turns one snapshot into metrics. Label values come from the
// configuration or from fixed lists, never from rows or keys, so they are bounded.
type collector func() stats.Snapshot

// Describe sends nothing, which lets Collect define each metric where it gets its value.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, m := c(), metrics(out)
	m.state(s)
	m.rules(s.Rules)
	m.latency(s.Latency)
	m.sweeps(s)
	for part, count := range s.ErrorsByPart {
		m.counter("errors_total", "Failures, by the part that had them.", count, labels{"part": part})
	}
}

type (
	metrics chan<- prometheus.Metric
	labels  = prometheus.Labels
)

func (m metrics) state(s stats.Snapshot) {
	m.gauge("build_info", "Always 1.", 1, labels{"version": s.Version})
	m.gauge("active", "1 for the copy that works, 0 for a standby.", oneIf(s.Active), labels{"name": s.Name})
	m.gauge("lag_seconds", "Age of the oldest commit whose keys are not yet deleted.", s.LagSeconds, nil)
	m.gauge("unacknowledged_seconds", "Age of the oldest commit with any work left, repeats included.", s.UnacknowledgedSeconds, nil)
	if !s.LastHeard.IsZero() {
		m.gauge("last_heard_timestamp_seconds", "When MySQL last sent an event or a heartbeat.", float64(s.LastHeard.UnixMilli())/1000, nil)
	}
	for _, link := range s.Links {
		m.gauge("link_up", "1 while the server answers.", oneIf(link.Up), labels{"kind": link.Kind, "server": link.Name})
	}
}

func (m metrics) rules(rules []stats.Rule) {
	for _, r := range rules {
		rule := labels{"rule": r.Label}
		m.counter("rows_total", "Changed rows that fired the rule.", r.Rows, rule)
		m.counter("keys_sent_total", "Keys sent to Redis, repeats apart.", r.Keys, rule)
		m.counter("keys_removed_total", "Keys that were cached, and that a delete, repeat or sweep removed.", r.Removed, rule)
		m.counter("keys_removed_by_repeat_total", "Keys that were cached again by the time of a repeat.", r.RemovedByRepeat, rule)
	}
}

func (m metrics) latency(h stats.Histogram) {
	buckets := make(map[float64]uint64, len(h.Bounds))
	for i, bound := range h.Bounds {
		buckets[bound] = h.Counts[i]
	}
	desc := describe("commit_to_delete_seconds", "Time from a commit to its keys being deleted, once for each batch.", nil)
	m.send(prometheus.NewConstHistogram(desc, h.Count, h.Sum, buckets))
}

func (m metrics) sweeps(s stats.Snapshot) {
	for cause, count := range s.SweepsByCause {
		m.counter("sweeps_total", "Sweeps asked for, by cause.", count, labels{"cause": cause})
	}
	m.gauge("sweeps_waiting", "Sweeps that wait for a pass.", float64(s.SweepsWaiting), nil)
	m.gauge("sweeps_running", "Passes under way.", float64(len(s.Sweeps)), nil)

	byTarget := map[string]stats.Sweep{}
	for _, pass := range s.Sweeps {
		sum := byTarget[pass.Target]
		sum.Scanned += pass.Scanned
		sum.Total += pass.Total
		sum.Matched += pass.Matched
		byTarget[pass.Target] = sum
	}
	for name, sum := range byTarget {
		target := labels{"target": name}
		m.gauge("sweep_scanned_keys", "Keys that the passes under way have scanned.", float64(sum.Scanned), target)
		m.gauge("sweep_size_keys", "Keys that the passes under way set out to scan.", float64(sum.Total), target)
		m.gauge("sweep_matched_keys", "Keys that the passes under way have matched.", float64(sum.Matched), target)
	}
}

func (m metrics) gauge(name, help string, value float64, l labels) {
	m.send(prometheus.NewConstMetric(describe(name, help, l), prometheus.GaugeValue, value))
}

func (m metrics) counter(name, help string, value uint64, l labels) {
	m.send(prometheus.NewConstMetric(describe(name, help, l), prometheus.CounterValue, float64(value)))
}

func (m metrics) send(metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	m <- metric
}

func describe(name, help string, l labels) *prometheus.Desc {
	return prometheus.NewDesc("unstale_"+name, help, nil, l)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
