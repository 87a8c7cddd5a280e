package main

import (
	"fmt"
	"os"
	"strings"

	"qosd/internal/engine"
	"qosd/internal/render"
	"qosd/internal/replay"
	"qosd/series"
)

// studyTestbed prints Chen and Bahsoon's Table 1 for the testbed's trace, and each service's drivers.
func studyTestbed(path string) error {
	trace, err := readTrace(path)
	if err != nil {
		return err
	}
	metrics := []string{series.ResponseTime, series.Throughput, series.Availability}
	table, drivers := render.NewTable(append([]string{"model"}, metrics...)...), render.NewTable("target", "drivers at the end, with their shares")
	for _, model := range []string{engine.Auto, "s-ann", "s-armax", "c-ann", "c-armax", "last-value"} {
		_, scores, err := play(trace, replay.Options{Model: model})
		if err != nil {
			return err
		}
		row := []string{model}
		for _, metric := range metrics {
			var smape average
			for _, score := range scores.All() {
				if score.Last.Name.Metric() == metric {
					smape.add(score.Expected.SMAPE(engine.Auto))
				}
			}
			row = append(row, smape.String())
		}
		table.Row(row...)
		for _, score := range scores.All() {
			if model == engine.Auto && score.Last.Name.Metric() == series.ResponseTime {
				var names []string
				for _, d := range score.Last.Drivers {
					names = append(names, fmt.Sprintf("%s %.0f%%", d.Primitive, 100*d.Share))
				}
				drivers.Row(string(score.Last.Name), strings.Join(names, ", "))
			}
		}
	}
	fmt.Println("\nThe testbed: SMAPE of expected values in per cent, averaged over its services")
	if err := table.Write(os.Stdout); err != nil {
		return err
	}
	fmt.Println()
	return drivers.Write(os.Stdout)
}
