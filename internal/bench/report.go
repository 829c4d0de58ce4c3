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
		ratio, target, baselineMemory := "-", "-", "-"
		if times := r.baseline.times.median().Seconds() / took; times > 0 {
			ratio, baselineMemory = fmt.Sprintf("%.1fx", times), megabytes(r.baseline.peakRSS)
			if r.workload.target > 0 {
				target = fmt.Sprintf("%gx %s", r.workload.target, verdict(times >= r.workload.target && r.unstale.peakRSS <= memoryTarget))
			}
		}
		limit := max(r.reading.median(), r.deleting.median()).Seconds()
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%.0f%%\n",
			r.workload.name, r.changes, r.rate(r.unstale.times), r.rate(r.baseline.times), ratio, target,
			megabytes(r.unstale.peakRSS), baselineMemory, r.rate(r.reading), r.rate(r.deleting), 100*limit/took)
	}
	fmt.Fprintf(table, "\nRates are rows a second, median of the rounds. Memory is the highest peak; a target is met only within %g MB.\n", memoryTarget/megabyte)
	return table.Flush()
}

func (t *throughput) rate(times durations) string {
	if len(times) == 0 {
		return "-"
	}
	rate := float64(t.changes) / times.median().Seconds()
	if rate < 10_000 {
		return fmt.Sprintf("%.0f", rate)
	}
	return fmt.Sprintf("%.0fk", rate/1000)
}

func megabytes(bytes uint64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/megabyte) }

func printLatency(out io.Writer, l latency) {
	fmt.Fprintf(out, "\nFrom COMMIT sent to key gone, at a light load (%d commits each):\n", len(l.unstale))
	fmt.Fprintf(out, "  unstale   %s\n  baseline  %s\n", l.unstale.summary(), l.baseline.summary())
	fmt.Fprintf(out, "  target    a median no longer than the baseline's: %s\n", verdict(l.unstale.median() <= l.baseline.median()))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (d durations) summary() string {
	return fmt.Sprintf("median %v, 99th percentile %v", d.median().Round(time.Microsecond), d.quantile(0.99).Round(time.Microsecond))
}
