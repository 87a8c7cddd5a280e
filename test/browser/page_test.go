//go:build browser

package browser

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"qosd/internal/snapshot"
	"qosd/internal/web"
	"qosd/internal/web/webtest"
	"qosd/series"
)

const hostile = `<img src=x onerror="alert(1)"></script>#?&%+`

// publishStory hands on an hour of a host whose service with a hostile name ends in an anomaly.
func publishStory(publish func(*snapshot.Snapshot)) {
	advised := webtest.Advised(func(service string) string { return service + hostile })
	worst := advised.Targets[0].Name.WithMetric(series.ResponseTime)
	for step := range 120 {
		s := webtest.Named(step, worst.Owner(), "other/calm")
		s.Advice, s.Sample.Simulated = advised.Advice, true
		if t := webtest.Target(s, worst); step > 110 {
			t.Actual, t.Anomaly = 0.22, true
			t.Causes = []snapshot.Cause{{Primitive: "noisy/cpu", Value: 4, Usual: 1, Factor: 1.5}}
		}
		publish(s)
	}
}

// listener serves a daemon until it is gone, and from then on breaks every connection.
type listener struct {
	*httptest.Server
	gone atomic.Bool
}

func serve(t testing.TB) (*web.Server, *listener) {
	daemon, l := web.New(web.Options{}), &listener{}
	handler := daemon.Handler()
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.gone.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(l.Close)
	return daemon, l
}

// whatIfSeconds is the script for the response time in the what-if table.
const whatIfSeconds = `((text) => parseFloat(text.replace(",", "")) / (text.endsWith("ms") ? 1000 : 1))(
	document.querySelector(".result tbody tr:nth-child(2) td:last-child div")?.textContent ?? "")`

// tour goes by keyboard from the overview to the worst service, and tries what the page and the report share.
func tour(b tab) {
	b.shows("Simulated")
	b.shows(hostile)
	b.until(`document.querySelector("tbody tr").innerText.includes("Anomaly")`)
	// Unlike a keyboard, chromedp types the slash even though the page has used it.
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "onerror"))
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.do(chromedp.KeyEvent(kb.Enter))

	for _, colour := range []string{"ink", "expected", "forecast", "bad"} {
		b.draws(".timeline", colour)
	}
	b.draws(".pair", "series-0")
	b.draws(".whatif", "expected")
	b.shows(hostile)
	b.shows("noisy/cpu (neighbour) at 4 cores")
	b.until(`document.querySelectorAll("main img").length === 0`)

	b.do(chromedp.Focus(".timeline .plot"), chromedp.KeyEvent(kb.ArrowLeft))
	b.until(`document.querySelector(".timeline .tip").innerText.includes("Forecast")`)

	before := evaluate[float64](b, whatIfSeconds)
	b.set("input[name=load]", "5")
	b.until(fmt.Sprintf("%s > %g", whatIfSeconds, before))
}

func TestPage(t *testing.T) {
	daemon, server := serve(t)
	publishStory(daemon.Publish)
	b := newTab(t, false)
	b.do(chromedp.Navigate(server.URL))
	tour(b)

	busy := evaluate[float64](b, whatIfSeconds)
	b.set(`input[name$="/cpu_limit"]`, "32")
	b.until(fmt.Sprintf("%s < %g", whatIfSeconds, busy))

	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		t.Fatal(err)
	}
	b.draws(".timeline", "ink")
	b.do(chromedp.EmulateViewport(375, 700))
	b.until(`document.documentElement.scrollWidth <= 375`)

	b.do(chromedp.Click(`[data-page="capacity"]`))
	b.shows("Advised size")
}

func TestReport(t *testing.T) {
	report := web.NewReport()
	publishStory(report.Add)
	file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := report.Write(file); err != nil {
		t.Fatal(err)
	}
	b := newTab(t, false)
	b.do(chromedp.Navigate("file://" + file.Name()))
	tour(b)
}

func TestStates(t *testing.T) {
	daemon, server := serve(t)
	b := newTab(t, true)
	b.do(chromedp.Navigate(server.URL))
	b.shows("waiting for its first sample")

	s := webtest.Named(0, "vm/young", "vm/quiet")
	unknown := snapshot.Answer{Estimate: snapshot.Unknown(), SMAPE: math.NaN(), LastValueSMAPE: math.NaN()}
	for name, state := range map[series.Name]snapshot.State{"vm/young/response_time": snapshot.Learning, "vm/quiet/response_time": snapshot.Idle} {
		*webtest.Target(s, name) = snapshot.Target{Name: name, State: state, Actual: math.NaN(), Objective: math.NaN(), Expected: unknown, Forecast: unknown}
	}
	webtest.Target(s, "vm/young/response_time").Actual = 0.1
	s.Sample.Sources[1] = series.Source{Kind: "jolokia", VM: "vm", Problem: "403 " + hostile, Advice: "Give the user a role."}
	daemon.Publish(s)
	b.shows("Still learning")
	b.shows("No traffic")

	for _, page := range [][2]string{
		{"service/vm%2Fyoung", "there is no forecast yet"},
		{"service/vm%2Fquiet", "Nothing has been measured yet"},
		{"service/vm%2Fgone_away", `Service "vm/gone_away" not found`},
		{"capacity", "before its capacity is known"},
		{"sources", "403 " + hostile},
	} {
		b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`location.hash = "#/%s"`, page[0])))
		b.shows(page[1])
	}
	b.shows("Give the user a role.")

	server.gone.Store(true)
	b.shows("The daemon is unreachable")
}

func TestAServiceOpensOnceTheDaemonIsBack(t *testing.T) {
	daemon, server := serve(t)
	daemon.Publish(webtest.Snapshot(1, 1, 0))
	b := newTab(t, true)
	b.do(chromedp.Navigate(server.URL))
	b.shows("service0")
	server.gone.Store(true)
	b.do(chromedp.Click("tbody a"))
	b.shows("The daemon is unreachable")
	server.gone.Store(false)
	b.shows("Bad intervals, and why")
}

// BenchmarkOverview reports the time from the start of navigation to the frame that shows the table.
func BenchmarkOverview(b *testing.B) {
	daemon, server := serve(b)
	for step := range 30 {
		daemon.Publish(webtest.Snapshot(20, 26, step))
	}
	page, total := newTab(b, false), 0.0
	for b.Loop() {
		page.do(chromedp.Navigate(server.URL))
		total += evaluate[float64](page, `new Promise((done) => {
			const check = () => document.querySelector("tbody tr") ? setTimeout(() => done(performance.now())) : requestAnimationFrame(check);
			requestAnimationFrame(check);
		})`)
	}
	b.ReportMetric(total/float64(b.N), "ms-to-table")
}
