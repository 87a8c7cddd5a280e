//go:build browser

package browser

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/internal/web/webtest"
	"qosd/series"
)

// advised returns a snapshot with real advice on six weeks of three VMs, none with a thread series:
//   - vm has 2 vCPUs. Its service shop gets 10 requests a second and has a lax objective, and strict gets 30.
//   - big has 16 vCPUs and uses one.
//   - batch has no service, and its use of 8 vCPUs grows.
func advised() *snapshot.Snapshot {
	const interval, rows = 10 * time.Minute, 6 * 7 * 144
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() float64 { return 1 + 0.02*random.NormFloat64() }
	var samples []series.Sample
	for row := range rows {
		wave := 1 + 0.3*math.Sin(2*math.Pi*float64(row-rows)/144)
		cpu := 0.8 * wave
		v := map[series.Name]float64{
			"vm/cpu": cpu * noise(), "vm/cpu_limit": 2, "big/cpu": cpu * noise(), "big/cpu_limit": 16,
			"batch/cpu": (2 + 3*float64(row)/rows) * wave * noise(), "batch/cpu_limit": 8,
		}
		for id, rate := range map[series.Name]float64{shop: 10, "vm/strict": 30, "big/api": 40} {
			busy := cpu / v[series.Join(id.VM(), "", series.CPULimit)]
			v[id+"/workload"], v[id+"/throughput"], v[id+"/availability"], v[id+"/response_time"] = rate*wave, rate*wave, 1, 0.02/(1-busy*busy)
		}
		samples = append(samples, series.Sample{Time: webtest.Time(0).Add(time.Duration(row-rows+1) * interval), Values: v})
	}
	vms := []series.VM{{Name: "batch"}, {Name: "big"}, {Name: "vm", Objectives: []series.Objective{
		{Service: "shop", Metric: series.ResponseTime, Threshold: 5}, {Service: "strict", Metric: series.ResponseTime, Threshold: 0.04},
	}}}
	s := webtest.Named(0, shop, "vm/strict", "big/api")
	s.Advice = capacity.Assess(series.BlockOf(samples...), interval, vms, nil)
	return s
}

const vCPUs, slider = `input[name="vm/cpu_limit"]`, "input[name=load]"

// answers waits for the what-if table to have the response time that the model gives.
func (b tab) answers(s *snapshot.Snapshot, q capacity.Question) {
	b.Helper()
	q.Service = shop
	want, err := s.Advice.WhatIf(q)
	if err != nil {
		b.Fatal(err)
	}
	b.until(fmt.Sprintf(`((text) => Math.abs(parseFloat(text.replace(",", "")) / (text.endsWith("ms") ? 1000 : 1) / %g - 1) < 0.006)(%s)`,
		want.ResponseTime.Value, text(`.result [data-key="Response time"] td:last-child div`)))
}

func TestWhatIf(t *testing.T) {
	s := advised()
	b := serve(t, s).openFailing(t, shopAddress)
	b.answers(s, capacity.Question{})
	b.has(".result", "Every objective on this VM met")

	t.Log("the VM's load is told from the service's")
	b.until(fmt.Sprintf(`Math.round(parseFloat(%s) / parseFloat(%s)) === 4`,
		text(`.result [data-key="Load on the whole VM"] td:last-child`), text(`.result [data-key="Load on this service"] td:last-child`)))

	t.Log("another service's objective counts, and there is a size for the load")
	b.set(slider, "2.25")
	b.answers(s, capacity.Question{WorkloadFactor: 2.25})
	b.has(".result", "Objectives missed on this VM", "Missed by strict")
	sizes, err := s.Advice.RecommendFor(capacity.SizeQuestion{VM: "vm", WorkloadFactor: 2.25})
	if err != nil || !(sizes[0].Recommended.VCPUs > 2) {
		t.Fatal(sizes, err)
	}
	b.has(".size", "2.25×", fmt.Sprint(sizes[0].Recommended.VCPUs, " vCPUs"))

	t.Log("numbers are read as they are meant, or refused")
	b.set(slider, "1")
	b.retype(vCPUs, "1,5")
	b.answers(s, capacity.Question{Set: map[string]float64{"vm/cpu_limit": 1.5}})
	b.do(chromedp.Reload())
	b.answers(s, capacity.Question{Set: map[string]float64{"vm/cpu_limit": 1.5}})
	for typed, problem := range map[string]string{"4-": "“4-” is not a number", "1,500": "could be 1500 or 1.5", "99999": "must be from"} {
		b.retype(vCPUs, typed)
		b.has(".result", problem)
		b.until(`!document.querySelector(".result table, .whatif canvas")`)
	}
}

func TestAnOldAnswerDoesNotStay(t *testing.T) {
	s := advised()
	h := serve(t, s)
	b := h.openFailing(t, shopAddress)
	const noAnswer = `!document.querySelector(".result table, .whatif canvas")`
	b.answers(s, capacity.Question{})
	h.gone.Store(true)
	b.poll()
	b.until(noAnswer)
	h.gone.Store(false)
	b.poll()
	b.answers(s, capacity.Question{})

	h.stalled.Store(new("/api/"))
	b.set(slider, "2")
	b.until(noAnswer)
	b.poll()
	b.shows("it is not answering")
}

func TestSizesForEveryVMAndAnyLoadOrDate(t *testing.T) {
	s := advised()
	b := serve(t, s).open(t, "#/capacity")
	b.has(`[data-key="big"]`, "Can give up vCPUs", "42 days of history")
	b.lacks(`[data-key="big"] .facts`, "thread")
	b.has(`[data-key="vm"]`, "the VM's services together")
	b.has(".events", "batch runs out of CPU")

	advises := func(q capacity.SizeQuestion) float64 {
		sizes, err := s.Advice.RecommendFor(q)
		if err != nil {
			t.Fatal(err)
		}
		b.has(fmt.Sprintf("[data-key=%q] .facts > :nth-child(3) b", q.VM), fmt.Sprint(sizes[0].Recommended.VCPUs, " vCPU"))
		return sizes[0].Recommended.VCPUs
	}
	now := advises(capacity.SizeQuestion{VM: "batch"})
	b.retype(slider, "2,5")
	more := advises(capacity.SizeQuestion{VM: "batch", WorkloadFactor: 2.5})
	b.has(`[data-key="batch"]`, "Needs more vCPUs")
	b.retype(slider, "2x")
	b.has(".sizes", "“2x” is not a number")
	b.lacks(".sizes", "Advised")

	date := s.Sample.Time.AddDate(0, 2, 0).UTC().Truncate(24 * time.Hour)
	b.retype(slider, "1")
	b.set("input[name=date]", date.Format(time.DateOnly))
	b.do(chromedp.Reload())
	if later := advises(capacity.SizeQuestion{VM: "batch", Date: date}); !(now < more && now < later) {
		t.Errorf("batch needs %v vCPUs, %v for more load and %v later", now, more, later)
	}
	b.do(chromedp.Click("[data-page=overview]"))
	b.has(".pair", "batch runs out of CPU")
}

func TestAReportsWhatIfGoesPastSaturation(t *testing.T) {
	s := advised()
	b := openReport(t, []*snapshot.Snapshot{s}, shopAddress)
	b.answers(s, capacity.Question{})
	b.set(slider, "5")
	b.answers(s, capacity.Question{WorkloadFactor: 5})
	b.has(".result", "Saturated")
	b.do(chromedp.Click("[data-page=capacity]"))
	b.press("Load 3")
	b.has(`[data-key="vm"]`, "at 3× the load", "Needs more vCPUs")
}
