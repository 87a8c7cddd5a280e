package report

import (
	"math"
	"time"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// Period is one service over the whole of a report.
type Period struct {
	Workload api.Number        `json:"workload"`        // the mean
	Trouble  float64           `json:"trouble_seconds"` // in which it was down, silent, failing, missed an objective or was anomalous
	QoS      map[string]Totals `json:"qos"`
}

// Totals are one QoS over the whole of a report.
type Totals struct {
	Mean    api.Number `json:"mean"` // of the intervals, each weighted by its requests unless the QoS is a rate
	Worst   api.Number `json:"worst"`
	Trouble float64    `json:"trouble_seconds"`
}

// target adds up one QoS.
type target struct {
	last snapshot.Target // as of its last measurement
	seen time.Time

	weighted, plain mean
	worst, trouble  float64
}

type mean struct{ sum, weight float64 }

func (m *mean) add(v, weight float64) {
	if !math.IsNaN(v) && weight > 0 {
		m.sum, m.weight = m.sum+v*weight, m.weight+weight
	}
}

func (m mean) value() float64 { return m.sum / m.weight }

func troubled(s *snapshot.Snapshot, t *snapshot.Target) bool {
	return api.Trouble(s, t) != api.OK || api.Failing(s.Declared, t)
}

func (t *target) add(s *snapshot.Snapshot, now *snapshot.Target, workload float64) {
	if t.seen = s.Sample.Time; math.IsNaN(now.Actual) {
		return
	}
	m := s.Declared.Describe(now.Name.Metric())
	if t.last = *now; m.Basis == series.ShareOfRequests && now.Actual == 0 && !(workload > 0) {
		workload = t.weighted.weight / t.plain.weight // nothing counts the requests that an outage turns away
	}
	if t.plain.add(now.Actual, 1); m.Basis == series.TimeOfRequests || m.Basis == series.ShareOfRequests {
		t.weighted.add(now.Actual, workload)
	}
	if sign := m.Direction.Sign(); !(sign*now.Actual <= sign*t.worst) {
		t.worst = now.Actual
	}
	if troubled(s, now) {
		t.trouble += s.Interval.Seconds()
	}
}

func (t *target) totals() Totals {
	m := t.weighted
	if m.weight == 0 {
		m = t.plain
	}
	return Totals{api.Number(m.value()), api.Number(t.worst), t.trouble}
}

// service adds up what its QoS share.
type service struct {
	workload mean
	trouble  float64
	worst    api.Condition

	// These are of the interval that is being added.
	now                api.Condition
	troubled, measured bool
}

func (v *service) add(s *snapshot.Snapshot, t *snapshot.Target) {
	v.now = api.Worse(v.now, api.Trouble(s, t))
	v.troubled, v.measured = v.troubled || troubled(s, t), v.measured || !math.IsNaN(t.Actual)
}

func (v *service) endInterval(s *snapshot.Snapshot, id string) {
	if _, open := incident.Of(s.Incidents, id); open {
		v.now, v.troubled = api.Worse(v.now, api.InIncident), v.troubled || !v.measured
	}
	if v.troubled {
		v.trouble += s.Interval.Seconds()
	}
	v.workload.add(s.Sample.Value(series.Name(id+"/"+series.Workload)), 1)
	v.worst, v.now, v.troubled, v.measured = api.Worse(v.worst, v.now), api.OK, false, false
}
