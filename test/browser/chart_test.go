//go:build browser

package browser

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
)

const shop, shopAddress = "vm/shop", "#/service/vm%2Fshop"

// plotted notes the data and the range of the main chart each time that it is drawn.
const plotted = `
	const Plot = uPlot;
	uPlot = Object.assign(function (options, data, area) {
		if (area.closest(".timeline")) window.plotted = { times: data[0], values: data.slice(1).flat(), from: options.scales.x.range[0], to: options.scales.x.range[1] };
		return new Plot(options, data, area);
	}, Plot);`

func (b tab) watchChart() {
	b.Helper()
	b.draws(".timeline", "ink")
	b.run(plotted)
	b.press("Compare with expected")
	b.until("window.plotted")
}

// at returns the point of the window that lies at a share of the main chart's width.
func (b tab) at(share float64) (x, y float64) {
	b.Helper()
	box := evaluate[[]float64](b, `new Promise((done) => {
		document.querySelector(".timeline .plot").scrollIntoView({ block: "center" });
		requestAnimationFrame(() => {
			const { left, top, width, height } = document.querySelector(".timeline .u-over").getBoundingClientRect();
			done([left, top, width, height]);
		});
	})`)
	return box[0] + share*box[2], box[1] + box[3]/2
}

func (b tab) drag(from, to float64) {
	b.Helper()
	x, y := b.at(from)
	end, _ := b.at(to)
	b.do(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, end, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, end, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
}

// swipe moves each finger from one share of the chart's width to another.
func (b tab) swipe(fingers ...[2]float64) {
	b.Helper()
	left, y := b.at(0)
	right, _ := b.at(1)
	touch := func(kind input.DispatchTouchEventType, points []*input.TouchPoint) {
		if _, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points}); err != nil {
			b.Fatal(err)
		}
	}
	kind := input.DispatchTouchEventTypeTouchStart
	for _, done := range []float64{0, 0.5, 1} {
		var points []*input.TouchPoint
		for i, f := range fingers {
			points = append(points, &input.TouchPoint{X: left + (f[0]+done*(f[1]-f[0]))*(right-left), Y: y, ID: new(float64(i))})
		}
		touch(kind, points)
		kind = input.DispatchTouchEventTypeTouchMove
	}
	// The fingers rest before they lift. Otherwise Chromium starts a fling, and the next tap only stops that.
	time.Sleep(200 * time.Millisecond)
	touch(input.DispatchTouchEventTypeTouchEnd, []*input.TouchPoint{})
}

// spans waits for the main chart to be about so many seconds wide.
func (b tab) spans(seconds float64) {
	b.Helper()
	b.until(fmt.Sprintf("Math.abs((plotted.to - plotted.from) / %g - 1) < 0.05", seconds))
}

func TestZoomingInAndBackOut(t *testing.T) {
	h := serve(t, story(300, []string{shop}, nil)...)
	b := h.open(t, shopAddress)
	b.watchChart()
	const whole, all = 2*3600 + 3600, 299*30 + 3600 // with the forecast
	b.spans(whole)
	for name, back := range map[string]func(){
		"double click": func() { b.do(chromedp.DoubleClick(".timeline .u-over")) },
		"button":       func() { b.press("reset zoom") },
	} {
		t.Log(name)
		b.drag(0.2, 0.4)
		b.spans(0.2 * whole)
		back()
		b.spans(whole)
	}
	b.drag(0.4, 0.2)
	b.spans(0.2 * whole)
	b.press("Time range all")
	b.spans(all)

	// No forecast lies in this stretch, but the line between two crosses it.
	b.drag(0.85, 0.95)
	b.spans(0.1 * all)
	b.draws(".timeline", "forecast")
}

func TestFingersZoom(t *testing.T) {
	h := serve(t, story(300, []string{shop}, nil)...)
	b := newTab(t, false)
	b.do(chromedp.EmulateViewport(375, 700, chromedp.EmulateMobile, chromedp.EmulateTouch), chromedp.Navigate(h.url+shopAddress))
	b.watchChart()
	const whole = 3 * 3600
	b.swipe([2]float64{0.1, 0.6})
	b.spans(whole / 2)
	b.swipe([2]float64{0.4, 0.1}, [2]float64{0.6, 0.9})
	b.spans(whole / 8)
	b.do(chromedp.Tap(`[data-key="reset zoom"]`))
	b.spans(whole)
}

func TestPeaksSurviveAndZoomFetchesDetail(t *testing.T) {
	const intervals, peak = 5760, 2881
	h := serve(t, story(intervals, []string{shop}, func(step int, s *snapshot.Snapshot) {
		if step == peak {
			webtest.Measure(s, shop+"/response_time", 1.06)
		}
	})...)
	b := h.open(t, shopAddress+"?span=all")
	b.watchChart()
	b.until(fmt.Sprintf("Math.max(...plotted.values) === 1.06 && plotted.times.length < %d", intervals/2))
	b.drag(0.46, 0.52)
	b.until("plotted.times.length > 300 && plotted.times.every((time, i) => i === 0 || time - plotted.times[i - 1] === 30)")
	b.until("Math.max(...plotted.values) === 1.06")
	b.draws(".timeline", "expected")
}

func TestTheAddressKeepsWhatWasChosen(t *testing.T) {
	h := serve(t, story(300, []string{shop, "vm/other"}, nil)...)
	b := h.open(t, "")
	b.retype("input[type=search]", "sho")
	b.press("ok")
	b.do(chromedp.Reload())
	b.pressed("ok")
	b.until(`document.querySelector("input[type=search]").value === "sho" && document.querySelectorAll("tbody tr").length === 1`)

	b.do(chromedp.Click("tbody a"))
	b.press("QoS throughput")
	b.watchChart()
	b.drag(0.2, 0.4)
	b.has(".controls", "Reset zoom")
	from, to := evaluate[float64](b, "plotted.from"), evaluate[float64](b, "plotted.to")
	b.do(chromedp.Reload())
	b.pressed("QoS throughput")
	b.watchChart()
	b.until(fmt.Sprintf("plotted.from === %f && plotted.to === %f", from, to))

	b.run("history.back()")
	b.until(`document.querySelector("input[type=search]")?.value === "sho"`)
}

func TestNoRecordOfDriversIsNotSaidToBeNoDrivers(t *testing.T) {
	h := serve(t, story(400, []string{shop}, func(step int, s *snapshot.Snapshot) {
		if t := webtest.Target(s, shop+"/response_time"); step < 100 {
			s.Targets = nil // as in imported history
		} else if step < 200 {
			t.Drivers = []snapshot.Driver{}
		}
	})...)
	window := func(from, to int) string {
		return fmt.Sprintf("%s?from=%d&to=%d", shopAddress, webtest.Time(from).Unix(), webtest.Time(to).Unix())
	}
	b := h.open(t, window(10, 90))
	b.shows("There is no record of drivers for this time")
	b.run(fmt.Sprintf("location.hash = %q", window(110, 190)))
	b.shows("no input went with it more than chance would")
	b.run(fmt.Sprintf("location.hash = %q", window(210, 290)))
	b.draws(".pair", "series-0")
}

func TestPercentilesAreQoSLikeAnyOther(t *testing.T) {
	h := serve(t, story(60, []string{shop, "vm/tomcat"}, func(step int, s *snapshot.Snapshot) {
		p99 := *webtest.Target(s, shop+"/response_time")
		p99.Name, p99.Objective = shop+"/response_time_p99", 0.3
		s.Targets = append(s.Targets, p99)
		webtest.Measure(s, p99.Name, 0.912)
		s.Sample.Values[shop+"/response_time_p50"] = 0.042
		if step == 59 {
			webtest.Measure(s, p99.Name, math.NaN())
			delete(s.Sample.Values, p99.Name)
			s.Sample.Values[p99.Name+"_at_least"] = 10
		}
	})...)
	b := h.open(t, "")
	b.has("thead", "p99")
	b.has("tbody tr", "Objective missed", "≥ 10 s", "p99 response time")
	b.do(chromedp.Click("tbody a"))
	b.pressed("QoS response_time_p99")
	b.watchChart()
	b.until("plotted.values.includes(0.912)")
	b.press("QoS response_time_p50")
	b.has(".tiles", "42 ms")
	b.until("plotted.values.includes(0.042)")
	b.lacks("main", "histogram")

	b.run(`location.hash = "#/service/vm%2Ftomcat"`)
	b.shows("Tomcat's counters give only a mean")
}
