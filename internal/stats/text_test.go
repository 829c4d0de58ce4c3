package stats

import (
	"strings"
	"testing"
	"time"
)

func TestWriteText(t *testing.T) {
	now := time.Now()
	minuteAgo := now.Add(-time.Minute)
	s := Snapshot{
		Time: now, Started: minuteAgo, Name: "shop", Version: "1.0", Copy: "host:7", Active: true,
		Position: "binlog.000002:4", LagSeconds: 0.25, UnacknowledgedSeconds: 1.25,
		Links:        []Link{{Kind: "mysql", Name: "db:3306", Up: true}, {Kind: "redis", Name: "default"}},
		Rules:        []Rule{{Label: "shop.p", Rows: 1, Keys: 2, Removed: 2, RemovedByRepeat: 1}, {Label: "a\x1b[2J\t\u202eb", Rows: 3, Keys: 3}},
		Sweeps:       []Sweep{{Target: "default", Rules: []string{"shop.p"}, Started: minuteAgo, Scanned: 5, Total: 9, Matched: 4}},
		RecentErrors: []Error{{Time: minuteAgo, Part: "redis", Message: "one\ntwo", Count: 3}},
	}
	const want = `DISCONNECTED  The redis link (default) is down.

name      shop
copy      host:7, version 1.0, up 1m0s
position  binlog.000002:4
lag       250ms (1.25s with repeats)
mysql     db:3306 is up
redis     default is DOWN

RULE      ROWS  KEYS SENT  REMOVED  BY REPEAT
shop.p    1     2          2        1
a�[2J �b  3     3          0        0  <- never removed a key

SWEEP OF  SCANNED  MATCHED  RUNNING  RULES
default   5 of 9   4        1m0s     shop.p

ERROR     PART   TIMES  MESSAGE
1m0s ago  redis  3      one two
`
	var got strings.Builder
	if err := s.WriteText(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, got.String())
	}
}
