// Command bench measures unstale beside a batched go-mysql canal handler, on
// real servers that it starts on loopback.
//
// Each workload writes a backlog once, while nothing reads it. The two programs
// then replay it in turns, timed from process start until the last key is gone.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"unstale/internal/testserver"
)

// A measure is anything but a replayed backlog. It prints its own result.
type measure struct {
	name string
	take func(context.Context, settings) error
}

var (
	workloads = slices.Concat(standard, wide, huge)
	measures  = []measure{
		{"latency", measureLatency}, {"sustained", measureSustained}, {"schema", measureLargeSchema}, {"sweep-latency", measureSweepLatency},
	}
	groups = map[string][]string{
		"standard": append(namesOf(standard), "latency"),
		"wide":     append(namesOf(wide), "sustained", "schema"),
		"huge":     append(namesOf(huge), "sweep-latency"),
	}
)

type settings struct {
	rounds            int
	scale             float64
	program, baseline string // paths of the two binaries
}

func main() {
	log.SetFlags(0)
	var s settings
	names := flag.String("workloads", "standard", "what to measure, as a comma list of names or of the groups standard, wide and huge")
	flag.IntVar(&s.rounds, "rounds", 3, "runs of each program; the median counts")
	flag.Float64Var(&s.scale, "scale", 1, "size of each backlog, against the standard one")
	flag.StringVar(&s.program, "program", "", "the unstale binary (default: build it)")
	flag.Parse()
	if s.rounds < 1 || s.scale <= 0 {
		log.Fatal("bench: -rounds and -scale must be above zero")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, strings.Split(*names, ","))
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, s settings, asked []string) error {
	known := slices.Concat(groups["standard"], groups["wide"], groups["huge"])
	var names []string
	for _, name := range asked {
		if groups[name] == nil && !slices.Contains(known, name) {
			return fmt.Errorf("no workload is named %q: choose from %s", name, strings.Join(known, ", "))
		}
		names = append(append(names, name), groups[name]...)
	}
	if err := s.build(ctx); err != nil {
		return err
	}

	var results []throughput
	for _, w := range workloads {
		if slices.Contains(names, w.name) {
			result, err := measureThroughput(ctx, s, w)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			results = append(results, result)
		}
	}
	if err := printThroughput(os.Stdout, results); err != nil {
		return err
	}

	for _, m := range measures {
		if slices.Contains(names, m.name) {
			if err := m.take(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	return nil
}

func (s *settings) build(ctx context.Context) (err error) {
	if s.program == "" {
		s.program, err = testserver.Binary()
	} else {
		s.program, err = filepath.Abs(s.program)
	}
	if err == nil {
		s.baseline, err = testserver.Build(ctx, "./internal/bench/baseline", "baseline")
	}
	return err
}

func (s *settings) scaled(n int) int { return int(float64(n) * s.scale) }

func namesOf(list []workload) (names []string) {
	for _, w := range list {
		names = append(names, w.name)
	}
	return names
}
