package stats

import (
	"testing"
	"time"
)

func TestVerdict(t *testing.T) {
	now := time.Now()
	up := []Link{{Kind: "mysql", Up: true}, {Kind: "redis", Up: true}, {Kind: "replica"}}
	down := []Link{{Kind: "mysql", Up: true}, {Kind: "redis", Up: true}, {Kind: "redis"}}
	for name, test := range map[string]struct {
		snapshot Snapshot
		want     Verdict
	}{
		"starting":         {Snapshot{Active: true}, Disconnected},
		"a replica down":   {Snapshot{Active: true, Links: up, LagSeconds: 1, UnacknowledgedSeconds: 30}, Fresh},
		"lagging":          {Snapshot{Active: true, Links: up, LagSeconds: 6}, Behind},
		"a short sweep":    {Snapshot{Active: true, Links: up, Time: now, Sweeps: []Sweep{{Started: now}}}, Fresh},
		"a long sweep":     {Snapshot{Active: true, Links: up, Time: now, Sweeps: []Sweep{{Started: now.Add(-time.Minute)}}}, Behind},
		"one target down":  {Snapshot{Active: true, Links: down, LagSeconds: 60}, Disconnected},
		"a standby":        {Snapshot{Links: up, LagSeconds: 60}, Standby},
		"a broken standby": {Snapshot{Links: down}, Disconnected},
	} {
		if got, _ := test.snapshot.Verdict(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
