package replay

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"qosd/internal/engine"
	"qosd/internal/render"
)

// WriteSummary prints each target's SMAPE by model, for each of the two
// questions. Chosen names the model that gave the answers.
func (s *Scores) WriteSummary(w io.Writer, chosen string) error {
	all := s.All()
	models := slices.DeleteFunc(engine.Models(), func(m string) bool {
		return (m == engine.Auto && chosen != engine.Auto) ||
			!slices.ContainsFunc(all, func(s *Score) bool { return !math.IsNaN(s.Expected.SMAPE(m)) })
	})
	anomalies := 0
	for _, score := range all {
		anomalies += score.Anomalies
	}
	fmt.Fprintf(w, "Intervals: %d, scored from number %d. Targets: %d. Anomalies flagged: %d.\n", s.Intervals, s.Skip+1, len(all), anomalies)
	fmt.Fprintln(w, "\nSMAPE (%) of expected values, given the resources that each interval used:")
	if err := writeQuestion(w, all, models, func(s *Score) *Tally { return &s.Expected }); err != nil {
		return err
	}
	fmt.Fprintln(w, "\nSMAPE (%) of forecasts, made one interval before:")
	return writeQuestion(w, all, models, func(s *Score) *Tally { return &s.Forecast })
}

func writeQuestion(w io.Writer, all []*Score, models []string, tally func(*Score) *Tally) error {
	columns := append(slices.Clone(models), "in band")
	table := render.NewTable(append([]string{"target"}, columns...)...)
	sums, counts := make([]float64, len(columns)), make([]float64, len(columns))
	row := func(name string, value func(column int) float64) {
		cells := []string{name}
		for i := range columns {
			cell := render.Unknown
			if v := value(i); !math.IsNaN(v) {
				cell = strconv.FormatFloat(100*v, 'f', 2, 64)
				sums[i], counts[i] = sums[i]+v, counts[i]+1
			}
			cells = append(cells, cell)
		}
		table.Row(cells...)
	}
	for _, score := range all {
		row(string(score.Last.Name), func(i int) float64 {
			if i == len(models) {
				return tally(score).Coverage()
			}
			return tally(score).SMAPE(models[i])
		})
	}
	if len(all) > 1 {
		row("mean", func(i int) float64 { return sums[i] / counts[i] })
	}
	return table.Write(w)
}
