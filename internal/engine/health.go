package engine

import (
	"math"
	"slices"
	"sort"
	"time"

	"qosd/internal/anomaly"
	"qosd/internal/model"
	"qosd/internal/snapshot"
	"qosd/series"
)

// health judges a target against its baseline, and lets the baseline learn from what is judged healthy.
type health struct {
	baseline model.Baseline
	jobs     model.Jobs
	judge    anomaly.Judge
	steps    anomaly.Steps

	began    int64 // when the baseline began to learn, in Unix seconds
	flagged  bool
	usual    float64 // the baseline of the latest measurement, without jobs
	jobSince int64   // when the running job began; zero if there is none
	measured int64   // when the target last had a value, in Unix seconds
	faults   []span  // within the window, oldest first; the last is still growing while the judge says so
	trouble  trouble
	changed  snapshot.Change
}

// span is a stretch of time in Unix seconds, both ends included.
type span struct{ From, To int64 }

// trouble sums up the intervals since the first sign of a fault.
type trouble struct {
	Since      int64
	Count      int
	Load       float64 // the highest, as in model.Conditions
	Sum, Worst float64 // of the distances from the baseline
}

const (
	mostFaults = 64
	// flagMemory is how long a flag stays up on a service so quiet that nothing is measured.
	flagMemory = 15 * time.Minute
)

func (h *health) troubled() bool { return h.judge.Faulty || h.judge.Suspicious() }

// disturbedSince returns when the present fault or job began, or zero.
func (h *health) disturbedSince() int64 {
	if h.judge.Faulty {
		return h.trouble.Since
	}
	return h.jobSince
}

// faultSince reports whether there has been a fault at or after a time.
func (h *health) faultSince(t int64) bool {
	return len(h.faults) > 0 && h.faults[len(h.faults)-1].To >= t
}

// during reports whether a time lies in a fault.
func (h *health) during(t int64) bool {
	if !h.faultSince(t) {
		return false
	}
	_, found := slices.BinarySearchFunc(h.faults, t, func(s span, t int64) int {
		switch {
		case s.To < t:
			return -1
		case s.From > t:
			return 1
		}
		return 0
	})
	return found
}

// assess gives the verdict on a row's value, which is on the target's scale, and learns from it.
func (t *target) assess(e *Engine, row int, value float64, inBand bool) {
	h, now := &t.health, e.window.Time(row)
	if since := t.guest.baselineSince.Unix(); h.began == 0 {
		h.began = now.Unix()
	} else if h.began < since && since <= now.Unix() {
		t.startAfresh(now, value)
	}
	r := t.reference(e, row, false)
	h.measured, h.usual = now.Unix(), r.withoutJobs
	if !r.job {
		h.jobSince = 0
	} else if h.jobSince == 0 {
		h.jobSince = h.measured
	}
	if math.IsNaN(r.offset) {
		return
	}
	if !math.IsNaN(r.Usual) {
		wasFaulty := h.judge.Faulty
		h.flagged = h.judge.Observe(&t.metric, r.Baseline, anomaly.Outcome{Value: value, Requests: t.requests(e, row), InBand: inBand})
		if wasFaulty && !h.judge.Faulty {
			h.baseline.Recovered(h.trouble.Load, r.conditions.Load)
			t.endFault(e, row)
		}
		distance := (value - r.withoutJobs) * t.metric.Direction.Sign()
		h.followTrouble(now.Unix(), distance, r.conditions.Load, !wasFaulty, e.window.Time(0).Unix())
		h.jobs.Observe(e.signReader(row, false), distance)
		if step, ok := h.steps.Observe(&t.metric, r.Baseline, now, value, t.misses(e, row)); ok {
			t.accept(step, r.Usual)
			return
		}
	}
	// An outage is never normal, even if it is all that has been seen.
	outage := t.metric.Direction == series.LowerIsWorse && value <= 0 && t.requests(e, row) >= anomaly.Warmup
	if !h.judge.Faulty && !r.job && !t.guest.squeezed && !outage {
		reach := h.judge.Noise.Sigma(&t.metric, t.requests(e, row)) + math.Abs(r.Excused-r.Usual)
		if t.metric.Basis == series.ShareOfRequests || h.judge.Noise.Count < 2 {
			reach = math.Inf(1) // a share's baseline is its mean, since most intervals have no failure
		}
		h.baseline.Learn(r.conditions, value-r.offset, r.Usual-r.offset, reach, e.options.Interval)
	}
}

// followTrouble keeps the record of faults, each from the first interval that gave evidence of it.
func (h *health) followTrouble(now int64, distance, load float64, fresh bool, oldest int64) {
	if !h.troubled() {
		h.trouble = trouble{}
		return
	}
	if h.trouble.Count == 0 {
		h.trouble = trouble{Since: now, Load: load}
	}
	h.trouble.Count++
	h.trouble.Sum += distance
	h.trouble.Worst, h.trouble.Load = max(h.trouble.Worst, distance), max(h.trouble.Load, load)
	if !h.judge.Faulty {
		return
	}
	if fresh || len(h.faults) == 0 {
		h.faults = slices.DeleteFunc(h.faults, func(s span) bool { return s.To < oldest || s.To >= h.trouble.Since })
		h.faults = append(h.faults[max(0, len(h.faults)+1-mostFaults):], span{From: h.trouble.Since})
	}
	h.faults[len(h.faults)-1].To = now
}

// endFault records how long a fault lasted, and what came and went with it.
func (t *target) endFault(e *Engine, row int) {
	const rowsBefore = 120
	h, now := &t.health, e.window.Time(row)
	t.outlook.faultLengths.Add(now.Sub(time.Unix(h.trouble.Since, 0)))
	start := min(e.rowAt(h.trouble.Since), row)
	first := max(0, start-rowsBefore)
	var signs []model.Sign
	for _, c := range t.explanations(e) {
		values := c.Since(first, nil)
		if sign, ok := model.FindSign(c.Name, e.options.Declared.Describe(c.Name.Metric()), values[:start-first], values[start-first:row-first], values[row-first]); ok {
			signs = append(signs, sign)
		}
	}
	h.jobs.Record(now, signs, (h.trouble.Sum/float64(h.trouble.Count)+h.trouble.Worst)/2)
}

// accept makes a lasting step the new baseline. The models then learn from the rows since it began, and no others.
func (t *target) accept(step anomaly.Step, usual float64) {
	h := &t.health
	h.baseline.Shift(step.Size)
	h.changed = snapshot.Change{Time: step.Since, From: t.metric.From(usual), To: t.metric.From(usual + step.Size)}
	if h.judge.Faulty {
		t.expected.past = t.forecast.past
	}
	h.judge.Forgive()
	h.flagged, h.trouble = false, trouble{}
	h.faults = slices.DeleteFunc(h.faults, func(s span) bool { return s.To >= step.Since.Unix() })
	t.schedule.since, t.schedule.stale = step.Since.Unix(), true
}

// startAfresh forgets the baseline, when the operator says that the service has changed for good.
func (t *target) startAfresh(now time.Time, value float64) {
	change := t.health.changed
	if t.health.judge.Faulty && !math.IsNaN(t.health.usual) {
		change = snapshot.Change{Time: t.guest.baselineSince, From: t.metric.From(t.health.usual), To: t.metric.From(value)}
	}
	t.health = health{began: now.Unix(), jobs: t.health.jobs, changed: change}
	t.expected.past = t.forecast.past
	t.schedule.since, t.schedule.stale = t.guest.baselineSince.Unix(), true
}

// rowAt returns the first row at or after a time.
func (e *Engine) rowAt(unix int64) int {
	return sort.Search(e.window.Len(), func(row int) bool { return e.window.Time(row).Unix() >= unix })
}
