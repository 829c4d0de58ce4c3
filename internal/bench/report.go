package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

const (
	megabyte     = 1e6
	memoryTarget = 64 * megabyte
)

func printThroughput(out io.Writer, results []throughput) error {
	if len(results) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nworkload\trows\tunstale\tbaseline\tratio\ttarget\tmemory\tbaseline's\tread only\tdelete only\tshare of limit")
	for _, r := range results {
		took := r.unstale.times.median().Seconds()
		ratio := r.baseline.times.median().Seconds() / took
		limit := max(r.reading.median(), r.deleting.median()).Seconds()
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.1fx\t%gx %s\t%.0f MB %s\t%.0f MB\t%s\t%s\t%.0f%%\n",
			r.workload.name, r.changes, r.rate(r.unstale.times), r.rate(r.baseline.times),
			ratio, r.workload.target, verdict(ratio >= r.workload.target),
			float64(r.unstale.peakRSS)/megabyte, verdict(r.unstale.peakRSS <= memoryTarget), float64(r.baseline.peakRSS)/megabyte,
			r.rate(r.reading), r.rate(r.deleting), 100*limit/took)
	}
	fmt.Fprintf(table, "\nRates are rows a second, median of the rounds. Memory is the highest peak; its target is %g MB.\n", memoryTarget/megabyte)
	return table.Flush()
}

func (t *throughput) rate(times durations) string {
	return fmt.Sprintf("%.0fk", float64(t.changes)/times.median().Seconds()/1000)
}

func printLatency(out io.Writer, l latency) {
	describe := func(d durations) string {
		return fmt.Sprintf("median %v, 99th percentile %v", d.median().Round(time.Microsecond), d.quantile(0.99).Round(time.Microsecond))
	}
	fmt.Fprintf(out, "\nFrom COMMIT sent to key gone, at a light load (%d commits each):\n", len(l.unstale))
	fmt.Fprintf(out, "  unstale   %s\n  baseline  %s\n", describe(l.unstale), describe(l.baseline))
	fmt.Fprintf(out, "  target    a median no longer than the baseline's: %s\n", verdict(l.unstale.median() <= l.baseline.median()))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
