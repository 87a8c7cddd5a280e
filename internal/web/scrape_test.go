package web

import (
	"bytes"
	"flag"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"qosd/internal/snapshot"
	"qosd/internal/web/metrics"
	"qosd/internal/web/webtest"
	"qosd/series"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// everything returns a snapshot that has a series of every family, except those of headroom.
func everything() *snapshot.Snapshot {
	s := webtest.Snapshot(1, 1, 0)
	own := *webtest.Target(s, "vm0/service0/throughput")
	own.Name, own.Objective = "vm0/service0/cart_errors", 30
	s.Targets, s.Declared = append(s.Targets, own), series.Declared{"cart_errors": series.HigherIsWorse}
	maps.Copy(s.Sample.Values, map[series.Name]float64{"vm0/sessions": 42, "@host/memory": 1 << 34, "@host/memory_limit": 1 << 36, "far/cpu": 1})
	s.Sample.VMs = append(s.Sample.VMs, series.VM{Name: "far", Remote: true})
	return s
}

func scrape(t rapid.TB, s *snapshot.Snapshot, detail metrics.Detail) string {
	t.Helper()
	server := New(Options{Detail: string(detail)})
	server.Publish(s)
	return request(server, "GET", "/metrics").Body.String()
}

// parse checks what Prometheus and promtool check: the syntax, that no series repeats, and the names.
func parse(t rapid.TB, text string) []*dto.MetricFamily {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	byName, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	gatherer := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return slices.Collect(maps.Values(byName)), nil })
	families, err := prometheus.Gatherers{gatherer}.Gather()
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
	return families
}

func TestMetricsMatchGoldenFile(t *testing.T) {
	const path = "testdata/metrics.txt"
	got, err := metrics.Text(everything(), metrics.Standard)
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, path), string(got)); diff != "" {
		t.Errorf("run with -update if this is meant (-want +got):\n%s", diff)
	}
}

func read(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	var all bytes.Buffer
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return all.String()
}

func TestAServiceHasAtMostFortySeries(t *testing.T) {
	s := webtest.Advised(nil)
	for i := range s.Targets {
		s.Targets[i].Objective = 1
		for j := range s.Targets[i].Outlook {
			s.Targets[i].Outlook[j].MissProbability = 0.1
		}
	}
	text := scrape(t, s, metrics.Standard)
	label := `service_name="` + s.Targets[0].Name.Service() + `"`
	if n := strings.Count(text, label); n > 40 || !strings.Contains(text, "\nqosd_headroom_ratio{") {
		t.Errorf("got %d series, want at most 40 with headroom among them:\n%s", n, text)
	}
}

func TestTheObjectiveMostAtRiskIsExported(t *testing.T) {
	s := webtest.Snapshot(1, 1, 0)
	webtest.Target(s, "vm0/service0/availability").Outlook[1].MissProbability = 0.8
	text := scrape(t, s, metrics.Standard)
	for _, want := range []string{`qos="availability",horizon="5m"} 0.8`, `qos="response_time",horizon="15m"} 0.01`} {
		if !strings.Contains(text, want) {
			t.Errorf("no series ends in %s", want)
		}
	}
}

func TestAnUnknownValueHasNoSeries(t *testing.T) {
	s := webtest.Snapshot(1, 1, 0)
	target := webtest.Target(s, "vm0/service0/response_time")
	target.Actual, target.Expected.Estimate = math.NaN(), snapshot.Unknown()
	if text := scrape(t, s, metrics.Full); strings.Contains(text, "NaN") || strings.Contains(text, "\nqosd_response_time_seconds") {
		t.Error(text)
	}
}

func TestHostileNamesStayValidAndApart(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", `"`, `\`, "\n", `\n`, "\xff", "\xfe", `\xff`, "\ufffd", "\x00", "}", ",", "é", "\u202e"})
	word := rapid.Map(rapid.SliceOfN(pieces, 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.Custom(func(t *rapid.T) string { return word.Draw(t, "vm") + "/" + word.Draw(t, "service") })
		ids := rapid.SliceOfNDistinct(id, 1, 3, rapid.ID).Draw(t, "services")
		text := scrape(t, webtest.Named(0, ids...), metrics.Standard)
		parse(t, text)
		if n := strings.Count(text, "\nqosd_response_time_seconds{"); n != len(ids) {
			t.Fatalf("got %d series for %d services", n, len(ids))
		}
	})
}

func TestAStaleSampleIsNotExported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := New(Options{})
		server.Publish(webtest.Snapshot(1, 1, 0))
		for _, fresh := range []bool{true, false} {
			time.Sleep(2 * webtest.Interval)
			text := request(server, "GET", "/metrics").Body.String()
			if strings.Contains(text, "qosd_response_time_seconds") != fresh || strings.Contains(text, "\nqosd_sample_fresh 1") != fresh {
				t.Errorf("want fresh = %v:\n%s", fresh, text)
			}
			if stale := strings.Contains(request(server, "GET", "/api/v1/status").Body.String(), `"stale":true`); stale == fresh {
				t.Errorf("the status says stale = %v", stale)
			}
		}
	})
}

// exported returns the names of all the families at a level of detail.
func exported(t *testing.T, detail metrics.Detail) map[string]bool {
	names := map[string]bool{}
	for _, s := range []*snapshot.Snapshot{everything(), webtest.Advised(nil)} {
		for _, f := range parse(t, scrape(t, s, detail)) {
			names[f.GetName()] = true
		}
	}
	return names
}

func TestEveryMetricIsDocumented(t *testing.T) {
	manual := read(t, "../../docs/metrics.md")
	ofQoS := regexp.MustCompile(`^qosd_(?:response_time|throughput|availability|declared_qos)(_expected|_forecast|_objective)?(_low|_high)?.*`)
	for name := range exported(t, metrics.Full) {
		if name = ofQoS.ReplaceAllString(name, "qosd_QOS$1${2}_UNIT"); strings.HasPrefix(name, "qosd_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}

func TestDashboardsAndAlertsUseStandardMetrics(t *testing.T) {
	names := exported(t, metrics.Standard)
	names["qosd_store_up"] = true // the agent's own
	queries := read(t, "../../deploy/grafana/dashboards/*.json") + read(t, "../../deploy/prometheus/alerts.yml")
	for _, name := range regexp.MustCompile(`qosd_\w+`).FindAllString(queries, -1) {
		if !names[name] {
			t.Errorf("%s is not exported by default", name)
		}
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	runbooks := read(t, "../../docs/runbooks.md")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "../../deploy/prometheus/alerts.yml"), -1) {
		if !strings.Contains(runbooks, "\n## "+alert[1]+"\n") {
			t.Errorf("docs/runbooks.md lacks %s", alert[1])
		}
	}
}
