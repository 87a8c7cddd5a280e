package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/selector"
	"qosd/series"
)

// work measures training by counting rows and columns. One unit takes about a
// microsecond on a current server core.
type work float64

// workPerSecond is the default budget, about 1.5% of a core.
const workPerSecond = 15000

// schedule knows when a target is next due for training. It counts measurements, so an idle target never is.
type schedule struct {
	sinceFit, sinceSearch int
	waited                int     // intervals for which it has been due
	recent, usual         float64 // errors of the expectation
	count                 int
	sized                 int  // measurements when growth last led to a search for structure
	shaken                bool // its models no longer apply
	fitted                bool // since the start
}

func (s *schedule) observe(smape float64) {
	s.sinceFit++
	s.sinceSearch++
	s.count++
	s.recent += max(0.1, 1/float64(s.count)) * (smape - s.recent)
	s.usual += max(0.01, 1/float64(s.count)) * (smape - s.usual)
}

// drifting reports whether recent errors are well above the usual ones.
func (s *schedule) drifting() bool { return s.shaken || s.recent > 1.6*s.usual+0.002 }

// fitPeriod is the number of measurements between fits. The more rows a model has seen, the less one more changes it.
func (t *target) fitPeriod() int { return max(1, min(t.count/24, 40)) }

func (t *target) searchDue() bool {
	period := max(6, min(t.count/6, 240))
	if t.schedule.drifting() {
		period = min(period, 15)
	}
	return t.Expected.Layout == nil || t.schedule.shaken || t.schedule.sinceSearch >= period
}

// urgency is at least 1 if the target is due. It grows with the wait, so that
// every target is served in the end, and faster for one whose errors drift.
func (t *target) urgency() float64 {
	s := &t.schedule
	if t.flat() || t.count <= leastLesson || !t.present() {
		return 0
	}
	urgency := float64(s.sinceFit) / float64(t.fitPeriod())
	if t.Expected.Layout == nil || s.shaken || !s.fitted {
		urgency += 4
	}
	if s.drifting() {
		urgency *= 4
	}
	return urgency
}

// Train spends one interval's training budget where it helps most.
func (e *Engine) Train() {
	type turn struct {
		*target
		urgency float64
	}
	var due []turn
	for _, g := range e.guests {
		for _, t := range g.targets {
			if u := t.urgency(); u >= 1 {
				due = append(due, turn{t, u})
			} else {
				t.schedule.waited = 0
			}
		}
	}
	slices.SortStableFunc(due, func(a, b turn) int { return cmp.Compare(b.urgency, a.urgency) })
	// An overdraft is paid back in later intervals; what is unspent is not saved up.
	e.credit = math.Min(e.credit, 0) + workPerSecond*e.options.Budget*e.options.Interval.Seconds()
	e.training.Waiting, e.training.Lag = 0, 0
	sh := &shelf{binned: map[shelfKey]*selector.Series{}}
	for _, t := range due {
		if e.credit > 0 {
			e.credit -= float64(t.train(e, sh))
			continue
		}
		t.schedule.waited++
		e.training.Waiting++
		e.training.Lag = max(e.training.Lag, time.Duration(t.schedule.waited)*e.options.Interval)
	}
}

// train refits a target's models, after searching for their inputs if that is due.
func (t *target) train(e *Engine, sh *shelf) work {
	sh.spent = 0
	// A first fit takes a small structure unsearched, so that a whole host soon has models.
	search, first := t.searchDue(), t.Expected.Layout == nil
	// More rows can support a larger one.
	grown := search && !first && min(t.count, recentRows+olderRows) >= 2*t.schedule.sized
	if grown {
		t.schedule.sized = t.count
	}
	var candidates []*series.Column
	if search {
		candidates = t.candidates(e)
	}
	for _, q := range t.questions() {
		end, d := e.window.Len(), update
		if q == &t.Expected {
			end = max(0, end-t.Watch.Incident)
		}
		if search || !t.schedule.fitted {
			d = updateAll
		}
		if search && (t.search(e, q, candidates, sh) || t.schedule.drifting() || grown) && !first {
			d = restructure
		}
		l := t.newLesson(e, q.Layout, end)
		sh.spent += q.fit(&e.roster, l, d, t.Scale.Unit > 0)
		if search && q == &t.Expected {
			t.Explanation.fit(l, q.Layout.Selected, e.options.Declared)
			t.forget(e, l)
		}
	}
	// The forecast that awaits its outcome must read as the new layout does.
	t.Forecast.read(t, e.window.Len())
	e.training.Updates++
	if search {
		e.training.Searches++
		t.schedule.sinceSearch = 0
	}
	t.schedule.sinceFit, t.schedule.waited, t.schedule.shaken, t.schedule.fitted = 0, 0, false, true
	t.Trained = e.window.Time(e.window.Len() - 1)
	return sh.spent
}
