package engine

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"qosd/trainer"
)

const (
	// warmRows is how many rows a memory needs before it has forgotten its start.
	warmRows = 100
	// A lesson has up to so many consecutive rows, and so many from before those.
	recentRows, olderRows = 340, 260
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

// withoutOldest refits without the given share of the span, and returns how the error on
// the newest rows changes, relative to itself, with the standard error of that change.
func (l *lesson) withoutOldest(core int, share float64) (keepFrom int32, change, doubt float64) {
	const heldRows = leastRows / 2
	d, held := l.columns(0, 0, core), len(l.Y)-heldRows
	keepFrom = l.totals[0] + int32(share*float64(l.totals[len(l.Y)-1]-l.totals[0]))
	cut, _ := slices.BinarySearch(l.totals, keepFrom)
	if held-cut < heldRows {
		return keepFrom, math.Inf(1), 0
	}
	all := trainer.Ridge{}.Fit(trainer.Data{X: d.X[:held], Y: d.Y[:held]})
	newer := trainer.Ridge{}.Fit(trainer.Data{X: d.X[cut:held], Y: d.Y[cut:held]})
	changes, usual := make([]float64, heldRows), 0.0
	for i, x := range d.X[held:] {
		miss := math.Abs(d.Y[held+i] - all.Predict(x))
		changes[i], usual = math.Abs(d.Y[held+i]-newer.Predict(x))-miss, usual+miss/heldRows
	}
	change, spread := stat.MeanStdDev(changes, nil)
	return keepFrom, change / usual, stat.StdErr(spread, heldRows) / usual
}

// forget is Chen and Bahsoon's forgetting rule: once the span has passed a threshold,
// its oldest third goes if that costs less than 1% of accuracy. Before then,
// old rows go only if they clearly do harm, as they do after a change.
func (t *target) forget(e *Engine, l *lesson) {
	const threshold = 1440
	if len(l.Y) < leastRows {
		return
	}
	for _, share := range []float64{2.0 / 3, 1.0 / 3} {
		keepFrom, change, doubt := l.withoutOldest(t.Expected.Layout.core(), share)
		harmless := share < 0.5 && e.window.Len()-t.firstRow(e) > threshold && change < 0.01
		if harmless || (change < -0.1 && change < -3*doubt) {
			t.Span = e.window.Total() - int(keepFrom)
			return
		}
	}
}
