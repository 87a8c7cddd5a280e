package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"qosd/internal/engine"
	"qosd/internal/render"
	"qosd/internal/replay"
	"qosd/internal/snapshot"
	"qosd/series"
)

// studySets scores response time on each directory of traces: for each series, then averaged.
func studySets(dir string) error {
	paths, err := matches(filepath.Join(dir, "*", "*.csv"))
	if err != nil {
		return err
	}
	sets := map[string][]string{}
	var names []string
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		if sets[name] = append(sets[name], path); len(sets[name]) == 1 {
			names = append(names, name)
		}
	}
	table := render.NewTable("set", "answer", "auto", "s-armax", "s-ann", "last-value", "covered", "high/low", "last-value band: covered", "high/low")
	var notes []string
	for _, name := range names {
		var s set
		for _, path := range sets[name] {
			if err := s.add(path); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		for q, r := range s.records {
			table.Row(name, []string{"expected", "forecast"}[q], r.smape[0].String(), r.smape[1].String(), r.smape[2].String(), s.last.String(),
				r.band.held.String(), r.band.ratio(), s.naive.held.String(), s.naive.ratio())
		}
		notes = append(notes, s.notes...)
	}
	fmt.Println("\nResponse time on recorded traces: SMAPE and coverage in per cent")
	if err := table.Write(os.Stdout); err != nil {
		return err
	}
	fmt.Println(strings.Join(notes, "\n"))
	return nil
}

type set struct {
	records [2]struct {
		smape [3]average
		band  bandRecord
	}
	last  average
	naive bandRecord
	notes []string
}

// bandRecord is how often bands held, and the logarithm of their upper edge over their lower one.
type bandRecord struct{ held, width average }

func (b *bandRecord) ratio() string { return fmt.Sprintf("%.2f", math.Exp(b.width.value())) }

// add takes in one series, with the band that stood before each of its values.
func (b *bandRecord) add(history []interval, band func(i int) snapshot.Estimate) {
	var held, width average
	for i, at := range history {
		if at.number >= replay.Warmup && at.Actual > 0 {
			e := band(i)
			held.addShare(e.Low <= at.Actual && at.Actual <= e.High)
			width.add(math.Log(e.High / max(e.Low, 1e-5)))
		}
	}
	b.held.add(held.value())
	b.width.add(width.value())
}

func (s *set) add(path string) error {
	trace, err := readTrace(path)
	if err != nil {
		return err
	}
	for m, model := range []string{engine.Auto, "s-armax", "s-ann"} {
		h, scores, err := play(trace, replay.Options{Model: model, Metrics: []string{series.ResponseTime}})
		if err != nil {
			return err
		}
		for _, score := range scores.All() {
			for q, tally := range []replay.Tally{score.Expected, score.Forecast} {
				s.records[q].smape[m].add(tally.SMAPE(engine.Auto))
				if q == 0 && model == engine.Auto {
					s.last.add(tally.SMAPE("last-value"))
				}
			}
		}
		if model != engine.Auto {
			continue
		}
		for _, history := range h {
			s.records[0].band.add(history, func(i int) snapshot.Estimate { return history[i].Expected.Estimate })
			s.records[1].band.add(history, func(i int) snapshot.Estimate { return history[i].Forecast.Estimate })
			s.naive.add(history, func(i int) snapshot.Estimate { return lastValueBand(history[:i]) })
		}
		note, err := scoreFaults(strings.TrimSuffix(path, ".csv")+".faults", h)
		if err != nil {
			return err
		}
		if note != "" {
			s.notes = append(s.notes, note)
		}
	}
	return nil
}

// lastValueBand puts the 5th and 95th percentiles of the last 200 ratios of one value to the one before round the last value.
func lastValueBand(past []interval) snapshot.Estimate {
	var values, ratios []float64
	for _, at := range past[max(0, len(past)-201):] {
		if at.Actual > 0 {
			values = append(values, at.Actual)
		}
	}
	if len(values) < 2 {
		return snapshot.Unknown()
	}
	for i, v := range values[1:] {
		ratios = append(ratios, v/values[i])
	}
	slices.Sort(ratios)
	last, tail := values[len(values)-1], max(0, (len(ratios)+1)/20-1)
	return snapshot.Estimate{Value: last, Low: last * ratios[tail], High: last * ratios[len(ratios)-1-tail]}
}
