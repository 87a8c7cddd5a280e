package report

import (
	"math"
	"testing"

	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
	"qosd/series"
)

func TestAPeriodWeighsIntervalsByTheirRequests(t *testing.T) {
	var r Recording
	for step, interval := range []struct{ workload, time, availability float64 }{{30, 0.1, 1}, {10, 0.5, 0.5}, {0, math.NaN(), math.NaN()}} {
		s := webtest.Named(step, "vm/shop")
		s.Sample.Values["vm/shop/workload"] = interval.workload
		webtest.Measure(s, "vm/shop/response_time", interval.time)
		webtest.Measure(s, "vm/shop/availability", interval.availability)
		r.Add(s)
	}
	d := r.Data()
	p := d.Periods["vm/shop"]
	if got, want := p.QoS["response_time"], (Totals{Mean: 0.2, Worst: 0.5, Trouble: 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := p.QoS["availability"], (Totals{Mean: 0.875, Worst: 0.5, Trouble: 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if p.Trouble != 30 || d.Status.Services[0].Condition != api.Missed {
		t.Errorf("got %+v and the condition %s", p, d.Status.Services[0].Condition)
	}
}

func TestAnOutageCountsAtTheUsualLoad(t *testing.T) {
	var r Recording
	for step, availability := range []float64{1, 1, 1, 0} {
		s := webtest.Named(step, "vm/shop")
		s.Sample.Values["vm/shop/workload"] = 8 * availability
		webtest.Measure(s, "vm/shop/availability", availability)
		r.Add(s)
	}
	if got := r.Data().Periods["vm/shop"].QoS["availability"].Mean; got != 0.75 {
		t.Errorf("got %v, want 0.75", got)
	}
}

func TestALongReportKeepsItsPeaksAndOnlyTheSeriesThatItShows(t *testing.T) {
	var r Recording
	for step := range 14_000 {
		s := webtest.Named(step, "vm/shop")
		webtest.Starve(s, "vm/shop", 3001, 3001)
		r.Add(s)
	}
	tracks := r.Data().Tracks
	for name, want := range map[series.Name]api.Number{"noisy/cpu": 3.1, "vm/shop/response_time": 0.347} {
		peak, track := api.Number(0), tracks[name]
		for _, v := range track.Measured {
			peak = max(peak, v)
		}
		if peak != want || len(track.Time) > 6000 {
			t.Errorf("%s has %d points and the peak %v, want %v", name, len(track.Time), peak, want)
		}
	}
	if _, ok := tracks["vm/heap"]; ok {
		t.Error("a series that no incident cites is in the report")
	}
}
