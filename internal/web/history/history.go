// Package history keeps the past of every target, in bounded memory, for the
// charts. It is for looking at: the store has the exact measurements.
package history

import (
	"maps"
	"math"
	"time"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// Limits bound what is kept for each target.
type Limits struct {
	Span     time.Duration // older intervals are dropped; zero keeps them for ever
	Recent   int           // the latest intervals, all of which are kept
	Older    int           // intervals picked at even steps from the time before those
	Episodes int
	Drivers  int // changes of the drivers
}

// History is the past of a host. It is not safe for concurrent use.
type History struct {
	Limits Limits // may be changed between calls

	origin int64 // the Unix time that a moment counts from
	tracks map[series.Name]*track
	vms    map[string]string // UUID to name
	added  int
}

// moment is a time in seconds after the origin.
type moment int32

// forgetAfter is how many snapshots a target may be absent from and keep its past.
const forgetAfter = 120

// Add records a snapshot.
func (h *History) Add(s *snapshot.Snapshot) {
	now := h.moment(s.Sample.Time)
	h.followRenames(s.Sample.VMs)
	h.added++
	for i := range s.Targets {
		target := &s.Targets[i]
		t := h.track(target.Name)
		e, f := target.Expected, target.Forecast
		t.add(now, target.Anomaly, s.Sample.Value(t.workload), h.Limits,
			target.Actual, e.Value, e.Low, e.High, f.Value, f.Low, f.High)
		t.episodes.add(now, target, s.Declared.Direction(target.Name.Metric()), h.Limits)
		t.drivers.add(now, target.Drivers, h.Limits)
	}
	for name, t := range h.tracks {
		if h.added-t.seen > forgetAfter {
			delete(h.tracks, name)
		}
	}
}

// Load records the measurements in some rows of a block, for which there are no answers.
func (h *History) Load(b series.Block, rows []int, declared series.Declared) {
	moments := make([]moment, len(rows))
	for i, row := range rows {
		moments[i] = h.moment(b.Times[row])
	}
	for name, values := range b.Columns {
		if declared.Role(name.Metric()) != series.QoS {
			continue
		}
		t := h.track(name)
		workloads := b.Column(t.workload)
		for i, row := range rows {
			if !math.IsNaN(values[row]) {
				t.add(moments[i], false, workloads[row], h.Limits, values[row])
			}
		}
	}
}

// moment converts a time. One that is decades from the others starts a new history.
func (h *History) moment(t time.Time) moment {
	if h.tracks == nil || math.Abs(float64(t.Unix())-float64(h.origin)) > math.MaxInt32/2 {
		h.origin, h.tracks = t.Unix(), map[series.Name]*track{}
	}
	return moment(t.Unix() - h.origin)
}

func (h *History) track(name series.Name) *track {
	t := h.tracks[name]
	if t == nil {
		t = &track{workload: name.WithMetric(series.Workload), nearOne: name.Metric() == series.Availability, step: 1}
		h.tracks[name] = t
	}
	t.seen = h.added
	return t
}

// followRenames moves the past of each VM that has a new name under the same UUID.
func (h *History) followRenames(vms []series.VM) {
	names, renamed := make(map[string]string, len(vms)), map[string]string{}
	for _, vm := range vms {
		if old, ok := h.vms[vm.UUID]; ok && old != vm.Name && vm.UUID != "" {
			renamed[old] = vm.Name
		}
		names[vm.UUID] = vm.Name
	}
	h.vms = names
	if len(renamed) == 0 {
		return
	}
	moved := map[series.Name]*track{}
	for name, t := range h.tracks {
		if to, ok := renamed[name.VM()]; ok {
			t.workload = t.workload.WithVM(to)
			moved[name.WithVM(to)] = t
			delete(h.tracks, name)
		}
	}
	maps.Copy(h.tracks, moved)
}

// Service returns the past of a service.
func (h *History) Service(g api.Group) api.History {
	out := api.History{ID: g.ID()}
	for _, target := range g.Targets {
		if t := h.tracks[target.Name]; t != nil {
			out.QoS = append(out.QoS, t.document(target.Name.Metric(), h.origin))
		}
	}
	return out
}

// AddTrends gives each service of a status the latest measurements of its first QoS.
func (h *History) AddTrends(status *api.Status) {
	const length = 30
	for i := range status.Services {
		s := &status.Services[i]
		if t := h.tracks[series.Name(s.ID+"/"+s.QoS[0].Metric)]; t != nil {
			for _, p := range t.recent[max(0, len(t.recent)-length):] {
				s.Trend = append(s.Trend, t.value(p.values[0]))
			}
		}
	}
}
