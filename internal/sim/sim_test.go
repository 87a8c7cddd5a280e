package sim

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/series"
)

// means runs a host and returns the mean of every series.
func means(h *Host, intervals int) map[series.Name]float64 {
	sums, counts := map[series.Name]float64{}, map[series.Name]float64{}
	for range intervals {
		for name, v := range h.Step().Values {
			sums[name] += v
			counts[name]++
		}
	}
	for name := range sums {
		sums[name] /= counts[name]
	}
	return sums
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s = %.4g, want %.4g within %g%%", what, got, want, 100*tolerance)
	}
}

func TestSamplesRepeatAndAreWellFormed(t *testing.T) {
	o := Options{Seed: 7, VMs: 6, Services: 11}
	a, b, other := New(o), New(o), New(Options{Seed: 8, VMs: 6, Services: 11})
	for range 20 {
		s := a.Step()
		if diff := cmp.Diff(s.Values, b.Step().Values); diff != "" {
			t.Fatal(diff)
		}
		if s.Value("shop/cpu") == other.Step().Value("shop/cpu") {
			t.Error("another seed gave the same CPU")
		}
		var services int
		for name, v := range s.Values {
			if !(v >= 0) || math.IsInf(v, 0) || v > s.Value(name+series.LimitSuffix) && name.VM() != series.Host {
				t.Errorf("%s = %v", name, v)
			}
			if name.Metric() == series.Workload {
				services++
			}
		}
		if services != 66 || len(s.VMs) != 8 || !s.Simulated || s.Sources[0].Kind != "simulator" {
			t.Fatalf("%d services, %d VMs, simulated %v, sources %v", services, len(s.VMs), s.Simulated, s.Sources)
		}
	}
}

// On one core, processor sharing stretches any demand by 1/(1-utilisation).
func TestOneCoreAgreesWithTheory(t *testing.T) {
	for _, requests := range []int{0, 1 << 30} {
		h := New(Options{VMs: 3, Calm: true, Requests: requests})
		h.Hold("shop", 0)
		h.Hold("accounts", 0)
		h.SetLimits("search", 1, 0)
		h.Hold("search", h.WorkloadAt("search", 0.6))
		m, cost := means(h, 400), h.app("search").services[0].initial
		near(t, "CPU", m["search/cpu"], 0.6, 0.02)
		near(t, "response time", m["search/browse/response_time"], cost.pause+cost.cpu/0.4, 0.06)
		near(t, "threads, by Little's law", m["search/browse/threads"], m["search/browse/throughput"]*m["search/browse/response_time"], 0.08)
	}
}

func TestOverloadTimesOut(t *testing.T) {
	h := New(Options{VMs: 1, Calm: true})
	h.Hold("shop", h.WorkloadAt("shop", 2))
	means(h, 20)
	m := means(h, 60)
	near(t, "availability", m["shop/browse/availability"], 0.5, 0.1)
	near(t, "wait for a thread", m["shop/queue_wait"], timeout, 0.1)
	near(t, "CPU", m["shop/cpu"], 2, 0.05)
	h.Hold("shop", h.WorkloadAt("shop", 0.3))
	means(h, 10)
	near(t, "availability afterwards", means(h, 10)["shop/browse/availability"], 1, 0)
}

func TestFewerThreadsMoveTheWaitOutOfTheTimer(t *testing.T) {
	run := func(threads int) (timer, wait float64) {
		h := New(Options{VMs: 1, Calm: true})
		h.Hold("shop", h.WorkloadAt("shop", 0.5))
		h.SetLimits("shop", 0, threads)
		m := means(h, 200)
		return m["shop/browse/response_time"], m["shop/queue_wait"]
	}
	ample, none := run(100)
	if timer, wait := run(3); none > 0 || timer >= ample || timer+wait <= ample {
		t.Errorf("100 threads: %v + %v; 3 threads: %v + %v", ample, none, timer, wait)
	}
}

func TestDeploymentAndNeighbour(t *testing.T) {
	h := New(Options{VMs: 2, Start: time.Unix(0, 0).Add(releasePeriod - 100*30*time.Second)})
	h.Hold("accounts", 20)
	if before, after := means(h, 100), means(h, 100); after["accounts/cpu"] < 1.1*before["accounts/cpu"] {
		t.Errorf("the deployment took CPU from %v to %v", before["accounts/cpu"], after["accounts/cpu"])
	}
	var busy int
	for range 400 {
		s := h.Step()
		working := s.Value("batch/cpu") > 1
		if stolen := s.Value("shop/steal") > 0.1*s.Value("shop/cpu"); stolen != working {
			t.Fatalf("the neighbour uses %v cores, and steal is %v", s.Value("batch/cpu"), s.Value("shop/steal"))
		}
		if working {
			busy++
		}
	}
	if busy == 0 {
		t.Error("the neighbour never worked")
	}
}

func TestLoadFollowsTheCalendarAndResumes(t *testing.T) {
	load := func(day, hour int) float64 {
		h := New(Options{VMs: 1, Calm: true, Start: time.Date(2024, 1, day, hour, 0, 0, 0, time.UTC)})
		return means(h, 60)["shop/cpu"]
	}
	if night, noon, sunday := load(3, 2), load(3, 14), load(7, 14); noon < 2*night || sunday > 0.92*noon {
		t.Errorf("CPU is %v at night, %v by day and %v on Sunday", night, noon, sunday)
	}
	first := New(Options{VMs: 1})
	means(first, 100)
	resumed := New(Options{VMs: 1, Start: first.Now()})
	near(t, "resumed CPU", means(resumed, 60)["shop/cpu"], means(first, 60)["shop/cpu"], 0.05)
}

func TestRunKeepsToTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		var got []time.Duration
		err := New(Options{VMs: 1, Start: start.Add(-time.Hour)}).Run(ctx, func(s series.Sample) {
			got = append(got, s.Time.Sub(start)/time.Second, time.Since(start)/time.Second)
		})
		if want := []time.Duration{0, 0, 30, 30, 60, 60, 90, 90}; err != nil || !cmp.Equal(got, want) {
			t.Errorf("sample and clock times = %d, %v; want %d", got, err, want)
		}
	})
}
