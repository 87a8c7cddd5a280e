package web

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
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

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/slo"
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
	addPercentile(s, "vm0/service0", series.ResponseTimeP99)
	addTrouble(s, "vm0/service0")
	maps.Copy(s.Sample.Values, map[series.Name]float64{
		"vm0/service0/response_time_p50": 0.08, "vm0/service0/response_time_p95_at_least": 0.25, "vm0/service0/slower_than_250ms": 0.1,
		"vm0/throttled": 0.5, "vm0/disk_latency": 0.004, "vm0/swap_in": 1e6, "@host/cpu_pressure": 0.1,
	})
	return s
}

// growing returns a snapshot whose advice rests on six weeks of steady growth.
func growing() *snapshot.Snapshot {
	const step = 30 * time.Minute
	s, random := webtest.Snapshot(1, 1, 0), rand.New(rand.NewPCG(1, 2))
	var history []series.Sample
	for age := 42 * 24 * time.Hour; age >= 0; age -= step {
		load := (1 - age.Hours()/2000) * (0.7 + 0.3*math.Sin(age.Hours()*math.Pi/12)) * (1 + 0.01*random.NormFloat64())
		history = append(history, series.Sample{Time: s.Sample.Time.Add(-age), Values: map[series.Name]float64{
			"vm0/service0/workload": 100 * load, "vm0/service0/throughput": 100 * load, "vm0/service0/response_time": 0.008 / (1 - 0.8*load),
			"vm0/cpu": 0.8 * load, "vm0/cpu_limit": 1, "vm0/threads": 0.8 * load / (1 - 0.8*load), "vm0/threads_limit": 200,
			"vm0/memory": 2 << 30, "vm0/memory_limit": 8 << 30, "@host/cpu": 12 * load, "@host/cpu_limit": 16,
		}})
	}
	s.Advice = capacity.Assess(series.BlockOf(history...), step, s.Sample.VMs, nil)
	return s
}

func TestSizesAndDatesAreExportedAsAdvised(t *testing.T) {
	s := growing()
	sizes, shortages := s.Advice.Sizes(), s.Advice.Shortages()
	if len(sizes) != 1 || len(shortages) < 2 {
		t.Fatalf("got %+v and %+v", sizes, shortages)
	}
	want := []string{fmt.Sprint(`domain_advised_cpu_cores{domain="vm0"} `, sizes[0].Recommended.VCPUs)}
	for _, short := range shortages {
		name := map[string]string{"vm0": `domain_exhaustion_timestamp_seconds{domain="vm0",`, series.Host: "host_exhaustion_timestamp_seconds{"}[short.VM]
		want = append(want, fmt.Sprintf("%sresource=%q} %g", name, short.What, float64(short.Date.Unix())))
	}
	text := scrape(t, s, metrics.Standard)
	for _, line := range want {
		if !strings.Contains(text, "\nqosd_"+line+"\n") {
			t.Errorf("no line is qosd_%s", line)
		}
	}
}

func addPercentile(s *snapshot.Snapshot, service, metric string) {
	own := *webtest.Target(s, series.Name(service+"/"+series.ResponseTime))
	own.Name = own.Name.WithMetric(metric)
	s.Targets = append(s.Targets, own)
}

// addTrouble gives a service an open incident, and a budget for each objective, of which the last burns.
func addTrouble(s *snapshot.Snapshot, service string) {
	s.Budgets = nil
	for _, t := range s.Targets {
		if t.Name.Owner() == service && !math.IsNaN(t.Objective) {
			s.Budgets = append(s.Budgets, slo.Budget{Name: t.Name, Target: 0.99, Remaining: 0.5, BadTotal: 123456789})
		}
	}
	last := &s.Budgets[len(s.Budgets)-1]
	last.Burn, last.BurnRates, last.RunsOut = slo.FastBurn, [...]float64{50, 30, 15, 3, 0.5}, s.Sample.Time.Add(7*time.Hour+time.Second)
	cause := incident.Cause{
		VM: "batch", Kind: incident.Neighbour, Series: "batch/cpu", NextStep: "Move or cap batch.",
		Evidence: []incident.Evidence{{Series: "batch/cpu", Value: new(3.1), Usual: new(0.04)}},
	}
	s.Incidents = []incident.Incident{
		{ID: "ended", End: &s.Sample.Time, Services: []string{service}},
		{
			ID: "open", Start: s.Sample.Time.Add(-time.Minute), Services: []string{service, "worker"}, Requests: 1200,
			Symptoms: []incident.Symptom{{Reason: incident.Missed}}, Causes: []incident.Cause{cause},
		},
	}
}

func scrape(t rapid.TB, s *snapshot.Snapshot, detail metrics.Detail) string {
	t.Helper()
	server := New(Options{Detail: string(detail)})
	server.Publish(s)
	return request(server, "GET", "/metrics").Body.String()
}

// standard is a scrape without the daemon's own metrics, which are slow to gather.
func standard(t rapid.TB, s *snapshot.Snapshot) string {
	t.Helper()
	var text strings.Builder
	if err := metrics.Write(&text, s, metrics.Standard); err != nil {
		t.Fatal(err)
	}
	return text.String()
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
	got := standard(t, everything())
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, path), got); diff != "" {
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

func TestAServiceKeepsToItsSeries(t *testing.T) {
	advised := webtest.Advised(nil)
	service := advised.Targets[0].Name
	rapid.Check(t, func(t *rapid.T) {
		s := *advised
		s.Targets = slices.Clone(s.Targets)
		for _, p := range series.Percentiles() {
			if rapid.Bool().Draw(t, p.Name) {
				addPercentile(&s, service.Owner(), p.Name)
			}
		}
		for i := range s.Targets {
			if s.Targets[i].Objective = 1; i > 0 && rapid.Bool().Draw(t, "no objective") {
				s.Targets[i].Objective = math.NaN()
			}
		}
		addTrouble(&s, service.Owner())
		remaining := 1
		if slices.ContainsFunc(s.Targets[len(advised.Targets):], func(t snapshot.Target) bool { return t.Objective == 1 }) {
			remaining = len(s.Budgets)
		}
		text, label := standard(t, &s), `service_name="`+service.Service()+`"`
		if n := strings.Count(text, label); n > metrics.MaxSeries {
			t.Fatalf("got %d series:\n%s", n, text)
		}
		for name, want := range map[string]int{
			"headroom_ratio": 1, "response_time_expected_high_seconds": 1, "incident_affected": 1,
			"error_budget_remaining_ratio": remaining, "error_budget_burn_rate": len(s.Budgets[0].BurnRates),
		} {
			if n := strings.Count(text, "\nqosd_"+name+`{domain="`+service.VM()+`",`+label); n < want {
				t.Fatalf("got %d series of %s, want %d", n, name, want)
			}
		}
	})
}

func TestAHistogramBudgetsAndAnIncidentPushOutNoBandOrDriver(t *testing.T) {
	for _, pastHistogram := range []bool{false, true} {
		s := webtest.Advised(nil)
		service := s.Targets[0].Name
		for i := range s.Targets {
			s.Targets[i].Objective = 1
		}
		before := standard(t, s)
		addPercentile(s, service.Owner(), series.ResponseTimeP99)
		s.Targets[len(s.Targets)-1].Objective = math.NaN()
		if pastHistogram {
			s.Sample.Values[service.WithMetric(series.AtLeast(series.ResponseTimeP99))] = 10
		}
		addTrouble(s, service.Owner())
		after, label := standard(t, s), `service_name="`+service.Service()+`"`
		if n := strings.Count(after, label); n > metrics.MaxSeries || !strings.Contains(before, "qosd_driver_") {
			t.Errorf("got %d series:\n%s", n, after)
		}
		for line := range strings.Lines(before) {
			if strings.Contains(line, label) && !strings.Contains(line, "within_hour") && !strings.Contains(after, line) {
				t.Errorf("lost %s", line)
			}
		}
	}
}

func TestABudgetOutlastsItsServicesTargets(t *testing.T) {
	s := webtest.Snapshot(1, 1, 0)
	addTrouble(s, "vm0/service0")
	s.Targets = nil
	if text := scrape(t, s, metrics.Standard); !strings.Contains(text, "\nqosd_error_budget_remaining_ratio{") {
		t.Error(text)
	}
}

func TestMeasurementsCanBeReadBack(t *testing.T) {
	s := webtest.Snapshot(1, 1, 0)
	owners := map[metrics.Owner]string{metrics.OfService: "vm0/service0/", metrics.OfVM: "vm0/", metrics.OfHost: "@host/"}
	for _, m := range metrics.Measured() {
		s.Sample.Values[series.Name(owners[m.Of]+m.Metric)] = 1
	}
	text := scrape(t, s, metrics.Standard)
	parse(t, text)
	for _, m := range metrics.Measured() {
		if !strings.Contains(text, "# TYPE "+m.Family+" gauge") {
			t.Errorf("%+v is not exported", m)
		}
	}
}

func TestTheObjectiveMostAtRiskIsExported(t *testing.T) {
	s := webtest.Snapshot(1, 1, 0)
	availability := webtest.Target(s, "vm0/service0/availability")
	availability.Objective, availability.Outlook[1].MissProbability = 0.99, 0.8
	text := scrape(t, s, metrics.Standard)
	for _, want := range []string{`horizon="5m",qos="availability"} 0.8`, `horizon="15m",qos="response_time"} 0.01`} {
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
		text := standard(t, webtest.Named(0, ids...))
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
	for _, m := range metrics.Measured() {
		names[m.Family] = true
	}
	for _, s := range []*snapshot.Snapshot{everything(), webtest.Advised(nil), growing()} {
		for _, f := range parse(t, scrape(t, s, detail)) {
			names[f.GetName()] = true
		}
	}
	return names
}

func TestEveryMetricIsDocumented(t *testing.T) {
	manual := read(t, "../../docs/metrics.md")
	ofQoS := regexp.MustCompile(`^qosd_(?:response_time(?:_p\d+)?|throughput|availability|declared_qos)(_expected|_forecast|_objective|_at_least)?(_low|_high)?.*`)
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
	runbooks := read(t, "../../docs/alerts.md")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "../../deploy/prometheus/alerts.yml"), -1) {
		if !strings.Contains(runbooks, "\n### "+alert[1]+"\n") {
			t.Errorf("docs/alerts.md lacks %s", alert[1])
		}
	}
}
