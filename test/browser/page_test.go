//go:build browser

package browser

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"qosd/internal/slo"
	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
	"qosd/series"
)

const hostile = `<img src=x onerror="alert(1)"></script>#?&%+`

// hostileStory is an hour of a host whose service with a hostile name ends in an incident.
func hostileStory() []*snapshot.Snapshot {
	advised := webtest.Advised(func(service string) string { return service + hostile })
	worst := advised.Targets[0].Name.Owner()
	return story(120, []string{worst, "other/calm"}, func(_ int, s *snapshot.Snapshot) {
		s.Advice, s.Sample.Simulated = advised.Advice, true
		webtest.Starve(s, worst, 110, 200)
	})
}

// tour goes by keyboard from the overview to the worst service, and tries what the page and the report share.
func tour(b tab) {
	b.shows("Simulated")
	b.has("tbody tr", hostile)
	// Unlike a keyboard, chromedp types the slash even though the page has used it.
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "onerror"))
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.do(chromedp.KeyEvent(kb.Enter))

	for _, colour := range []string{"ink", "expected", "bad"} {
		b.draws(".timeline", colour)
	}
	b.draws(".pair", "series-0")
	b.draws(".whatif", "expected")
	b.has("h1", hostile)
	b.do(chromedp.Focus(".timeline .plot"), chromedp.KeyEvent(kb.ArrowLeft))
	b.has(".timeline .tip", "Forecast")

	b.do(chromedp.Click(".events a"))
	b.has("h1", hostile+" took 347 ms")
	b.shows("Move or cap noisy.")
	b.draws(".charts > :nth-child(2)", "ink")
	b.until(`document.querySelectorAll("main img").length === 0`)
}

func TestPage(t *testing.T) {
	b := serve(t, hostileStory()...).open(t, "")
	tour(b)
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		t.Fatal(err)
	}
	b.draws(".charts", "ink")
}

func TestAnExactNameIsTheFirstMatch(t *testing.T) {
	s := webtest.Named(0, "shop/cart-items", "shop/cart", "shopping/cart", "cart/api")
	webtest.Measure(s, "shop/cart-items/response_time", 2)
	webtest.Measure(s, "shopping/cart/response_time", 1)
	b := serve(t, s).open(t, "")
	for search, first := range map[string]string{"car": "shop/cart-items", "cart": "shopping/cart", "shop cart": "shop/cart", "SHOP/cart": "shop/cart"} {
		b.retype("input[type=search]", search)
		b.until(fmt.Sprintf(`document.querySelector("tbody tr").dataset.key === %q`, first))
	}
}

func TestASampleKeepsSelectedTextAndScroll(t *testing.T) {
	services := []string{"vm/a", "vm/b", "vm/c"}
	h := serve(t, webtest.Named(0, services...))
	b := h.open(t, "")
	b.do(chromedp.EmulateViewport(740, 700))
	b.has("tbody", "OK")
	b.run(`document.styleSheets[1].insertRule(".overview table { min-width: 1500px }");
		document.querySelector(".overview .scroll").scrollLeft = 120;
		getSelection().selectAllChildren(document.querySelector("tbody tr:last-child"))`)
	selected, last := evaluate[string](b, "String(getSelection())"), evaluate[string](b, `document.querySelector("tbody tr:last-child").dataset.key`)

	// The selected row changes its figures, and moves to the top.
	s := webtest.Named(1, services...)
	webtest.Target(s, series.Name(last+"/response_time")).Expected.Value = 0.24
	h.sample(b, s)
	b.until(fmt.Sprintf(`document.querySelector("tbody tr").dataset.key === %q`, last))
	b.until(fmt.Sprintf(`String(getSelection()) === %q && document.querySelector(".overview .scroll").scrollLeft === 120`, selected))
	b.run("getSelection().removeAllRanges()")
	b.has("tbody tr", "240 ms")
}

// cutOff is the script for the texts that stick out of the window or of their box, outside tables that scroll.
const cutOff = `[...document.querySelectorAll("main :not(.plot *, .scroll:not(.overview *, .result *) *, .scroll:not(.overview *, .result *), svg *)")]
	.filter((e) => e.checkVisibility() && (e.getBoundingClientRect().right > innerWidth + 0.5 || (e.clientWidth > 0 && !e.matches(".plot") && e.scrollWidth > e.clientWidth + 1)))
	.map((e) => e.nodeName + " " + e.textContent.slice(0, 60))`

func TestNothingIsCutOffOnAPhone(t *testing.T) {
	all := hostileStory()
	last := all[len(all)-1]
	webtest.Measure(last, "other/calm/availability", 0.59876).Anomaly = true
	h := serve(t, all...)
	b := newTab(t, false)
	b.do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(h.url))
	for _, page := range [][2]string{{".alarm h2 a", "59.9%"}, {"td a", "What suffered"}, {"[data-page=capacity]", "Load on the whole VM"}, {"[data-page=sources]", "Advised size"}} {
		b.shows(page[1])
		b.until(`document.documentElement.scrollWidth <= 360`)
		if cut := evaluate[[]string](b, cutOff); len(cut) > 0 {
			t.Errorf("cut off beside %q:\n%s", page[1], strings.Join(cut, "\n"))
		}
		b.run(fmt.Sprintf("document.querySelector(%q).click()", page[0]))
	}
}

func TestBudgetsChancesAndChanges(t *testing.T) {
	s := webtest.Named(0, shop)
	now, target := s.Sample.Time, webtest.Target(s, shop+"/response_time")
	target.MissWithinHour, target.Changed = 0.72, snapshot.Change{Time: now.Add(-time.Hour), From: 0.07, To: 0.1}
	s.Budgets = []slo.Budget{{
		Name: target.Name, Threshold: 0.25, Target: 0.99, Window: 720 * time.Hour, Since: now.Add(-720 * time.Hour), Requests: 1e6, Bad: 7500,
		Remaining: 0.25, RunsOut: now.Add(9 * time.Hour), BurnRates: [...]float64{30, 25, 20, 4, math.NaN()}, Burn: slo.FastBurn,
	}}
	b := serve(t, s).open(t, "")
	b.has(".pair", "72% likely", "25% left", "burning at 20× the allowed rate; runs out in 9 h", "went from 70 ms to 100 ms")
	b.press("budget")
	b.pressed("budget")
	b.has("tbody tr", "72%", "25%")
	b.do(chromedp.Click("tbody a"))
	b.has(".tiles", "72%", "25%")
	b.has("main", "7,500 (10,000 allowed)", "99% of requests good in 30 days", "went from 70 ms to 100 ms")
}

func TestADeclaredQoSIsShownByItsDescriptor(t *testing.T) {
	s := webtest.Named(0, shop)
	hits := *webtest.Target(s, shop+"/response_time")
	hits.Name, hits.Objective = shop+"/cache_hits", 0.9
	s.Declared, s.Targets = series.Declared{"cache_hits": series.LowerIsWorse}, append(s.Targets, hits)
	webtest.Measure(s, hits.Name, 0.8)
	b := serve(t, s).open(t, shopAddress)
	b.has(".tile", "Cache hits", "0.8", "objective ≥ 0.9")
}

func TestStates(t *testing.T) {
	h := serve(t)
	b := h.openFailing(t, "")
	b.shows("waiting for its first sample")

	s := webtest.Named(0, "vm/young", "vm/quiet")
	unknown := snapshot.Answer{Estimate: snapshot.Unknown(), SMAPE: math.NaN(), LastValueSMAPE: math.NaN()}
	for name, state := range map[series.Name]snapshot.State{"vm/young/response_time": snapshot.Learning, "vm/quiet/response_time": snapshot.Idle} {
		*webtest.Target(s, name) = snapshot.Target{Name: name, State: state, Actual: math.NaN(), Objective: math.NaN(), Expected: unknown, Forecast: unknown}
	}
	webtest.Measure(s, "vm/young/response_time", 0.1)
	delete(s.Sample.Values, "vm/quiet/response_time")
	s.Sample.Values["vm/quiet/workload"] = 0
	s.Sample.Sources[1] = series.Source{Kind: "jolokia", VM: "vm", Problem: "403 " + hostile, Advice: "Give the user a role."}
	h.sample(b, s)
	b.has("main", "Some measurements are missing", "Still learning", "No traffic")

	for _, page := range [][2]string{
		{"service/vm%2Fyoung", "there is no forecast yet"},
		{"service/vm%2Fquiet", "Nothing was measured in this time"},
		{"service/vm%2Fnever", `Service "vm/never" not found`},
		{"incident/none", `Incident "none" not found`},
		{"incidents", "There has been no incident"},
		{"capacity", "before its capacity is known"},
		{"sources", "403 " + hostile},
	} {
		b.run(fmt.Sprintf(`location.hash = "#/%s"`, page[0]))
		b.shows(page[1])
	}
	b.shows("Give the user a role.")

	h.gone.Store(true)
	b.poll()
	b.shows("The daemon is unreachable")
}

func TestAServiceOpensOnceTheDaemonIsBack(t *testing.T) {
	h := serve(t, webtest.Named(0, shop))
	b := h.openFailing(t, "")
	b.has("tbody", "shop")
	h.gone.Store(true)
	b.do(chromedp.Click("tbody a"))
	b.shows("The daemon is unreachable")
	h.gone.Store(false)
	b.poll()
	b.shows("Load on this service")
}

// BenchmarkOverview reports the time from the start of navigation to the frame that shows the table.
func BenchmarkOverview(b *testing.B) {
	var snapshots []*snapshot.Snapshot
	for step := range 30 {
		snapshots = append(snapshots, webtest.Snapshot(20, 26, step))
	}
	h, page, total := serve(b, snapshots...), newTab(b, false), 0.0
	for b.Loop() {
		page.do(chromedp.Navigate(h.url))
		total += evaluate[float64](page, `new Promise((done) => {
			const check = () => document.querySelector("tbody tr") ? setTimeout(() => done(performance.now())) : requestAnimationFrame(check);
			requestAnimationFrame(check);
		})`)
	}
	b.ReportMetric(total/float64(b.N), "ms-to-table")
}
