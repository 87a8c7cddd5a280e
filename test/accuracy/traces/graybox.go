package main

import (
	"fmt"
	"math/rand/v2"
	"os"

	"qosd/ensemble"
	"qosd/internal/engine"
	"qosd/internal/render"
	"qosd/internal/sim"
	"qosd/series"
)

// course is a run of loads, as shares of a VM's vCPUs, and the intervals of it that are scored.
type course struct {
	name        string
	from, to    int
	utilisation func(i int, rng *rand.Rand) float64
}

// studyGrayBox compares the ensembles with each learner alone, where a learner has little to go on.
func studyGrayBox() error {
	courses := []course{
		{"first 50 intervals, load rising from 15 to 85%", 10, 50, func(i int, _ *rand.Rand) float64 { return 0.15 + 0.7*float64(i)/49 }},
		{"first 50 intervals, load steady at 50%", 10, 50, func(int, *rand.Rand) float64 { return 0.5 }},
		newLoadCourse(),
	}
	models := []string{"s-armax", "s-ann", "regime", "tree", "kernel", "analytical", "knn", "hyboost", "probing", engine.Auto}
	table := render.NewTable(append([]string{"course", "answer"}, models...)...)
	for _, c := range courses {
		rows := [2][]string{{c.name, "expected"}, {"", "forecast"}}
		for _, model := range models {
			smape, err := c.score(model)
			if err != nil {
				return err
			}
			rows[0], rows[1] = append(rows[0], smape[0].String()), append(rows[1], smape[1].String())
		}
		table.Row(rows[0]...)
		table.Row(rows[1]...)
	}
	fmt.Println("\nResponse time on the simulator, each model on its own: SMAPE in per cent")
	return table.Write(os.Stdout)
}

func newLoadCourse() course {
	return course{"from 60 to 90% after 200 intervals below 55%", 200, 216, func(i int, rng *rand.Rand) float64 {
		if i < 200 {
			return 0.15 + 0.38*triangle(float64(i)/57) + 0.02*rng.Float64()
		}
		return 0.6 + 0.02*float64(i-200)
	}}
}

// triangle rises from 0 to 1 as x does, and falls back as x goes on to 2.
func triangle(x float64) float64 {
	if x -= 2 * float64(int(x/2)); x > 1 {
		return 2 - x
	}
	return x
}

// score returns a model's SMAPE for each of the two questions, over a few seeds.
func (c course) score(model string) (smape [2]average, err error) {
	for seed := range uint64(3) {
		// Every request is simulated, so that the noise is that of a real interval.
		host, rng := sim.New(sim.Options{Seed: seed, VMs: 1, Services: 3, Calm: true, Requests: 100000}), rand.New(rand.NewPCG(seed, 0))
		vm := host.VMs()[0].Name
		h, err := simulate(host, engine.Options{Model: model, Metrics: []string{series.ResponseTime}}, c.to, func(i int) {
			host.Hold(vm, host.WorkloadAt(vm, c.utilisation(i, rng)))
		})
		if err != nil {
			return smape, err
		}
		h.each(func(at interval) {
			if at.Name.VM() == vm && at.number >= c.from {
				smape[0].add(ensemble.SMAPE(at.Actual, at.Expected.Value))
				smape[1].add(ensemble.SMAPE(at.Actual, at.Forecast.Value))
			}
		})
	}
	return smape, nil
}
