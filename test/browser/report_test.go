//go:build browser

package browser

import (
	"math"
	"testing"

	"github.com/chromedp/chromedp"

	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
)

func TestReport(t *testing.T) { tour(openReport(t, hostileStory(), "")) }

func TestAReportIsAboutItsWholePeriod(t *testing.T) {
	all := story(130, []string{"vm/fast", "vm/slow", shop}, func(step int, s *snapshot.Snapshot) {
		webtest.Starve(s, shop, 40, 49)
		webtest.Measure(s, "vm/slow/response_time", 0.2)
		if step >= 99 {
			webtest.Measure(s, "vm/slow/response_time", math.NaN()).State = snapshot.Idle
			delete(s.Sample.Values, "vm/slow/response_time")
		}
		if step >= 100 {
			s.Targets, s.Sample.Values = nil, nil
		}
	})
	for name, snapshots := range map[string][]*snapshot.Snapshot{"ends idle": all[:100], "ends without services": all} {
		t.Run(name, func(t *testing.T) {
			b := openReport(t, snapshots, "")
			b.has("h1", "1 incident in")
			b.has("tbody tr:nth-child(1)", "shop", "Missed an objective", "5 min in trouble", "at worst 347 ms")
			b.has("tbody tr:nth-child(2)", "slow", "OK", "200 ms")
			b.has("tbody tr:nth-child(3)", "fast")
			b.do(chromedp.Click("tbody tr:nth-child(2) a"))
			b.has(".tile", "200 ms", "mean of the period")
			b.draws(".timeline", "ink")
		})
	}
}
