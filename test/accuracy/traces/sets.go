package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"qosd/ensemble"
	"qosd/internal/engine"
	"qosd/internal/render"
	"qosd/internal/replay"
	"qosd/internal/snapshot"
	"qosd/series"
)

// set is the record of one model on one directory of traces. Each series is scored on its own, and the scores are averaged.
type set struct {
	name, metric       string
	expected, forecast record
	faults             faultRecord
}

// record is the error of some answers, how often their bands held, and the logarithm of a band's upper edge over its lower one.
type record struct{ smape, held, width average }

// studySets scores response time on each directory of traces, or its highest percentile where there are any.
func studySets(dir string) error {
	table := render.NewTable("set", "metric", "model", "expected", "forecast", "covered", "high/low")
	var notes []string
	for _, model := range []string{engine.Auto, "s-armax", "s-ann", "last-value"} {
		sets, err := scoreSets(dir, model)
		if err != nil {
			return err
		}
		for _, s := range sets {
			e, f := s.expected, s.forecast
			table.Row(s.name, s.metric, model, e.smape.String(), f.smape.String(), e.held.String()+" / "+f.held.String(),
				fmt.Sprintf("%.2f / %.2f", math.Exp(e.width.value()), math.Exp(f.width.value())))
			if model == engine.Auto && s.faults.found.count > 0 {
				notes = append(notes, s.name+": "+s.faults.String())
			}
		}
	}
	fmt.Println("\nRecorded traces: SMAPE and coverage in per cent")
	if err := table.Write(os.Stdout); err != nil {
		return err
	}
	fmt.Println(strings.Join(notes, "\n"))
	return nil
}

// studySummary prints the main figures of the default model on one line, for the ablation.
func studySummary(dir string) error {
	sets, err := scoreSets(dir, engine.Auto)
	if err != nil {
		return err
	}
	var faults string
	for _, s := range sets {
		fmt.Printf("%s %s / %s; ", s.name, s.expected.smape, s.forecast.smape)
		if s.faults.found.count > 0 {
			faults += fmt.Sprintf("; %.0f faults, %s%% false", s.faults.found.sum, s.faults.falseFlags)
		}
	}
	smape, err := newLoadCourse().score(engine.Auto)
	fmt.Printf("new load %s / %s%s\n", smape[0], smape[1], faults)
	return err
}

func scoreSets(dir, model string) (sets []*set, err error) {
	paths, err := matches(filepath.Join(dir, "*", "*.csv"))
	for _, path := range paths {
		if name := filepath.Base(filepath.Dir(path)); len(sets) == 0 || sets[len(sets)-1].name != name {
			sets = append(sets, &set{name: name})
		}
		if err := sets[len(sets)-1].add(path, model); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return sets, err
}

func (s *set) add(path, model string) error {
	trace, err := readTrace(path)
	if err != nil {
		return err
	}
	faults, err := readFaults(strings.TrimSuffix(path, ".csv") + ".faults")
	if err != nil {
		return err
	}
	s.metric = series.ResponseTime
	for _, p := range series.Percentiles() {
		if slices.ContainsFunc(trace.Names, func(n series.Name) bool { return n.Metric() == p.Name }) {
			s.metric = p.Name
		}
	}
	h, _, err := play(trace, replay.Options{Model: model, Metrics: []string{s.metric}})
	for _, history := range h {
		s.forecast.add(history, func(at interval) snapshot.Estimate { return at.Forecast.Estimate })
		// What is expected should not follow a fault, so it is not scored there.
		healthy := slices.DeleteFunc(slices.Clone(history), func(at interval) bool { return faults.cover(at.unix) })
		s.expected.add(healthy, func(at interval) snapshot.Estimate { return at.Expected.Estimate })
	}
	s.faults.add(faults, h)
	return err
}

// add takes in one series. A missing answer counts as wholly wrong.
func (r *record) add(history []interval, answer func(interval) snapshot.Estimate) {
	var own record
	for _, at := range history {
		if e := answer(at); at.number >= replay.Warmup && at.Actual > 0 {
			own.smape.add(ensemble.SMAPE(at.Actual, e.Value))
			if math.IsNaN(e.Value) {
				own.smape.add(1)
			}
			own.held.addShare(e.Low <= at.Actual && at.Actual <= e.High)
			own.width.add(math.Log(e.High / max(e.Low, 1e-5)))
		}
	}
	r.smape.add(own.smape.value())
	r.held.add(own.held.value())
	r.width.add(own.width.value())
}
