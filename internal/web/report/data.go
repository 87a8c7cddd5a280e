package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/history"
	"qosd/series"
	"qosd/store"
)

// Data holds what the page would otherwise ask the API for, mostly under the endpoints' names.
type Data struct {
	Start       time.Time                 `json:"start"`
	Status      api.Status                `json:"status"` // with each service's worst condition, most troubled first
	Sources     api.Sources               `json:"sources"`
	Descriptors api.Descriptors           `json:"descriptors"`
	Incidents   []incident.Incident       `json:"incidents"`
	Services    map[string]api.Detail     `json:"services"`
	Periods     map[string]Period         `json:"periods"`
	Tracks      map[series.Name]api.Track `json:"tracks"`
	Advice      Advice                    `json:"advice"`
}

// Data sums up the snapshots so far. It is nil if there are none.
func (r *Recording) Data() *Data {
	if r.latest == nil {
		return nil
	}
	s := r.whole()
	d := &Data{
		Start: r.start.UTC(), Status: api.NewStatus(s), Sources: api.NewSources(s), Descriptors: api.NewDescriptors(s),
		Incidents: append([]incident.Incident{}, r.incidents...),
		Services:  map[string]api.Detail{}, Periods: map[string]Period{}, Tracks: r.tracks(s.Declared),
	}
	groups := api.Services(s)
	for _, g := range groups {
		d.Periods[g.ID()] = r.period(g)
		detail := api.NewDetail(s, g)
		r.overWholePeriod(&detail.Service, g)
		d.Services[g.ID()] = detail
	}
	for i := range d.Status.Services {
		d.Status.Services[i].Service = d.Services[d.Status.Services[i].ID].Service
	}
	d.Status.AddTrends(func(name series.Name) []api.Number { return outline(d.Tracks[name]) })
	d.rank()
	d.Advice = newAdvice(s.Advice, groups)
	return d
}

// whole returns the last snapshot, but with every target that there ever was, each as of its last measurement.
func (r *Recording) whole() *snapshot.Snapshot {
	s := *r.latest
	s.Targets, s.Incidents, s.Advice = nil, nil, cmp.Or(r.advice, s.Advice)
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		s.Targets = append(s.Targets, r.targets[name].last)
	}
	return &s
}

// tracks returns every QoS, and the series that incidents rest on.
func (r *Recording) tracks(declared series.Declared) map[series.Name]api.Track {
	cited := map[series.Name]bool{}
	for _, in := range r.incidents {
		for _, s := range in.Symptoms {
			cited[s.Series] = true
		}
		for _, e := range in.Cause().Evidence {
			cited[e.Series] = true
		}
	}
	tracks := map[series.Name]api.Track{}
	for name, line := range r.lines {
		if cited[name] || r.targets[name] != nil || declared.Role(name.Metric()) == series.QoS {
			tracks[name] = line.Track(declared)
		}
	}
	return tracks
}

func (r *Recording) period(g api.Group) Period {
	p := Period{Workload: api.Number(math.NaN()), QoS: map[string]Totals{}}
	if v := r.services[g.ID()]; v != nil {
		p.Workload, p.Trouble = api.Number(v.workload.value()), v.trouble
	}
	for _, t := range g.Targets {
		if sums := r.targets[t.Name]; sums != nil {
			p.QoS[t.Name.Metric()] = sums.totals()
		}
	}
	return p
}

// overWholePeriod gives a service its worst condition, and the focus on the QoS that was longest in trouble.
func (r *Recording) overWholePeriod(out *api.Service, g api.Group) {
	switch v := r.services[g.ID()]; {
	case v == nil:
	case v.worst != api.OK, out.Condition != api.Learning && out.Condition != api.Idle, out.Condition == api.Idle && v.workload.sum > 0:
		out.Condition = v.worst
	}
	longest := -1.0
	for _, t := range g.Targets {
		if sums := r.targets[t.Name]; sums != nil && sums.trouble > longest {
			out.Focus, longest = t.Name.Metric(), sums.trouble
		}
	}
}

// rank puts the services that were longest in trouble first, and then the slowest.
func (d *Data) rank() {
	slices.SortStableFunc(d.Status.Services, func(a, b api.Summary) int {
		p, q := d.Periods[a.ID], d.Periods[b.ID]
		return cmp.Or(cmp.Compare(q.Trouble, p.Trouble), cmp.Compare(q.QoS[series.ResponseTime].Mean, p.QoS[series.ResponseTime].Mean))
	})
}

// outline returns few enough of a track's values for a small chart, with its extremes.
func outline(t api.Track) []api.Number {
	line := history.Line{Limit: 80}
	for i, at := range t.Time {
		line.Add(store.Point{Time: time.Unix(at, 0), Measured: float64(t.Measured[i])}, 0)
	}
	return line.Track(nil).Measured
}
