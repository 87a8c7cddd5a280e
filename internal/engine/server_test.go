package engine

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"qosd/series"
)

// Tests of verdicts run at two minutes an interval, which keeps days short.
const (
	step        = 2 * time.Minute
	hour, day   = 30, 720 // in intervals
	firstMoment = 1767571200
)

// setting is how a simulated server runs in one interval.
type setting struct {
	requests float64 // that arrive, on average
	work     float64 // seconds of CPU for each
	wait     float64 // seconds that each waits for something else
	errors   float64 // the share that fails
	vCPUs    int
	extra    values
}

// serve simulates each request of one service in one VM. Course changes the usual setting for an interval.
// By default 120 requests take 0.6 s each, and use a sixth of two vCPUs.
func serve(intervals int, course func(i int, s *setting)) []series.Sample {
	rng := rand.New(rand.NewPCG(7, 11))
	spread := func() float64 { return math.Exp(0.6*rng.NormFloat64() - 0.18) }
	type tally struct{ arrived, done, failed, time, cpu float64 }
	tallies, length := make([]tally, intervals+1), step.Seconds()
	in := func(at float64) *tally { return &tallies[min(intervals, int(at/length))] }
	samples := make([]series.Sample, intervals)
	var free []float64 // when each vCPU is
	for i := range samples {
		s, start := setting{requests: 120, work: 0.33, wait: 0.25, vCPUs: 2}, float64(i)*length
		course(i, &s)
		for len(free) < s.vCPUs {
			free = append(free, start)
		}
		free = free[:s.vCPUs]
		for now := start + rng.ExpFloat64()*length/s.requests; now < start+length; now += rng.ExpFloat64() * length / s.requests {
			cpu, work := slices.Index(free, slices.Min(free)), s.work*spread()
			if in(now).arrived++; free[cpu] > now+length/2 {
				continue // the client gives up
			}
			free[cpu] = max(now, free[cpu]) + work
			in(free[cpu]).cpu += work
			end := free[cpu] + s.wait*spread()
			in(end).done++
			in(end).time += end - now
			if rng.Float64() < s.errors {
				in(end).failed++
			}
		}
		t := tallies[i]
		v := values{
			"app/cpu": min(float64(s.vCPUs), t.cpu/length+0.02), "app/cpu_limit": float64(s.vCPUs),
			"app/threads": t.time / length, "app/threads_limit": 200,
			"app/shop/workload": t.arrived / length, "app/shop/throughput": t.done / length,
		}
		if t.done > 0 {
			v[latency], v[availability] = t.time/t.done, 1-t.failed/t.done
		}
		maps.Copy(v, s.extra)
		samples[i] = series.Sample{Time: time.Unix(firstMoment, 0).Add(time.Duration(i+1) * step), Values: v}
	}
	return samples
}

// daily runs from 0.3 at night to 1 at noon.
func daily(i int) float64 { return 0.65 - 0.35*math.Cos(2*math.Pi*float64(i)/day) }
