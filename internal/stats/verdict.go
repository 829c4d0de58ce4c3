package stats

import (
	"fmt"
	"time"
)

// Verdict is the state of a copy in one word.
type Verdict string

// The verdicts.
const (
	Fresh        Verdict = "fresh"
	Behind       Verdict = "behind"
	Disconnected Verdict = "disconnected"
	Standby      Verdict = "standby"
)

// BehindAfter is how long a stale key may wait before its copy counts as behind.
const BehindAfter = 5 * time.Second

// Verdict judges the copy, and gives the reason in a sentence.
func (s Snapshot) Verdict() (verdict Verdict, reason string) {
	if len(s.Links) == 0 {
		return Disconnected, "Not yet connected to MySQL and Redis."
	}
	for _, link := range s.Links {
		// A replica that is down delays only its own repeats.
		if !link.Up && link.Kind != "replica" {
			return Disconnected, fmt.Sprintf("The %s link (%s) is down.", link.Kind, link.Name)
		}
	}
	switch lag := seconds(s.LagSeconds); {
	case !s.Active && s.Holder == "":
		return Standby, "Waiting to become the active copy."
	case !s.Active:
		return Standby, fmt.Sprintf("Ready to take over from %s.", s.Holder)
	case lag > BehindAfter:
		return Behind, fmt.Sprintf("Changes from up to %s ago have not reached the cache.", rounded(lag))
	}
	for _, sweep := range s.Sweeps {
		if age := s.Time.Sub(sweep.Started); age > BehindAfter {
			return Behind, fmt.Sprintf("A sweep of %s has run for %s. Keys that it has yet to reach may be stale.", sweep.Target, rounded(age))
		}
	}
	return Fresh, "The cache is keeping up with MySQL."
}

// NeverRemoved is the mark of a misspelt template: keys were sent, and none was cached.
func (r Rule) NeverRemoved() bool { return r.Keys > 0 && r.Removed == 0 }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}
