package engine

import (
	"math"
	"time"

	"qosd/series"
)

// Load adds past history, oldest first, without answering for it. It is far
// cheaper than Step. Baselines, recurring jobs and seasons are learned from all
// of it, however little the window holds, unless restored models have seen it.
// It returns the verdicts on the rows that it judged.
func (e *Engine) Load(b series.Block) (verdicts []Verdict) {
	b = e.atInterval(b)
	for from := 0; from < b.Len(); {
		to := b.Len()
		if b.Times[to-1].Unix() > max(e.savedAt, e.judgeFrom) {
			// Each piece is judged by queueing models that were calibrated before it.
			to = min(to, from+min(e.rows/4, max(leastRows, e.window.Total()/2)))
		}
		e.window.AppendBlock(b.Slice(from, to))
		e.follow(false)
		verdicts = e.catchUp(verdicts, max(0, e.window.Len()-(to-from)))
		from = to
	}
	return verdicts
}

// JudgeFrom makes Load quicker for the history before a time, from which it then learns only the seasons.
func (e *Engine) JudgeFrom(t time.Time) { e.judgeFrom = t.Unix() }

// catchUp learns from the rows since first that the models have not seen, and appends the verdicts on them.
func (e *Engine) catchUp(verdicts []Verdict, first int) []Verdict {
	unseen := max(first, e.rowAt(e.savedAt+1))
	judged := max(unseen, e.rowAt(e.judgeFrom))
	for _, g := range e.guests {
		g.skim(e, first, unseen, judged)
	}
	if judged == e.window.Len() {
		return verdicts
	}
	var vms []series.VM
	for _, g := range e.guests {
		vms = append(vms, e.describe(g.name))
		if err := catchPanic(func() { verdicts = g.catchUp(verdicts, e, judged) }); err != nil {
			e.failed(g.name, err)
			g.queue = queue{}
		}
	}
	if e.window.Total()-e.calibrated >= min(e.rows/4, e.calibrated/2) {
		e.calibrate(vms)
		e.calibrated = e.window.Total()
	}
	return verdicts
}

// skim learns the seasons from the unseen rows, and follows the limits up to the rows that are judged.
func (g *guest) skim(e *Engine, first, unseen, judged int) {
	for row := first; row < judged; row++ {
		g.observeLimits(e, row)
	}
	for _, l := range g.loads {
		for row := unseen; row < e.window.Len(); row++ {
			if v := l.column.At(row); !math.IsNaN(v) && !e.options.VerdictsOnly {
				l.rate.Skim(e.window.Time(row), v)
			}
		}
	}
}

func (g *guest) catchUp(verdicts []Verdict, e *Engine, first int) []Verdict {
	if len(g.targets) == 0 {
		return verdicts
	}
	for _, t := range g.targets {
		t.describe(e.vms[g.name])
	}
	g.trust(e.advice)
	for row := first; row < e.window.Len(); row++ {
		g.observeLimits(e, row)
		g.measure(e, row)
		for _, t := range g.targets {
			t.catchUp(e, row)
			verdicts = t.appendVerdict(verdicts, e, row)
		}
	}
	return verdicts
}

// atInterval merges rows that were stored at a much shorter interval than the
// engine's, so that the window spans the time that it should and a row means the same throughout.
func (e *Engine) atInterval(b series.Block) series.Block {
	var ends []int
	for row, since := 0, 0; row < b.Len(); row++ {
		if next := row + 1; next == b.Len() ||
			b.Times[next].Sub(b.Times[row]).Abs() > e.options.Interval*6/10 || b.Times[next].Sub(b.Times[since]) > e.options.Interval*9/10 {
			ends, since = append(ends, next), next
		}
	}
	if len(ends) == b.Len() {
		return b
	}
	out := series.Block{Times: make([]time.Time, len(ends)), Columns: make(map[series.Name][]float64, len(b.Columns))}
	for i, end := range ends {
		out.Times[i] = b.Times[end-1]
	}
	for name, values := range b.Columns {
		merged, start := make([]float64, len(ends)), 0
		for i, end := range ends {
			merged[i], start = meanOfKnown(values[start:end]), end
		}
		out.Columns[name] = merged
	}
	return out
}

// meanOfKnown is NaN if every value is.
func meanOfKnown(values []float64) float64 {
	sum, n := 0.0, 0.0
	for _, v := range values {
		if !math.IsNaN(v) {
			sum, n = sum+v, n+1
		}
	}
	return sum / n
}
