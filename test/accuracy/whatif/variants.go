package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"qosd/internal/capacity"
	"qosd/series"
)

// variant is a server, and the way in which its trace is recorded.
type variant struct {
	name string
	server
	timerOnly bool     // response times leave out the wait for a thread, as Tomcat's do
	nominal   bool     // workloads are the intended rates, and so exactly collinear
	without   []string // metrics that the trace lacks
	seconds   float64  // simulated for each truth
}

func variants() []variant {
	one := func(cpu, database, pause float64) []class {
		return []class{{"web", 1, [3]float64{cpu, database, pause}}}
	}
	mix := []class{{"light", 0.6, [3]float64{0.008, 0, 0.02}}, {"heavy", 0.15, [3]float64{0.09, 0, 0.005}}, {"slow", 0.25, [3]float64{0.015, 0, 0.15}}}
	limit, cpu := []string{series.CPULimit}, []string{series.CPU}
	return []variant{
		{name: "M/M/1", server: server{cores: 1, discipline: inOrder, variation: 1, classes: one(0.02, 0, 0)}},
		{name: "M/M/4", server: server{cores: 4, discipline: inOrder, variation: 1, classes: one(0.04, 0, 0)}},
		{name: "M/M/8", server: server{cores: 8, discipline: inOrder, variation: 1, classes: one(0.08, 0, 0)}},
		{name: "in order, near-constant, 2 vCPUs", server: server{cores: 2, discipline: inOrder, variation: 0.1, classes: one(0.03, 0, 0)}},
		{name: "in order, near-constant, 8 vCPUs", server: server{cores: 8, discipline: inOrder, variation: 0.1, classes: one(0.08, 0, 0.01)}},
		{name: "in order, lognormal, 2 vCPUs", server: server{cores: 2, discipline: inOrder, variation: 2, classes: one(0.02, 0, 0.01)}},
		{name: "in order, lognormal, 4 vCPUs", server: server{cores: 4, discipline: inOrder, variation: 2, classes: one(0.03, 0, 0)}},
		{name: "in order, 3 services, 2 vCPUs", server: server{cores: 2, discipline: inOrder, variation: 0.6, classes: mix}},
		{name: "in order, 3 services, 4 vCPUs, background", server: server{cores: 4, discipline: inOrder, variation: 1, classes: mix, background: 0.2}},
		{name: "shared, lognormal, 1 vCPU, background", server: server{cores: 1, variation: 1.5, classes: one(0.015, 0, 0.03), background: 0.1}},
		{name: "shared, 3 services, 4 vCPUs", server: server{cores: 4, variation: 0.6, classes: mix}},
		{name: "shared, 3 collinear services, 2 vCPUs", server: server{cores: 2, variation: 1, classes: mix}, nominal: true},
		{name: "pinned, 2 vCPUs", server: server{cores: 2, discipline: pinned, variation: 1, classes: one(0.01, 0, 0.005)}},
		{name: "pinned, 4 vCPUs", server: server{cores: 4, discipline: pinned, variation: 0.5, classes: one(0.04, 0, 0)}},
		{name: "parallel, 2 vCPUs", server: server{cores: 2, discipline: parallel, variation: 1, classes: one(0.02, 0, 0)}},
		{name: "parallel, 4 vCPUs", server: server{cores: 4, discipline: parallel, variation: 1, classes: one(0.04, 0, 0.01)}},
		{name: "shared, database as busy, 2 vCPUs", server: server{cores: 2, variation: 1, classes: one(0.03, 0.014, 0.01), database: 1}},
		{name: "in order, database, 4 vCPUs", server: server{cores: 4, discipline: inOrder, variation: 0.5, classes: one(0.04, 0.015, 0), database: 2}},
		{name: "tight pool, wait counted", server: server{cores: 2, variation: 1, classes: one(0.02, 0, 0.06), threads: 10}},
		{name: "tight pool, wait apart", server: server{cores: 2, variation: 0.5, classes: mix, threads: 10}, timerOnly: true},
		{name: "tight pool, wait not recorded", server: server{cores: 2, variation: 1, classes: one(0.02, 0, 0.06), threads: 10}, timerOnly: true, without: []string{series.QueueWait}},
		{name: "as many threads as vCPUs", server: server{cores: 4, variation: 0.5, classes: one(0.04, 0, 0), threads: 4}},
		{name: "no cpu_limit, 2 vCPUs", server: server{cores: 2, variation: 1, classes: one(0.02, 0, 0.02)}, without: limit},
		{name: "no cpu_limit, in order, 4 vCPUs", server: server{cores: 4, discipline: inOrder, variation: 0.5, classes: one(0.04, 0, 0)}, without: limit},
		{name: "no cpu, 2 vCPUs", server: server{cores: 2, variation: 1, classes: one(0.02, 0, 0.02)}, without: cpu},
		{name: "only load and response time, 1 vCPU", server: server{cores: 1, variation: 1, classes: one(0.01, 0, 0.01)}, without: slices.Concat(cpu, limit)},
	}
}

func (v *variant) seed(seed uint64) { v.random = rand.New(rand.NewPCG(seed, 1)) }

func (v *variant) sample(utilisation float64) series.Sample {
	rate := v.rateAt(utilisation)
	t := v.run(rate, 30)
	values := map[series.Name]float64{}
	set := func(vm, service, metric string, value float64) {
		if !slices.Contains(v.without, metric) {
			values[series.Join(vm, service, metric)] = value
		}
	}
	for i, c := range v.classes {
		if v.nominal {
			t.arrived[i] = rate * c.share * t.seconds
		}
		if v.timerOnly {
			t.felt[i] -= t.wait[i]
		}
		set("app", c.name, series.Workload, t.arrived[i]/t.seconds)
		set("app", c.name, series.Throughput, t.completed[i]/t.seconds)
		if t.completed[i] > 0 {
			set("app", c.name, series.ResponseTime, t.felt[i]/t.completed[i])
		}
	}
	set("app", "", series.CPU, t.used[0]/t.seconds)
	set("app", "", series.CPULimit, float64(v.cores))
	if v.threads > 0 {
		set("app", "", series.ThreadsLimit, float64(v.threads))
	}
	if v.timerOnly {
		set("app", "", series.QueueWait, floats.Sum(t.wait)/max(1, floats.Sum(t.completed)))
	}
	if v.database > 0 {
		set("db", "", series.CPU, t.used[1]/t.seconds)
		set("db", "", series.CPULimit, float64(v.database))
	}
	return series.Sample{Time: time.Unix(int64(v.now+0.5), 0), Values: values}
}

func (v *variant) truth(rate float64, size capacity.Size) map[string]float64 {
	s := v.server
	s.cores, s.places, s.waiting, s.busy = int(size.VCPUs), [3][]*job{}, nil, 0
	t, felt := s.run(rate, v.seconds), map[string]float64{}
	for i, c := range s.classes {
		felt[c.name] = t.felt[i] / t.completed[i]
	}
	return felt
}
