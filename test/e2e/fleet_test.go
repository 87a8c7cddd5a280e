//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/series"
	"qosd/test/fleetsim"
	"qosd/test/rig"
)

// commandLine runs the binary.
type commandLine struct {
	ctx    context.Context
	binary string
}

func buildBinary(t *testing.T) commandLine {
	c := commandLine{t.Context(), filepath.Join(t.TempDir(), "qosd")}
	_, err := rig.Run(c.ctx, "", "go", "build", "-o", c.binary, "qosd/cmd/qosd")
	check(t, err)
	return c
}

func (c commandLine) output(t *testing.T, args ...string) string {
	t.Helper()
	out, err := rig.Run(c.ctx, "", c.binary, args...)
	check(t, err)
	return out
}

func answerOf[T any](t *testing.T, c commandLine, command string, source []string, args ...string) (answer T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(c.output(t, slices.Concat([]string{command, "--format", "json"}, source, args)...)), &answer))
	return answer
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantClose(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	t.Logf("%s: %.4g, and %.4g from the daemon", what, got, want)
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %.4g, and the daemon has %.4g", what, got, want)
	}
}

type startServer func(context.Context, string, fleetsim.History, ...string) (*fleetsim.Server, error)

type hostIncidents struct {
	Incidents []struct {
		Host string
		incident.Incident
	}
}

// TestFleetOfWeeks compares the answers from two weeks in each server with those of a daemon that has one of the hosts in its store.
func TestFleetOfWeeks(t *testing.T) {
	// The history ends now, or the daemon would take its VMs for gone. Its day is shifted, so that now is always noon.
	fleet := fleetsim.Small(14)
	for i := range fleet.VMs {
		fleet.VMs[i].PeakHour += fleet.End.Sub(fleet.End.Truncate(24*time.Hour)).Hours() - 12
	}
	c, truth := buildBinary(t), fleet.Run()
	settings := writeFile(t, "qosd.yml", "interval: 5m\ntraining: {history: 240h}\nlibvirt: {disabled: true}\nobjectives: {response_time: 100ms}\n")
	daemon := startOnHistory(t, c, truth.Block("hv1"), settings)
	for name, start := range map[string]startServer{"Prometheus": fleetsim.StartPrometheus, "VictoriaMetrics": fleetsim.StartVictoriaMetrics} {
		t.Run(name, func(t *testing.T) {
			server, err := start(c.ctx, t.TempDir(), truth.Metrics())
			check(t, err)
			defer server.Stop()
			source := []string{"--prometheus.url", server.URL, "--config.file", settings, "--to", fmt.Sprint(truth.End.Unix())}
			t.Run("Sizes", func(t *testing.T) { testFleetSizes(t, c, source, daemon) })
			t.Run("Incidents", func(t *testing.T) { testFleetIncidents(t, c, source, daemon, truth) })
			t.Run("Report", func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "report.html")
				summary := c.output(t, append([]string{"report", "--output", path}, source...)...)
				page, err := os.ReadFile(path)
				check(t, err)
				for _, want := range []string{"3 hosts, 8 VMs and 4 services over 14 days", "batch on hv1 slowed its neighbours", "Move batch to hv3", "<b>wiki</b> on hv3"} {
					if !strings.Contains(string(page), want) {
						t.Errorf("the report lacks %q. Its summary:\n%s", want, summary)
					}
				}
			})
		})
	}
	if got := c.output(t, append([]string{"report", "--output", filepath.Join(t.TempDir(), "report.html")}, daemon...)...); !strings.Contains(got, "batch slowed its neighbours") {
		t.Errorf("the daemon's report says:\n%s", got)
	}
}

// startOnHistory starts a daemon whose store holds a history, and returns the flags that ask it.
func startOnHistory(t *testing.T, c commandLine, history series.Block, settings string) []string {
	var trace strings.Builder
	names := slices.Sorted(maps.Keys(history.Columns))
	trace.WriteString("time")
	for _, name := range names {
		trace.WriteString("," + string(name))
	}
	for row, at := range history.Times {
		fmt.Fprint(&trace, "\n", at.Unix())
		for _, name := range names {
			fmt.Fprint(&trace, ",", history.Columns[name][row])
		}
	}
	dir := t.TempDir()
	c.output(t, "import", "--storage.path", dir, "--config.file", settings, writeFile(t, "trace.csv", trace.String()+"\n"))
	daemon, err := fleetsim.Start(c.ctx, t.TempDir(), "/api/v1/status", c.binary, "run", "--storage.path", dir, "--config.file", settings, "--web.listen-address")
	check(t, err)
	t.Cleanup(daemon.Stop)
	return []string{"--url", daemon.URL}
}

func testFleetSizes(t *testing.T, c commandLine, source, daemon []string) {
	var names []string
	vCPUs, want := map[string]float64{}, map[string]float64{}
	for _, r := range answerOf[[]capacity.Recommendation](t, c, "recommend", source) {
		if names = append(names, r.Host+"/"+r.VM); r.Host == "hv1" {
			vCPUs[r.VM] = r.Recommended.VCPUs
		}
		if r.VM == "mail" && r.Basis.To.Sub(r.Basis.From) < 13*24*time.Hour {
			t.Errorf("mail migrated, and is sized for %v to %v only", r.Basis.From, r.Basis.To)
		}
	}
	if got := strings.Join(names, " "); got != "hv1/batch hv1/db hv1/shop hv2/api hv2/db hv3/mail hv3/search hv3/wiki" {
		t.Errorf("the VMs are %s", got)
	}
	for _, r := range answerOf[[]capacity.Recommendation](t, c, "recommend", daemon) {
		want[r.VM] = r.Recommended.VCPUs
	}
	if diff := cmp.Diff(want, vCPUs); diff != "" {
		t.Errorf("the vCPUs differ from the daemon's:\n%s", diff)
	}
	whatIf := func(source []string) float64 {
		return answerOf[capacity.Answer](t, c, "whatif", source, "--service", "shop/cart", "--workload-factor", "1.2", "--set", "shop/steal=0").ResponseTime.Value
	}
	wantClose(t, "what-if", whatIf(source), whatIf(daemon), 0.15)
	headroom := func(source []string) float64 {
		rows := answerOf[[]capacity.Headroom](t, c, "headroom", source)
		return rows[slices.IndexFunc(rows, func(h capacity.Headroom) bool { return h.Service == "cart" })].MaxWorkload
	}
	wantClose(t, "the most load", headroom(source), headroom(daemon), 0.15)
}

func testFleetIncidents(t *testing.T, c commandLine, source, daemon []string, truth fleetsim.Outcome) {
	lastWeek := []string{"--from", fmt.Sprint(truth.End.Add(-7 * 24 * time.Hour).Unix())}
	found, want := answerOf[hostIncidents](t, c, "incidents", source, lastWeek...), answerOf[hostIncidents](t, c, "incidents", daemon, lastWeek...)
	has := func(list hostIncidents, host, vm string, from, to time.Time) bool {
		for _, in := range list.Incidents {
			if in.Host == host && in.Cause().VM == vm && in.Overlaps(from, to) {
				return true
			}
		}
		return false
	}
	if len(want.Incidents) < 5 {
		t.Fatalf("the daemon has %d incidents for five working days of contention", len(want.Incidents))
	}
	for _, in := range want.Incidents {
		if !has(found, "hv1", in.Cause().VM, in.Start, in.Last) {
			t.Errorf("only the daemon has this at %v: %s %s", in.Start, in.Summary, in.Cause().Text)
		}
	}
	for _, in := range found.Incidents {
		if in.Host == "hv1" && !has(want, "", in.Cause().VM, in.Start, in.Last) {
			t.Errorf("the daemon lacks this at %v: %s %s", in.Start, in.Summary, in.Cause().Text)
		}
	}
	search := truth.VMs[truth.Find("search", "hv3")]
	from, to := truth.Time(search.SlowFrom), truth.Time(search.SlowTo-1)
	if !has(found, "hv3", "search", from, to) {
		t.Errorf("the slow hour of search is not among %+v", found)
	}
	window := []string{"--from", fmt.Sprint(from.Unix()), "--to", fmt.Sprint(to.Unix())}
	if e := answerOf[incident.Explanation](t, c, "explain", source[:4], append(window, "--service", "search/query")...); len(e.Causes) == 0 || e.Causes[0].VM != "search" {
		t.Errorf("it is explained as %+v", e)
	}
	status := c.output(t, slices.Concat([]string{"status"}, source[:4], []string{"--from", fmt.Sprint(from.Add(-48 * time.Hour).Unix())}, window[2:])...)
	if !regexp.MustCompile(`Incident on hv3 since [-0-9 ]*` + from.UTC().Format("15:04")).MatchString(status) {
		t.Errorf("the status at its end is\n%s", status)
	}
}
