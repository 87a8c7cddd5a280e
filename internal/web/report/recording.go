// Package report sums up a run of snapshots as the data of a page that needs no daemon.
package report

import (
	"math"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/history"
	"qosd/series"
	"qosd/store"
)

// Recording keeps what a report needs of each snapshot. Its zero value is empty.
type Recording struct {
	start     time.Time
	latest    *snapshot.Snapshot
	advice    *capacity.Host // as of the last interval with traffic
	incidents []incident.Incident
	lines     map[series.Name]*history.Line
	targets   map[series.Name]*target
	services  map[string]*service
}

// Add takes the next snapshot.
func (r *Recording) Add(s *snapshot.Snapshot) {
	if r.latest == nil {
		r.start = s.Sample.Time
		r.lines, r.targets, r.services = map[series.Name]*history.Line{}, map[series.Name]*target{}, map[string]*service{}
	}
	r.latest, r.incidents = s, incident.Update(r.incidents, s.Incidents...)
	for i := range s.Targets {
		r.addTarget(s, &s.Targets[i])
	}
	// Any series may turn out to be the evidence of an incident.
	none := store.Estimate(snapshot.Unknown())
	for name, v := range s.Sample.Values {
		if t := r.targets[name]; t == nil || !t.seen.Equal(s.Sample.Time) {
			r.line(name).Add(store.Point{Time: s.Sample.Time, Measured: v, Expected: none, Forecast: none}, math.NaN())
		}
	}
	for id, service := range r.services {
		service.endInterval(s, id)
	}
}

func (r *Recording) addTarget(s *snapshot.Snapshot, t *snapshot.Target) {
	now, id := s.Sample.Time, t.Name.Owner()
	workload := s.Sample.Value(t.Name.WithMetric(series.Workload))
	line := r.line(t.Name)
	line.Add(store.Point{
		Time: now, Measured: t.Actual, Expected: store.Estimate(t.Expected.Estimate), Forecast: store.Estimate(t.Forecast.Estimate), Anomaly: t.Anomaly,
	}, workload)
	if t.State == snapshot.Ready {
		shares := make(map[series.Name]float64, len(t.Drivers))
		for _, d := range t.Drivers {
			shares[d.Primitive] += d.Share
		}
		line.AddDrivers(store.Drivers{Time: now, Shares: shares})
	}
	if r.targets[t.Name] == nil {
		r.targets[t.Name] = &target{last: *t, worst: math.NaN()}
	}
	if r.services[id] == nil {
		r.services[id] = &service{worst: api.OK, now: api.OK}
	}
	r.targets[t.Name].add(s, t, workload)
	r.services[id].add(s, t)
	if workload > 0 || r.advice == nil {
		r.advice = s.Advice
	}
}

// line returns a series' line. The more targets there are, the fewer points each gets, so that the charts take under 10 MB.
func (r *Recording) line(name series.Name) *history.Line {
	const allPoints, fewest, most = 120_000, 60, 6000
	l := r.lines[name]
	if l == nil {
		l = &history.Line{Name: name}
		r.lines[name] = l
	}
	l.Interval, l.Limit = r.latest.Interval, min(max(allPoints/max(1, len(r.targets), len(r.latest.Targets)), fewest), most)
	return l
}
