package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/render"
	"qosd/series"
)

const (
	growthStep = 300 // seconds
	weeksSeen  = 6
	weeksLeft  = 4
	week       = 7 * 86400.0
)

// growing is a VM with one vCPU whose load has a daily and a weekly season, noise, and perhaps a trend.
type growing struct {
	random            *rand.Rand
	start             float64 // seconds after a Monday
	weekly            float64 // growth, as a share of the load at the end of the history
	compound          bool
	weekend, dayNoise float64
}

func newGrowing(seed uint64, flat bool) *growing {
	random := rand.New(rand.NewPCG(seed, 2))
	g := &growing{
		random: random, start: 86400 * float64(random.IntN(7)), compound: seed%2 == 0,
		weekend: 0.2 + 0.5*random.Float64(), dayNoise: 0.015 * random.Float64(),
	}
	if !flat {
		g.weekly = 0.05 + 0.06*random.Float64()
	}
	return g
}

func (g *growing) end() float64 { return g.start + weeksSeen*week }

// level is the load without noise, where the weekly peak at the end of the history is 1.
func (g *growing) level(t float64) float64 {
	weeks := (t - g.end()) / week
	trend := 1 + g.weekly*weeks
	if g.compound {
		trend = math.Pow(1+g.weekly, weeks)
	}
	season := []float64{0.99, 1, 1, 0.99, 0.98, g.weekend, g.weekend}[int(t/86400)%7]
	return trend * season * (0.6 - 0.4*math.Cos(2*math.Pi*t/86400))
}

// reaches returns the first time after the history at which the level is so high.
func (g *growing) reaches(level float64) float64 {
	t := g.end()
	for g.level(t) < level {
		t += growthStep
	}
	return t
}

// dates returns what is said to run out, and when it really does. Each does so after about weeksLeft.
func (g *growing) dates(what string) (said []capacity.Shortage, truth float64) {
	const work, pause, objective, limit = 0.01, 0.02, 0.06, 8e9 // the objective is missed from 75% of the CPU
	full := 1.4
	if g.weekly > 0 {
		peak := g.end() + weeksLeft*week + 43200
		for int(peak/86400)%7 > 4 {
			peak += 86400
		}
		full = g.level(peak) * (1 + g.weekly*(g.random.Float64()-0.5)/2)
		truth = g.reaches(full)
	}
	cores, memory := 0.2/full, 0.2*limit/full
	switch what {
	case series.CPU:
		cores = 1 / full
	case series.Memory:
		memory = limit / full
	default:
		cores = 0.75 / full
	}
	h := newHistory(int(g.start), weeksSeen*week/growthStep, growthStep)
	var today float64
	for step := range h.Len() {
		t := g.start + float64(step+1)*growthStep
		if int(t-growthStep)%86400 == 0 {
			today = 1 + g.dayNoise*g.random.NormFloat64()
		}
		noise := func(spread float64) float64 { return 1 + spread*g.random.NormFloat64() }
		level := g.level(t) * today
		cpu := min(cores*level*noise(0.02), 0.97)
		h.set(step, "", series.CPU, cpu*noise(0.01))
		h.set(step, "", series.CPULimit, 1)
		h.set(step, "", series.Memory, memory*level*noise(0.003))
		h.set(step, "", series.MemoryLimit, limit)
		h.set(step, "web", series.Workload, cpu/work)
		h.set(step, "web", series.ResponseTime, (pause+work/(1-cpu))*noise(0.03))
	}
	vm := series.VM{Name: "app", Objectives: []series.Objective{{Metric: series.ResponseTime, Threshold: objective}}}
	said = capacity.Assess(h.Block, growthStep*time.Second, []series.VM{vm}, nil).Shortages()
	return slices.DeleteFunc(said, func(s capacity.Shortage) bool { return g.weekly > 0 && s.What != what }), truth
}

// dated is how well some dates did.
type dated struct {
	errors            []float64 // as shares of the time left, smallest first; +Inf where there was no date
	covered, spurious int
}

func studyDates(what string, histories int) (d dated) {
	for seed := range uint64(histories) {
		g := newGrowing(seed, false)
		said, truth := g.dates(what)
		if len(said) == 0 {
			d.errors = append(d.errors, math.Inf(1))
			continue
		}
		s, when := said[0], time.Unix(monday+int64(truth), 0)
		d.errors = append(d.errors, math.Abs(s.Date.Sub(when).Seconds())/(truth-g.end()))
		// The band is in whole days.
		if s.Earliest.Sub(when) < 12*time.Hour && (s.Latest.IsZero() || when.Sub(s.Latest) < 12*time.Hour) {
			d.covered++
		}
		if said, _ := newGrowing(seed, true).dates(what); len(said) > 0 {
			d.spurious++
		}
	}
	slices.Sort(d.errors)
	return d
}

func reportGrowth(w io.Writer, o options) error {
	table := render.NewTable("date of", "median error", "within 15%", "worst", "band held", "dates without growth")
	for _, what := range []string{series.CPU, series.Memory, capacity.MissedObjective} {
		d := studyDates(what, o.days)
		within, _ := slices.BinarySearch(d.errors, 0.15)
		of := func(n int) string { return fmt.Sprintf("%d of %d", n, o.days) }
		table.Row(what, render.Percent(d.errors[o.days/2]), of(within), render.Percent(d.errors[o.days-1]), of(d.covered), of(d.spurious))
	}
	return table.Write(w)
}
