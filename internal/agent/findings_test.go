package agent

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qosd/internal/config"
	"qosd/internal/incident"
	"qosd/series"
	"qosd/store"
)

// troubled returns intervals up to now of a service that misses its objective in some of them.
func troubled(n, from, to int) []series.Sample {
	vm := web1()
	vm.Objectives = []series.Objective{{Metric: series.ResponseTime, Threshold: 1}}
	samples := steady(vm, 0.25, time.Now(), n)
	for i, s := range samples {
		s.Values["web/cart/response_time"] += 0.002 * float64(i*i%7)
		if i >= from && i < to {
			s.Values["web/cart/response_time"] += 3
		}
	}
	return samples
}

// crashed returns a directory with what a kill -9 would leave now.
func (r *rig) crashed() string {
	var file bytes.Buffer
	check(r.t, r.store.Backup(&file))
	dir := r.t.TempDir()
	check(r.t, os.WriteFile(filepath.Join(dir, store.FileName), file.Bytes(), 0o600))
	return dir
}

func (r *rig) onlyIncident() incident.Incident {
	r.t.Helper()
	list := must(storedIncidents(r.t.Context(), r.store, incident.Filter{}))
	if len(list) != 1 {
		r.t.Fatalf("the store has the incidents %+v", list)
	}
	return list[0]
}

func TestAnIncidentAndItsFlagOutlastARestart(t *testing.T) {
	samples, dir := troubled(150, 90, 110), t.TempDir()
	for i := range samples { // the restart must find them fresh
		samples[i].Time = samples[i].Time.Add(50 * 30 * time.Second)
	}
	var log strings.Builder
	logged := Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	r := start(t, dir, logged)
	r.feed(samples[:100]...)
	opened, crashed := r.onlyIncident(), r.crashed()
	r.stop()
	if !opened.Open() || !opened.Start.Equal(samples[90].Time) || strings.Count(log.String(), "An incident has opened") != 1 {
		t.Fatalf("%+v\n%s", opened, &log)
	}
	for name, dir := range map[string]string{"a stop": dir, "a crash": crashed} {
		log.Reset()
		r := start(t, dir, logged)
		r.want("qosd_anomaly{", 1)
		r.feed(samples[100:105]...)
		r.want("qosd_anomaly{", 1)
		r.wantAbout("expected", "web", 0.25)
		r.feed(samples[105:]...)
		if in := r.onlyIncident(); in.ID != opened.ID || in.Open() || !in.End.Equal(samples[109].Time) {
			t.Errorf("after %s: %+v", name, in)
		}
		if r.stop(); strings.Contains(log.String(), "An incident has opened") || strings.Count(log.String(), "An incident has ended") != 1 {
			t.Errorf("after %s:\n%s", name, &log)
		}
	}
}

func TestAStoredIncidentFollowsItsVM(t *testing.T) {
	r, samples := start(t, t.TempDir(), Options{}), troubled(60, 30, 35)
	r.feed(samples...)
	r.feed(steady(series.VM{Name: "shop", UUID: "1"}, 0.25, time.Now().Add(time.Minute), 1)...)
	if in := r.onlyIncident(); !in.Affects("shop/cart") || in.Symptoms[0].Series.VM() != "shop" || in.Cause().VM != "shop" {
		t.Errorf("got %+v", in)
	}
	for f, want := range map[incident.Filter]int{{VM: "shop"}: 1, {Service: "shop/cart"}: 1, {VM: "web"}: 0, {Service: "web/cart"}: 0} {
		if list := must(storedIncidents(t.Context(), r.store, f)); len(list) != want {
			t.Errorf("%+v picks %d, want %d", f, len(list), want)
		}
	}
}

func TestAFilterPicksAmongStoredIncidents(t *testing.T) {
	st, began := openStore(t, t.TempDir()), time.Now().Add(-time.Hour)
	importInto(st, troubled(200, 0, 0))
	var all []incident.Incident
	for i, service := range []string{"web/cart", "web", "web/cart", "web/pay"} {
		at := began.Add(time.Duration(i) * time.Minute)
		all = append(all, incident.Incident{ID: "abcd"[i : i+1], Start: at, Last: at, End: &at, Services: []string{service}})
	}
	check(t, st.Record((&recorder{store: st}).missing(t.Context(), all)))
	for f, want := range map[incident.Filter]string{
		{}: "abcd", {ID: "b"}: "b", {ID: "e"}: "", {Latest: 2}: "cd", {Latest: 9}: "abcd", {VM: "db"}: "",
		{Service: "web/cart", Latest: 2}: "bc", {To: all[1].Start, Latest: 1}: "b", {From: all[2].Start}: "cd",
	} {
		got := ""
		for _, in := range must(storedIncidents(t.Context(), st, f)) {
			got += in.ID
		}
		if got != want {
			t.Errorf("%+v picks %q, want %q", f, got, want)
		}
	}
}

func TestImportedHistoryHasEachOfItsIncidentsOnce(t *testing.T) {
	const rows = 4000 // more than an import answers for
	st, c := openStore(t, t.TempDir()), must(config.Parse([]byte("objectives: {response_time: 1s}"), ""))
	samples := troubled(rows, 200, 210)
	for _, s := range samples[rows-100 : rows-90] {
		s.Values["web/cart/response_time"] += 3
	}
	for _, part := range [][]series.Sample{samples[rows-300:], samples[:rows-300]} {
		importInto(st, part)
		check(t, Warm(t.Context(), c, st, slog.Default()))
	}
	list := must(storedIncidents(t.Context(), st, incident.Filter{}))
	if len(list) != 2 || !list[0].Start.Equal(samples[200].Time) || !list[1].Start.Equal(samples[rows-100].Time) || list[0].Open() || list[1].Open() {
		t.Errorf("got %+v", list)
	}
}

func TestSkimmedHistoryStillCountsForBudgetsAndAnImportSkimsNone(t *testing.T) {
	for judging, want := range map[int]int{100 * leastWidth: 0, importEffort().judging: 1} {
		st, c := openStore(t, t.TempDir()), must(config.Parse([]byte("objectives: {response_time: 1s}"), ""))
		importInto(st, troubled(600, 200, 210))
		m := must(newModels(c, st, nil, slog.Default()))
		latest, found, err := m.catchUp(t.Context(), effort{training: 1, judging: judging})
		check(t, errors.Join(err, st.Record(found...)))
		if list := must(storedIncidents(t.Context(), st, incident.Filter{})); len(list) != want || latest.Budgets[0].Requests != 600*300 || !(latest.Budgets[0].Bad > 0) {
			t.Errorf("%d incidents, want %d; the budget is %+v", len(list), want, latest.Budgets[0])
		}
	}
}

func TestTheLogSaysWhenACauseChanges(t *testing.T) {
	var log strings.Builder
	r := recorder{log: slog.New(slog.NewTextHandler(&log, nil))}
	for _, cause := range []incident.Cause{{VM: "web", Text: "a"}, {VM: "web", Text: "b"}, {VM: "batch", Text: "c"}, {VM: "batch", Text: "d"}} {
		r.logChanges([]incident.Incident{{ID: "1", Causes: []incident.Cause{cause}}})
	}
	if lines := strings.Split(strings.TrimSpace(log.String()), "\n"); len(lines) != 2 || !strings.Contains(lines[1], "another cause") || !strings.Contains(lines[1], "vm=batch") {
		t.Errorf("the log is\n%s", &log)
	}
}
