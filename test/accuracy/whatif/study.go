package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/series"
)

const (
	lowest, highest = 0.15, 0.55 // the utilisations trained on
	final           = 0.35       // that of the last intervals, which questions start from
)

// subject is a simulated VM that can be trained on and then measured.
type subject interface {
	// rateAt returns the arrivals a second at a utilisation of the VM's first vCPUs.
	rateAt(utilisation float64) float64
	// sample simulates an interval at such a utilisation.
	sample(utilisation float64) series.Sample
	// truth returns each service's long-run response time, with the wait for a thread.
	truth(rate float64, size capacity.Size) map[string]float64
}

// trial is a question whose answer can be measured.
type trial struct {
	name               string
	utilisation, vCPUs float64 // of the first vCPUs, and as a multiple of them
}

func trials() []trial {
	return []trial{{"at 80%", 0.8, 1}, {"half the vCPUs", final, 0.5}, {"twice the vCPUs", highest, 2}}
}

// result is the outcome of a trial over a VM's services.
type result struct {
	worst          float64   // the signed relative error that is largest in size
	covered, cases int       // truths inside the band, and in all
	widths         []float64 // of the bands, each over its value
}

// train records two sweeps of load, and a few steady intervals at the end.
func train(s subject, intervals int) series.Block {
	const steady = 10
	var samples []series.Sample
	for i := range intervals - steady {
		samples = append(samples, s.sample(lowest+(highest-lowest)*(1-math.Cos(4*math.Pi*float64(i)/float64(intervals-steady)))/2))
	}
	for range steady {
		samples = append(samples, s.sample(final))
	}
	return series.BlockOf(samples...)
}

// run asks a trial's question about every service of a VM, and measures the answers.
func (t trial) run(s subject, host *capacity.Host, vm string, vCPUs float64) (result, error) {
	var recent float64
	for _, row := range host.Headroom() {
		if row.VM == vm && row.Service == "" {
			recent = row.Workload
		}
	}
	rate := s.rateAt(t.utilisation)
	q, limit := capacity.Question{WorkloadFactor: rate / recent}, string(series.Join(vm, "", series.CPULimit))
	if t.vCPUs != 1 {
		q.Set = map[string]float64{limit: vCPUs * t.vCPUs}
	}
	var r result
	for service, truth := range s.truth(rate, capacity.Size{VCPUs: vCPUs * t.vCPUs}) {
		q.Service = vm + "/" + service
		answer, err := host.WhatIf(q)
		if err != nil {
			return r, fmt.Errorf("%s: %w", t.name, err)
		}
		if _, ok := answer.Limits[limit]; !ok && t.vCPUs != 1 {
			return result{}, nil // the answer says that it cannot know
		}
		e := answer.ResponseTime
		r = r.add(result{worst: e.Value/truth - 1, cases: 1, widths: []float64{(e.High - e.Low) / e.Value}})
		if e.Low <= truth && truth <= e.High {
			r.covered++
		}
	}
	return r, nil
}

func (r result) add(other result) result {
	if math.Abs(other.worst) > math.Abs(r.worst) {
		r.worst = other.worst
	}
	return result{r.worst, r.covered + other.covered, r.cases + other.cases, slices.Concat(r.widths, other.widths)}
}

// study calibrates on a subject's history and runs every trial that its size allows.
func study(s subject, vm series.VM, vCPUs float64, history series.Block) ([]result, error) {
	host := capacity.Assess(history, 30*time.Second, []series.VM{vm}, nil)
	results := make([]result, len(trials()))
	for i, t := range trials() {
		if vCPUs*t.vCPUs < 1 {
			continue
		}
		var err error
		if results[i], err = t.run(s, host, vm.Name, vCPUs); err != nil {
			return nil, err
		}
	}
	return results, nil
}
