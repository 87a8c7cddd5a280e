package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/render"
	"qosd/series"
)

// randomDay is a site whose traffic has some of the things that mislead sizing.
type randomDay struct {
	site
	features []string
	vCPUs    int
	vm       series.VM
}

func newRandomDay(seed uint64) *randomDay {
	random := rand.New(rand.NewPCG(seed, 1))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	d := &randomDay{site: site{seed: seed, steps: daySteps, weight: between(1, 4)}}
	has := func(feature string, chance float64) bool {
		if random.Float64() >= chance {
			return false
		}
		d.features = append(d.features, feature)
		return true
	}
	work, night, heavy := between(0.04, 0.25), between(0.1, 0.8), between(0.05, 0.3)
	base := traffic{rate: between(2, 20), heavy: heavy, work: work, pause: work * between(0.1, 2)}
	var changes []func(step int, t *traffic)
	during := func(length int, change func(*traffic)) {
		start := random.IntN(daySteps - length)
		changes = append(changes, func(step int, t *traffic) {
			if step >= start && step < start+length {
				change(t)
			}
		})
	}
	if has("bursts", 0.35) {
		every, length, height := 60+random.IntN(300), 2+random.IntN(4), between(2, 6)
		changes = append(changes, func(step int, t *traffic) {
			if step%every < length {
				t.rate *= height
			}
		})
	}
	if has("mix", 0.35) {
		during(int(between(40, 900)), func(t *traffic) { t.heavy = 0.8 })
	}
	if has("batch", 0.35) {
		cores := between(0.5, 4)
		during(int(between(40, 300)), func(t *traffic) { t.batch = cores })
	}
	if has("slow dependency", 0.2) {
		during(int(between(10, 200)), func(t *traffic) { t.pause *= 2 })
	}
	if has("incident", 0.2) {
		during(int(between(5, 40)), func(t *traffic) { t.pause += 3 })
	}
	if has("weekend", 0.2) {
		d.steps = 3 * daySteps
		changes = append(changes, func(step int, t *traffic) {
			if step >= daySteps {
				t.rate /= 8
			}
		})
	}
	if has("closed loop", 0.3) {
		d.think = between(1, 10)
	}
	d.traffic = func(step int) traffic {
		t := base
		t.rate *= night + (1-night)*(1-math.Cos(2*math.Pi*float64(step)/daySteps))/2
		for _, change := range changes {
			change(step, &t)
		}
		return t
	}
	var most float64
	for step := range d.steps {
		t := d.traffic(step)
		most = max(most, t.batch+t.rate*t.work*(1+t.heavy*(d.weight-1)))
	}
	if d.vCPUs = int(most*between(1.3, 4)) + 2; has("too small", 0.15) {
		d.vCPUs = max(1, int(most*between(0.6, 1.1)))
	}
	metric, slack := series.ResponseTime, between(2.5, 8)
	if has("p95", 0.3) {
		metric, slack = series.ResponseTimeP95, 2.5*slack
	}
	d.vm = series.VM{Name: "app", Objectives: []series.Objective{
		{Service: "light", Metric: metric, Threshold: slack * (work + base.pause)},
		{Service: "heavy", Metric: metric, Threshold: slack * (d.weight*work + base.pause)},
		{Metric: series.Availability, Threshold: 0.99},
	}}
	return d
}

// misses counts the intervals in which any objective is missed.
func (d *randomDay) misses(b series.Block) int {
	missed := map[int]bool{}
	for name, values := range b.Columns {
		threshold, ok := d.vm.Objective(name.Service(), name.Metric())
		for step := 0; ok && step < len(values); step++ {
			if series.Declared(nil).Misses(name.Metric(), values[step], threshold) {
				missed[step] = true
			}
		}
	}
	return len(missed)
}

// followed is what came of taking the advice for a day.
type followed struct {
	capacity.Recommendation
	before, after int // intervals that miss
	// harmful is more misses than before. Short is more than ample vCPUs would give, where the
	// advice did not say "at least". Wasteful is that three vCPUs fewer would have done.
	harmful, short, wasteful bool
	// belowUse is that those fewer vCPUs would have done, but are less than was measured in use.
	belowUse bool
}

func (d *randomDay) follow() (f followed, err error) {
	chance := d.steps / 500 // intervals by which two runs may differ
	history := d.run(d.vCPUs)
	all, err := capacity.Assess(history, stepSeconds*time.Second, []series.VM{d.vm}, nil).Recommend(d.vm.Name)
	if err != nil {
		return f, err
	}
	f.Recommendation, f.before = all[0], d.misses(history)
	advised := int(f.Recommended.VCPUs)
	f.after = d.misses(d.run(advised))
	least := f.before
	if least > chance && slices.Contains(d.features, "too small") {
		least = d.misses(d.run(2*d.vCPUs + 6))
	}
	f.harmful, f.short = f.after > f.before+chance, !f.AtLeast && f.after > least+2*chance
	if advised > 3 && d.misses(d.run(advised-3)) <= least+chance {
		f.belowUse = float64(advised-3) < f.Basis.PeakCPU
		f.wasteful = !f.belowUse
	}
	return f, nil
}

func reportDays(w io.Writer, o options) error {
	table := render.NewTable("day", "traffic", "vCPUs", "missed intervals", "outcome")
	var harmful, short, wasteful, belowUse, atLeast int
	for seed := range uint64(o.days) {
		d := newRandomDay(seed)
		f, err := d.follow()
		if err != nil {
			return err
		}
		var outcome []string
		count := func(holds bool, n *int, word string) {
			if holds {
				*n, outcome = *n+1, append(outcome, word)
			}
		}
		count(f.harmful, &harmful, "adds misses")
		count(f.short, &short, "too few")
		count(f.wasteful, &wasteful, "wasteful")
		count(f.belowUse, &belowUse, "less than was used would do")
		if count(f.AtLeast, &atLeast, "at least"); len(outcome) > 0 {
			table.Row(fmt.Sprint(seed), strings.Join(d.features, ", "), fmt.Sprintf("%d -> %g", d.vCPUs, f.Recommended.VCPUs),
				fmt.Sprintf("%d -> %d", f.before, f.after), strings.Join(outcome, ", "))
		}
	}
	if err := table.Write(w); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "Of %d days, the advice added misses on %d, was too little on %d, wasted over two vCPUs on %d, and said \"at least\" on %d.\n"+
		"On %d more, three vCPUs fewer would have done, but more than that were measured in use.\n",
		o.days, harmful, short, wasteful, atLeast, belowUse)
	return err
}
