package api

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
	"qosd/series"
)

func TestServicesAreOrderedWorstFirst(t *testing.T) {
	want := []string{
		"a/outage down", "blind/unseen no_data", "a/very slow missed", "a/slow missed", "a/starved missed", "a/odd anomaly", "a/soon at_risk",
		"a/fine ok", "a/young learning", "a/quiet idle",
	}
	s := webtest.Named(0, "a/outage", "a/very slow", "a/slow", "a/starved", "a/odd", "a/soon", "blind/unseen", "a/fine", "a/young", "a/quiet")
	target := func(name series.Name) *snapshot.Target { return webtest.Target(s, name) }
	target("a/outage/availability").Actual = 0
	target("a/very slow/response_time").Actual = 9
	target("a/slow/response_time").Actual = 1
	target("a/starved/throughput").Objective = 30
	target("a/odd/throughput").Anomaly = true
	target("a/soon/response_time").Outlook[3].MissProbability = 0.6
	target("a/young/response_time").State = snapshot.Learning
	target("a/quiet/response_time").Actual, s.Sample.Values["a/quiet/workload"] = math.NaN(), 0
	for _, metric := range []string{series.ResponseTime, series.Throughput, series.Availability} {
		target(series.Join("blind", "unseen", metric)).Actual = math.NaN()
	}
	target("blind/unseen/response_time").Anomaly = true // as it was before its source went down
	s.Sample.Sources = append(s.Sample.Sources, series.Source{VM: "blind"})

	var got []string
	for _, service := range NewStatus(s).Services {
		got = append(got, service.ID+" "+string(service.Condition))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if first := NewSources(s).Sources[0]; first.Up {
		t.Errorf("the first source is %+v, want the one that is down", first)
	}
}

func TestTheServicesOfASourceThatIsDownStayListed(t *testing.T) {
	s := webtest.Named(0)
	s.Sample.Sources = []series.Source{{VM: "vm", Services: []string{"shop/cart"}}}
	if got := NewStatus(s).Services; len(got) != 1 || got[0].ID != "vm/shop/cart" || got[0].Condition != NoData {
		t.Errorf("got %+v", got)
	}
}

func TestUnknownNumbersAreNull(t *testing.T) {
	text, err := json.Marshal([]Number{0, 1.0 / 3, Number(math.NaN()), Number(math.Inf(1))})
	if err != nil || string(text) != "[0,0.3333333,null,null]" {
		t.Fatalf("got %s, %v", text, err)
	}
	var back []Number
	if err := json.Unmarshal(text, &back); err != nil || back[0] != 0 || back[2].Known() {
		t.Errorf("read back %v, %v", back, err)
	}
}

func TestRound(t *testing.T) {
	for v, want := range map[float64]float64{0: 0, 0.0123456: 0.01235, -1.23456: -1.235, 123456.7: 123457, 1e-300: 1e-300, 1e300: 1e300} {
		if got := Round(v, 4); got != want {
			t.Errorf("Round(%v, 4) = %v, want %v", v, got, want)
		}
	}
}

func TestFocusIsTheQoSInTrouble(t *testing.T) {
	const rt, availability, throughput = "vm/shop/response_time", "vm/shop/availability", "vm/shop/throughput"
	for _, c := range []struct {
		name      string
		edit      func(*snapshot.Snapshot)
		focus     series.Name
		condition Condition
	}{
		{"nothing", func(*snapshot.Snapshot) {}, rt, OK},
		{"failures that are not flagged", func(s *snapshot.Snapshot) { webtest.Measure(s, availability, 0.6) }, availability, OK},
		{"a miss beside a few failures", func(s *snapshot.Snapshot) {
			webtest.Measure(s, availability, 0.97)
			webtest.Measure(s, rt, 3)
		}, rt, Missed},
		{"a miss by the wait for a thread", func(s *snapshot.Snapshot) { s.Sample.Values["vm/queue_wait"] = 0.5 }, rt, Missed},
		{"a hang", func(s *snapshot.Snapshot) {
			webtest.Measure(s, rt, math.NaN()).State = snapshot.Idle
			webtest.Measure(s, availability, 0)
		}, availability, Down},
		{"traffic without a time", func(s *snapshot.Snapshot) { webtest.Measure(s, rt, math.NaN()).State = snapshot.Idle }, rt, OK},
		{"a calm interval of an incident", func(s *snapshot.Snapshot) {
			s.Incidents = []incident.Incident{{ID: "a", Services: []string{"vm/shop"}, Symptoms: []incident.Symptom{{Series: throughput}}}}
		}, throughput, InIncident},
	} {
		s := webtest.Named(0, "vm/shop")
		c.edit(s)
		if got := NewStatus(s).Services[0]; got.Focus != c.focus.Metric() || got.Condition != c.condition {
			t.Errorf("%s: got %s and %s, want %s and %s", c.name, got.Focus, got.Condition, c.focus.Metric(), c.condition)
		}
	}
}
