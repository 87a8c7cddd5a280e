//go:build browser

package browser

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/monitor"
	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
	"qosd/series"
)

func TestThePageOpensOnWhatIsWrongSinceWhenAndWhy(t *testing.T) {
	all := story(202, []string{shop, "vm/calm"}, func(_ int, s *snapshot.Snapshot) {
		webtest.Starve(s, shop, 50, 59)
		webtest.Starve(s, shop, 188, 200)
	})
	h := serve(t, all[:200]...)
	b := h.open(t, "")
	since := evaluate[string](b, fmt.Sprintf("new Date(%d).toTimeString().slice(0, 8)", webtest.Time(188).UnixMilli()))
	b.has("h1", "1 incident now")
	b.has(".alarm", since, "for 6 min", "vm/shop took 347 ms", "Noisy neighbour: noisy", "noisy used 3.1 cores", "Move or cap noisy.", "CPU of noisy")
	b.has(".pair .events", "for 5 min", "1,200 requests affected")
	b.has("tbody tr", "shop", "since", since)

	b.do(chromedp.Click(".alarm h2 a"))
	b.until(`location.hash === "#/incident/at-188"`)
	b.do(chromedp.Reload())
	b.has("h1", "Ongoing")
	b.has(".charts", "Response time of vm/shop", "CPU of noisy", "Steal of vm", "Usual, 0.04 cores")
	for chart := range 3 {
		b.draws(fmt.Sprintf(".charts > :nth-child(%d)", chart+1), "ink")
	}
	h.publish(all[200])
	h.sample(b, all[201])
	b.has("h1", "Ended")

	b.do(chromedp.Click("[data-page=overview]"))
	b.has("h1", "Nothing is wrong now")
	b.do(chromedp.Click("[data-page=incidents]"))
	b.until(`document.querySelectorAll(".events li").length === 2`)
}

func TestAnyWindowOfAChartIsExplained(t *testing.T) {
	all := story(200, []string{shop}, func(_ int, s *snapshot.Snapshot) {
		webtest.Starve(s, shop, 150, 159)
		s.Incidents = nil
	})
	b := serve(t, all...).open(t, fmt.Sprintf("%s?from=%d&to=%d", shopAddress, webtest.Time(145).Unix(), webtest.Time(165).Unix()))
	b.press("explain")
	b.has(".explanation", "347 ms", "Noisy neighbour: noisy")
	b.press("reset zoom")
	b.lacks(".explanation", "Noisy")
}

func TestAServiceOpensOnTheQoSInTrouble(t *testing.T) {
	b := serve(t, story(20, []string{shop}, func(_ int, s *snapshot.Snapshot) {
		webtest.Measure(s, shop+"/availability", 0.6).Anomaly = true
		webtest.Measure(s, shop+"/throughput", 2).Anomaly = true
	})...).open(t, "")
	b.has("tbody tr", "60%", "availability")
	b.lacks("thead", "Error")
	b.do(chromedp.Click("tbody a"))
	b.pressed("QoS availability")
	b.has(".tile", "Availability", "60%")
	b.lacks(".tiles", "Error")
}

// silence makes a snapshot part of an outage that began at a step: the endpoint is down, and the models have let go of the service.
func silence(s *snapshot.Snapshot, since int) {
	for name := range s.Sample.Values {
		if name.Owner() == shop {
			delete(s.Sample.Values, name)
		}
	}
	s.Targets = slices.DeleteFunc(s.Targets, func(t snapshot.Target) bool { return t.Name.Owner() == shop })
	s.Sample.Sources[1].Up = false
	s.Incidents = []incident.Incident{{
		ID: "outage", Start: webtest.Time(since), Last: s.Sample.Time, Services: []string{shop}, Summary: "vm/shop does not answer.",
		Causes:   []incident.Cause{},
		Symptoms: []incident.Symptom{{Series: shop + "/availability", Reason: incident.Silent, Since: webtest.Time(since), Last: s.Sample.Time}},
	}}
}

func TestALongOutageStaysOpenAndItsServiceIsFound(t *testing.T) {
	b := serve(t, story(200, []string{shop, "other/calm"}, func(step int, s *snapshot.Snapshot) {
		if step >= 80 {
			silence(s, 80)
		}
	})...).open(t, "")
	b.has(".alarm", "vm/shop does not answer", "for 1 h")
	b.has("tbody tr", "shop", "No answer")
	b.do(chromedp.Click("tbody a"))
	b.has("h1", "No answer")
	b.has(".long", "Ongoing")
	b.draws(".timeline", "ink")
}

func TestAServiceThatHasGoneKeepsItsHistory(t *testing.T) {
	h := serve(t, story(30, []string{shop}, nil)...)
	h.publish(webtest.Named(30, "vm/other"))
	b := h.openFailing(t, shopAddress)
	b.has("h1", "No longer reported")
	b.draws(".timeline", "ink")
}

func TestAGradualMissIsListed(t *testing.T) {
	m, err := monitor.New(monitor.Options{Engine: engine.Options{Interval: webtest.Interval}})
	if err != nil {
		t.Fatal(err)
	}
	b := serve(t, story(240, []string{shop}, func(step int, s *snapshot.Snapshot) {
		s.Sample.Values[shop+"/response_time"] = 0.1 * math.Pow(4, max(0, float64(step)-120)/120)
		s.Sample.VMs[0].Objectives = []series.Objective{{Metric: series.ResponseTime, Threshold: 0.25}}
		*s = *m.Step(s.Sample)
		m.Train()
	})...).open(t, shopAddress)
	b.has("h1", "Objective missed")
	b.has(".long", "Ongoing", shop)
}
