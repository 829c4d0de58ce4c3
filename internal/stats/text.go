package stats

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// WriteText renders the snapshot for a terminal.
func (s Snapshot) WriteText(w io.Writer) error {
	verdict, reason := s.Verdict()
	sections := []table{
		{{strings.ToUpper(string(verdict)), reason}},
		s.overviewTable(), s.ruleTable(), s.sweepTable(), s.errorTable(),
	}
	var text []string
	for _, section := range sections {
		if len(section) > 0 {
			text = append(text, section.String())
		}
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(columns, strings.Join(text, "\n")); err != nil {
		return err
	}
	return columns.Flush()
}

func (s Snapshot) overviewTable() table {
	t := table{
		{"name", s.Name},
		{"copy", fmt.Sprintf("%s, version %s, up %s", s.Copy, s.Version, s.ago(s.Started))},
	}
	if s.Position != "" {
		t = append(t, []string{"position", s.Position})
	}
	if s.Active {
		t = append(t, []string{"lag", fmt.Sprintf("%s (%s with repeats)", rounded(seconds(s.LagSeconds)), rounded(seconds(s.UnacknowledgedSeconds)))})
	}
	if !s.LastHeard.IsZero() {
		t = append(t, []string{"last heard", s.ago(s.LastHeard).String() + " ago"})
	}
	if s.SweepsWaiting > 0 {
		t = append(t, []string{"sweeps waiting", fmt.Sprint(s.SweepsWaiting)})
	}
	for _, link := range s.Links {
		state := "DOWN"
		if link.Up {
			state = "up"
		}
		t = append(t, []string{link.Kind, link.Name + " is " + state})
	}
	return t
}

func (s Snapshot) ruleTable() table {
	var t table
	for _, r := range s.Rules {
		byRepeat := fmt.Sprint(r.RemovedByRepeat)
		if r.NeverRemoved() {
			byRepeat += "  <- never removed a key"
		}
		t = append(t, []string{r.Label, fmt.Sprint(r.Rows), fmt.Sprint(r.Keys), fmt.Sprint(r.Removed), byRepeat})
	}
	return t.headed("RULE", "ROWS", "KEYS SENT", "REMOVED", "BY REPEAT")
}

func (s Snapshot) sweepTable() table {
	var t table
	for _, sweep := range s.Sweeps {
		t = append(t, []string{
			sweep.Target, fmt.Sprintf("%d of %d", sweep.Scanned, sweep.Total), fmt.Sprint(sweep.Matched),
			s.ago(sweep.Started).String(), strings.Join(sweep.Rules, ", "),
		})
	}
	return t.headed("SWEEP OF", "SCANNED", "MATCHED", "RUNNING", "RULES")
}

func (s Snapshot) errorTable() table {
	var t table
	for _, e := range s.RecentErrors {
		t = append(t, []string{s.ago(e.Time).String() + " ago", e.Part, fmt.Sprint(e.Count), e.Message})
	}
	return t.headed("ERROR", "PART", "TIMES", "MESSAGE")
}

func (s Snapshot) ago(t time.Time) time.Duration { return rounded(s.Time.Sub(t)) }

// table is rows of cells.
type table [][]string

func (t table) headed(heads ...string) table {
	if len(t) == 0 {
		return nil
	}
	return append(table{heads}, t...)
}

// String separates the cells for a tabwriter.
func (t table) String() string {
	var b strings.Builder
	for _, row := range t {
		separator := ""
		for _, cell := range row {
			b.WriteString(separator + strings.Map(harmless, cell))
			separator = "\t"
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// harmless keeps a name from the database from steering the terminal.
func harmless(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsGraphic(r):
		return r
	default:
		return unicode.ReplacementChar
	}
}
