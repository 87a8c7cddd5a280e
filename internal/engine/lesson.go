package engine

import (
	"math"

	"qosd/trainer"
)

const (
	// warmRows is how many rows a memory needs before it has forgotten its start.
	warmRows = 100
)

// lesson is the training set of one question.
type lesson struct {
	trainer.Data
	totals []int32 // the number of each row's interval
	priors []trainer.Prior
	recent int // the rows from this one on are consecutive
}

// firstRow returns the oldest row of the window that the target's training may read.
func (t *target) firstRow(e *Engine) int {
	if t.Span == 0 {
		return 0
	}
	return max(0, e.window.Len()-t.Span)
}

// newLesson takes every recent row before end, and an even sample of the older ones.
func (t *target) newLesson(e *Engine, l *layout, end int) *lesson {
	recentRows, olderRows := 340, 260
	first := min(t.firstRow(e), max(0, end-2*leastRows))
	recent := max(first, end-recentRows)
	stride := (recent-first)/olderRows + 1
	var past memory
	probe := features{priors: []trainer.Prior{}}
	l.fill(&probe, end, &past, t.congestion())
	rows := end - recent + (recent-first)/stride + 1
	f := features{values: make([]float64, 0, rows*len(probe.values))}
	out := &lesson{Data: trainer.Data{X: make([][]float64, 0, rows), Y: make([]float64, 0, rows)}, priors: probe.priors}
	for row := max(0, first-warmRows); row < end; row++ {
		v := t.measured(row)
		if math.IsNaN(v) {
			continue
		}
		z, total := t.Scale.to(v), e.window.Total()-e.window.Len()+row+1
		if past.count > 0 && row >= first && (row >= recent || total%stride == 0) {
			start := len(f.values)
			l.fill(&f, row, &past, t.congestion())
			out.X, out.Y, out.totals = append(out.X, f.values[start:]), append(out.Y, z), append(out.totals, int32(total))
			if row < recent {
				out.recent++
			}
		}
		past.observe(z)
	}
	// A service that is seldom called has few recent rows, and its older ones must do.
	out.recent = min(out.recent, max(0, len(out.Y)-leastRows))
	return out
}

// columns returns the rows from first on, cut to a range of columns.
func (l *lesson) columns(first, from, to int) trainer.Data {
	d := trainer.Data{X: make([][]float64, len(l.Y)-first), Y: l.Y[first:]}
	for i, x := range l.X[first:] {
		d.X[i] = x[from:to]
	}
	return d
}

// forgettable is Chen and Bahsoon's forgetting rule: the oldest third of the rows
// may go if the error on the newest ones grows by less than the tolerance without them.
func (l *lesson) forgettable(core int, tolerance float64) (keepFrom int32, ok bool) {
	d := l.columns(0, 0, core)
	held := len(d.Y) - min(len(d.Y)/4, leastRows)
	keepFrom = l.totals[0] + (l.totals[len(d.Y)-1]-l.totals[0])/3
	cut := 0
	for l.totals[cut] < keepFrom {
		cut++
	}
	if held-cut < leastRows/2 {
		return 0, false
	}
	errorFrom := func(first int) (sum float64) {
		m := trainer.Ridge{}.Fit(trainer.Data{X: d.X[first:held], Y: d.Y[first:held]})
		for i := held; i < len(d.Y); i++ {
			sum += math.Abs(d.Y[i] - m.Predict(d.X[i]))
		}
		return sum
	}
	return keepFrom, errorFrom(cut) < (1+tolerance)*errorFrom(0)
}
