package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"qosd/ensemble"
	"qosd/internal/engine"
	"qosd/internal/render"
	"qosd/internal/replay"
	"qosd/internal/sim"
	"qosd/series"
)

const day = 24 * time.Hour

func horizonTable() *render.Table {
	return render.NewTable("series", "horizon", "qosd", "last value", "yesterday", "covered")
}

// addHorizons scores every outlook from the second day on, beside the two naive forecasts.
func addHorizons(table *render.Table, label, metric string, h histories, step time.Duration) {
	perDay := int(day / step)
	for k := 0; ; k++ {
		var model, last, yesterday, held average
		var horizon time.Duration
		for name, history := range h {
			for i := perDay; name.Metric() == metric && i < len(history) && k < len(history[i].Outlook); i++ {
				o := history[i].Outlook[k]
				horizon = max(o.Horizon, step)
				then := i + int(horizon/step)
				if then >= len(history) || !(history[then].Actual > 0 && history[i].Actual > 0 && history[then-perDay].Actual > 0) {
					continue
				}
				actual := history[then].Actual
				model.add(ensemble.SMAPE(actual, o.Value))
				last.add(ensemble.SMAPE(actual, history[i].Actual))
				yesterday.add(ensemble.SMAPE(actual, history[then-perDay].Actual))
				held.addShare(o.Low <= actual && actual <= o.High)
			}
		}
		if model.count == 0 {
			return
		}
		if k == 0 || horizon > step {
			table.Row(label, horizon.String(), model.String(), last.String(), yesterday.String(), held.String())
		}
	}
}

// studyWorkload forecasts the traces that hold workload alone.
func studyWorkload(dir string) error {
	paths, err := matches(filepath.Join(dir, "*.csv"))
	if err != nil {
		return err
	}
	table := horizonTable()
	for _, path := range paths {
		trace, err := readTrace(path)
		if err != nil {
			return err
		}
		h, _, err := play(trace, replay.Options{Metrics: []string{series.Workload}})
		if err != nil {
			return err
		}
		addHorizons(table, filepath.Base(path), series.Workload, h, trace.Interval())
	}
	fmt.Println("\nRecorded workload: SMAPE and coverage in per cent")
	return table.Write(os.Stdout)
}

// simulate runs the engine on a simulated host, which steer may change before each interval.
func simulate(host *sim.Host, o engine.Options, intervals int, steer func(i int)) (histories, error) {
	e, err := engine.New(o)
	if err != nil {
		return nil, err
	}
	h := histories{}
	for i := range intervals {
		steer(i)
		h.add(e.Step(host.Step()), i)
		e.Train()
	}
	return h, nil
}

// studyHorizons forecasts four days of the demo's host.
func studyHorizons() error {
	const step = time.Minute
	metrics := []string{series.ResponseTime, series.Throughput}
	host := sim.New(sim.Options{Seed: 1, VMs: 2, Services: 2, Interval: step})
	h, err := simulate(host, engine.Options{Interval: step, Metrics: metrics}, int(4*day/step), func(int) {})
	if err != nil {
		return err
	}
	table := horizonTable()
	for _, metric := range metrics {
		addHorizons(table, metric, metric, h, step)
	}
	fmt.Println("\nThe simulator's days two to four: SMAPE and coverage in per cent")
	return table.Write(os.Stdout)
}
