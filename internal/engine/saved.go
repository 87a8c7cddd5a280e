package engine

import (
	"slices"
	"time"

	"qosd/ensemble"
	"qosd/forecast"
	"qosd/internal/anomaly"
	"qosd/internal/model"
	"qosd/internal/snapshot"
	"qosd/series"
)

// savedTarget is all that is saved of a target. Models and inputs go by name, so
// a model can be added or removed. Learners are fitted again from the window.
type savedTarget struct {
	Direction     series.Direction
	Transform     series.Transform
	Count, Steady int
	Latest        float32

	Baseline model.Baseline
	Jobs     model.Jobs
	Judge    anomaly.Judge
	Steps    anomaly.Steps
	Began    int64
	Usual    float64
	JobSince int64
	Flagged  bool
	Measured int64
	Faults   []span
	Trouble  trouble
	Changed  snapshot.Change

	Expected, Forecast savedQuestion
	Horizons           map[time.Duration]savedRecord
	FaultLengths       forecast.Lengths
	Risk               *forecast.Risk

	Drivers                 []snapshot.Driver
	DriversChanged, Trained time.Time
	SinceSearch, Sized      int
	TrainSince              int64
}

type savedQuestion struct {
	Record               savedRecord // its mix lacks the regrets, which are in Models
	LastValueError, Gain mean
	Past                 model.Past
	Selection            selection
	Models               map[string]savedModel
}

type savedRecord struct {
	Mix             ensemble.Mix
	Band            ensemble.Band
	Error, Coverage mean
}

type savedModel struct {
	Regret, Weight float32
	Error          mean
}

func (t *target) save(e *Engine) *savedTarget {
	h, o := &t.health, &t.outlook
	s := &savedTarget{
		Direction: t.metric.Direction, Transform: t.metric.Transform, Count: t.count, Steady: t.steady, Latest: t.latest,
		Baseline: h.baseline, Jobs: h.jobs, Judge: h.judge, Steps: h.steps,
		Began: h.began, Usual: h.usual, JobSince: h.jobSince,
		Flagged: h.flagged, Measured: h.measured, Faults: h.faults, Trouble: h.trouble, Changed: h.changed,
		Expected: t.expected.save(e), Forecast: t.forecast.save(e),
		Horizons: map[time.Duration]savedRecord{}, FaultLengths: o.faultLengths, Risk: o.risk,
		Drivers: t.drivers.list, DriversChanged: t.drivers.changed, Trained: t.schedule.trained, TrainSince: t.schedule.since,
		SinceSearch: t.schedule.sinceSearch, Sized: t.schedule.sized,
	}
	for i, h := range o.horizons {
		s.Horizons[e.horizons[i+1]] = savedRecord{h.mix, h.band, h.error, h.coverage}
	}
	return s
}

// restore takes up what was saved, unless the operator has since turned the QoS round.
func (t *target) restore(e *Engine, s *savedTarget) {
	if s.Direction != t.metric.Direction {
		return
	}
	t.metric.Transform, t.count, t.steady, t.latest = s.Transform, s.Count, s.Steady, s.Latest
	t.health = health{
		baseline: s.Baseline, jobs: s.Jobs, judge: s.Judge, steps: s.Steps,
		began: s.Began, usual: s.Usual, jobSince: s.JobSince,
		flagged: s.Flagged, measured: s.Measured, faults: s.Faults, trouble: s.Trouble, changed: s.Changed,
	}
	t.expected.restore(e, s.Expected)
	t.forecast.restore(e, s.Forecast)
	t.outlook.faultLengths = s.FaultLengths
	if s.Risk.Fits(e.horizons) {
		t.outlook.risk = s.Risk
	}
	t.outlook.horizons = make([]horizon, len(e.horizons)-1)
	for i, length := range e.horizons[1:] {
		r := s.Horizons[length]
		t.outlook.horizons[i] = horizon{mix: r.Mix, band: r.Band, error: r.Error, coverage: r.Coverage}
	}
	t.drivers = drivers{s.Drivers, s.DriversChanged}
	t.schedule = schedule{trained: s.Trained, since: s.TrainSince, sinceSearch: s.SinceSearch, sized: s.Sized}
}

func (q *question) save(e *Engine) savedQuestion {
	s := savedQuestion{Record: savedRecord{q.mix, q.band, q.error, q.coverage}, LastValueError: q.lastValueError, Gain: q.gain, Past: q.past, Selection: q.selection}
	s.Record.Mix.Regret = nil
	if len(q.mix.Regret) == len(e.kinds) {
		s.Models = map[string]savedModel{}
		for i, k := range e.kinds {
			s.Models[k.Name] = savedModel{Regret: q.mix.Regret[i]}
		}
		for _, m := range q.members {
			s.Models[e.kinds[m.kind].Name] = savedModel{q.mix.Regret[m.kind], m.weight, m.error}
		}
	}
	return s
}

func (q *question) restore(e *Engine, s savedQuestion) {
	q.mix, q.band, q.error, q.coverage = s.Record.Mix, s.Record.Band, s.Record.Error, s.Record.Coverage
	q.lastValueError, q.gain, q.past, q.selection = s.LastValueError, s.Gain, s.Past, s.Selection
	if s.Models == nil {
		return
	}
	var buffer [mostKinds]member
	members := buffer[:0]
	q.mix.Regret = make([]float32, len(e.kinds))
	for i, k := range e.kinds {
		saved := s.Models[k.Name]
		if q.mix.Regret[i] = saved.Regret; !k.Learns || (saved.Weight >= leastWeight && q.learnersPay()) {
			m := e.newMember(i, q.past.Count)
			m.weight, m.error = saved.Weight, saved.Error
			members = append(members, m)
		}
	}
	q.members = slices.Clone(members)
}
