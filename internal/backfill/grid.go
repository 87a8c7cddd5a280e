package backfill

import (
	"math"
	"slices"
	"time"
)

// grid is evenly spaced rows. The time of a row is the end of its interval.
type grid struct {
	start time.Time
	step  time.Duration
	rows  int
}

// newGrid returns the multiples of a step from one time to another, which is where the daemon's samples fall.
func newGrid(from, to time.Time, step time.Duration) grid {
	g := grid{start: from.Add(step - 1).Truncate(step).UTC(), step: step}
	if !to.Before(g.start) {
		g.rows = int(to.Sub(g.start)/step) + 1
	}
	return g
}

func (g grid) time(row int) time.Time { return g.start.Add(time.Duration(row) * g.step) }

func (g grid) end() time.Time { return g.time(g.rows - 1) }

func (g grid) slice(from, to int) grid { return grid{g.time(from), g.step, to - from} }

func (g grid) times() []time.Time {
	times := make([]time.Time, g.rows)
	for row := range times {
		times[row] = g.time(row)
	}
	return times
}

// unknown returns a column without values.
func (g grid) unknown() []float64 { return slices.Repeat([]float64{math.NaN()}, g.rows) }

// suitableStep returns the shortest round step that is no shorter than least and cuts a period into about 4,000 rows at most.
func suitableStep(period, least time.Duration) time.Duration {
	const rows = 4400 // so that 14 days, with a day before them, come at 5 minutes
	if period <= rows*least {
		return least
	}
	for _, seconds := range []time.Duration{5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600} {
		if step := seconds * time.Second; period <= rows*step {
			return step
		}
	}
	return (period/rows + time.Hour).Truncate(time.Hour)
}

func unknown() float64 { return math.NaN() }

func known(v float64) bool { return !math.IsNaN(v) }

// fillGaps copies the values that a column lacks from another.
func fillGaps(column, from []float64) {
	for row, v := range from {
		if !known(column[row]) {
			column[row] = v
		}
	}
}

// extent returns the first and last rows that have a value, or -1 for both.
func extent(column []float64) (first, last int) {
	last = len(column) - 1
	for last >= 0 && !known(column[last]) {
		last--
	}
	return slices.IndexFunc(column, known), last
}

// runs calls each for every longest stretch of rows, from first up to end, for which in holds.
func runs(rows int, in func(row int) bool, each func(first, end int)) {
	for row := 0; row < rows; row++ {
		first := row
		for row < rows && in(row) {
			row++
		}
		if row > first {
			each(first, row)
		}
	}
}
