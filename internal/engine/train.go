package engine

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"qosd/internal/model"
)

const (
	// workPerSecond is the default budget, about 1.5% of a core, for up to so many targets. It grows with their number beyond that.
	workPerSecond, targetsPerBudget = 15000, 2000
	// batch is how many targets are trained between two looks at the budget. It is
	// the same for any number of workers, so that their number changes no answer.
	batch = 8

	leastSet = 6 // rows, below which no learner is fitted
)

// Train spends one interval's training budget where it helps most.
func (e *Engine) Train() {
	if e.options.VerdictsOnly {
		return
	}
	due := e.due()
	// An overdraft is paid back in later intervals; what is unspent is not saved up.
	size := max(1, float64(len(e.targets))/targetsPerBudget)
	e.credit = min(e.credit, 0) + model.Work(workPerSecond*size*e.options.Budget*e.options.Interval.Seconds())
	binned := &binnedSeries{window: e.window, series: map[binnedKey]*binnedEntry{}}
	for len(due) > 0 && e.credit > 0 {
		// A target costs a few thousand units, and a small budget must not be overdrawn by a whole batch.
		n := min(len(due), batch, 1+int(e.credit/5000))
		e.trainBatch(due[:n], binned)
		due, e.credit = due[n:], e.credit-binned.endBatch()
	}
	e.training.Waiting, e.training.Lag = len(due), 0
	for _, t := range due {
		t.schedule.waited++
		e.training.Lag = max(e.training.Lag, time.Duration(t.schedule.waited)*e.options.Interval)
	}
}

// due returns the targets that are due, most urgent first, and counts the learners on trial.
func (e *Engine) due() (due []*target) {
	e.trials = 0
	for _, g := range e.guests {
		e.describe(g.name) // so that workers only read the descriptions
		for _, t := range g.targets {
			e.trials += t.onTrial(e)
			if t.schedule.urgency = t.urgency(); t.schedule.urgency >= 1 {
				due = append(due, t)
			} else {
				t.schedule.waited = 0
			}
		}
	}
	slices.SortStableFunc(due, func(a, b *target) int { return cmp.Compare(b.schedule.urgency, a.schedule.urgency) })
	return due
}

// worker trains one target at a time. It writes to nothing but that target.
type worker struct {
	engine *Engine
	binned *binnedSeries
	buffer *scratch
	spent  model.Work
}

func (e *Engine) trainBatch(targets []*target, binned *binnedSeries) {
	var results [batch]struct {
		spent    model.Work
		searched bool
		err      error
	}
	var next atomic.Int32
	before := 0
	for _, t := range targets {
		before += t.onTrial(e)
	}
	work := func(buffer *scratch) {
		for i := int(next.Add(1)) - 1; i < len(targets); i = int(next.Add(1)) - 1 {
			w, r := worker{engine: e, binned: binned, buffer: buffer}, &results[i]
			r.searched = targets[i].searchDue()
			r.err = catchPanic(func() { w.train(targets[i], r.searched) })
			r.spent = w.spent
		}
	}
	var others sync.WaitGroup
	for i := 1; i < min(e.options.Workers, len(targets)); i++ {
		others.Go(func() { work(&e.buffers[i]) })
	}
	work(&e.buffers[0])
	others.Wait()
	for i, t := range targets {
		e.credit -= results[i].spent
		e.training.Updates++
		if results[i].searched {
			e.training.Searches++
		}
		if err := results[i].err; err != nil {
			e.failed(string(t.name), err)
			t.restartModels()
		}
		e.trials += t.onTrial(e)
	}
	e.trials -= before
}

// train refits a target's models, after searching for their inputs if that is due.
func (w *worker) train(t *target, search bool) {
	e, s := w.engine, &t.schedule
	// More rows can support a larger structure. A first fit takes a small one unsearched, so that a whole host soon has models.
	grown := search && s.fitted && min(t.count, recentRows+olderRows) >= 2*s.sized
	if grown {
		s.sized = t.count
	}
	if s.stale {
		s.drifted = e.window.Time(e.window.Len() - 1).Unix()
	}
	if search {
		w.buffer.candidates = t.candidates(e, w.buffer.candidates[:0])
		s.searches++
		s.sinceSearch, s.drift, s.recheck = 0, 0, s.stale
	}
	s.paying = false
	for _, q := range t.questions() {
		q.gather(e)
		s.paying = s.paying || q.learnersGain() > 2*leastGain || e.options.Model != Auto
		// The inputs of what is expected are shown, even if no model reads them.
		if search && (q == &t.expected || q.learnersPay() || e.hasRoom(t)) {
			w.search(t, q, w.buffer.candidates)
		}
		renewed := search || !s.fitted
		if renewed && !q.learnersPay() && !e.hasRoom(t) {
			q.rest(e)
		} else if renewed {
			changed := t.takeInputs(e, q, w.buffer)
			q.rotate(e, s.searches, e.hasRoom(t) && (t.count < youngRows || s.stale), changed)
		}
		if set := t.trainingSet(e, q, w.buffer); len(set.Rows) >= leastSet {
			w.spent += model.Work(len(set.Rows)*len(set.Features))/30 + q.fit(e, set, renewed, grown || s.stale)
		}
	}
	// The forecast that awaits its outcome must read as the new inputs do.
	t.forecast.read(e.window.Len())
	s.sinceFit, s.waited, s.stale, s.fitted, s.trained = 0, 0, false, true, e.window.Time(e.window.Len()-1)
}

// fit refits the models that have a say, or all that are awake.
func (q *question) fit(e *Engine, set *model.Set, all, structure bool) (spent model.Work) {
	for i := range q.members {
		m, k := &q.members[i], &e.kinds[q.members[i].kind]
		if all || !k.Learns || m.weight >= leastWeight || math.IsNaN(m.answer) {
			spent += m.Fit(set, structure && m.weight >= leastWeight)
		}
	}
	return spent
}
