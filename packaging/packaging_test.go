package packaging

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"unstale/internal/config"
	"unstale/internal/stats"
	"unstale/internal/web"
)

// names is a set of labels.
type names map[string]bool

// exposed lists each series of /metrics with its labels, as Prometheus stores them.
func exposed(t *testing.T) map[string]names {
	t.Helper()
	handler := web.Handler(func() stats.Snapshot {
		return stats.Snapshot{
			LastHeard: time.Now(), Links: make([]stats.Link, 1), Rules: make([]stats.Rule, 1), Sweeps: make([]stats.Sweep, 1),
			SweepsByCause: map[string]uint64{"truncate": 1}, ErrorsByPart: map[string]uint64{"redis": 1},
		}
	})
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	series := map[string]names{"up": {"job": true, "instance": true}}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)(.*)`).FindAllStringSubmatch(response.Body.String(), -1) {
		series[line[1]] = maps.Clone(series["up"])
		for _, label := range labelMatcher.FindAllStringSubmatch(line[2], -1) {
			series[line[1]][label[1]] = true
		}
	}
	return series
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// decode reads the first document of a YAML or JSON file.
func decode[T any](t *testing.T, path string) (decoded T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(t, path)), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

var (
	labelMatcher  = regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"`)
	labelList     = regexp.MustCompile(`\b(?:by|on|without|ignoring) \(([^)]*)\)`)
	labelInText   = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	notMetricName = regexp.MustCompile(labelList.String() + `|\{[^}]*\}|\[[^]]*\]|\w+\(|\b(?:and|or|unless|sum|max)\b`)
	word          = regexp.MustCompile(`\b[a-z_]\w*`)
)

// checkQuery checks the metrics and labels of a PromQL query, and the labels of the text shown with it.
func checkQuery(t *testing.T, series map[string]names, query, text string) {
	t.Helper()
	available := names{}
	for _, metric := range word.FindAllString(notMetricName.ReplaceAllString(query, " "), -1) {
		if series[metric] == nil {
			t.Errorf("%s: there is no metric %s", query, metric)
		}
		maps.Copy(available, series[metric])
	}
	if len(available) == 0 {
		t.Errorf("%q names no metric", query)
	}
	for _, pattern := range []*regexp.Regexp{labelMatcher, labelList, labelInText} {
		for _, match := range pattern.FindAllStringSubmatch(query+text, -1) {
			for _, label := range word.FindAllString(match[1], -1) {
				if !available[label] {
					t.Errorf("%s: there is no label %s", query, label)
				}
			}
		}
	}
}

func TestAlertsUseRealMetrics(t *testing.T) {
	type alert struct {
		Alert, Expr string
		Annotations struct{ Summary, Description string }
	}
	series, manual := exposed(t), read(t, "../docs/monitoring.md")
	for _, a := range decode[struct{ Groups []struct{ Rules []alert } }](t, "alerts.yml").Groups[0].Rules {
		checkQuery(t, series, a.Expr, a.Annotations.Summary+a.Annotations.Description)
		if !strings.Contains(manual, "`"+a.Alert+"`") {
			t.Errorf("the manual lacks %s", a.Alert)
		}
	}
}

func TestDashboardUsesRealMetrics(t *testing.T) {
	type query struct {
		Expr   string
		Legend string `yaml:"legendFormat"`
	}
	dashboard := decode[struct {
		Panels     []struct{ Targets []query }
		Templating struct{ List []struct{ Query string } }
	}](t, "dashboard.json")
	series := exposed(t)
	for _, panel := range dashboard.Panels {
		for _, q := range panel.Targets {
			checkQuery(t, series, q.Expr, q.Legend)
		}
	}
	metric, label, _ := strings.Cut(dashboard.Templating.List[1].Query, ",")
	checkQuery(t, series, metric, " by ("+label)
}

func TestManualListsEveryMetric(t *testing.T) {
	manual := read(t, "../docs/monitoring.md")
	histogramPart := regexp.MustCompile(`_(bucket|sum|count)$`)
	for metric := range exposed(t) {
		if strings.HasPrefix(metric, "unstale_") && !strings.Contains(manual, "`"+histogramPart.ReplaceAllString(metric, "")+"`") {
			t.Errorf("the manual lacks %s", metric)
		}
	}
}

func TestSampleConfigurationsLoad(t *testing.T) {
	t.Setenv("MYSQL_PASSWORD", "x")
	for _, text := range []string{
		decode[struct{ Data map[string]string }](t, "kubernetes.yaml").Data["rules.toml"],
		regexp.MustCompile(`(?m)^# (\[\[|\w+ = "shop|keys)`).ReplaceAllString(read(t, "rules.toml"), "$1"),
	} {
		path := filepath.Join(t.TempDir(), "rules.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); err != nil {
			t.Error(err)
		}
	}
}
