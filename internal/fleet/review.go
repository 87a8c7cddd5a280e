package fleet

import (
	"context"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/slo"
	"qosd/series"
)

// Review is what a report says of one host. It is small, so that those of a fleet fit in memory.
type Review struct {
	Host     string
	From, To time.Time
	Interval time.Duration

	VMs, Services, LeftOut int
	Problems               []Problem
	Budgets                []slo.Budget
	Sizes                  []capacity.Recommendation
	Shortages              []capacity.Shortage

	Load *Load // nil if the host's size is not known
}

// Review looks at the time from one moment to another. A zero time is an open end.
// Incidents are those of that time. Sizes and budgets rest on all the history up to its end.
func (h *Host) Review(ctx context.Context, from, to time.Time) (Review, error) {
	r := Review{Host: h.Name, LeftOut: h.LeftOut, Interval: h.Interval}
	period := h.Between(from, to)
	if period.History.Len() == 0 {
		return r, nil
	}
	r.From, r.To, h = period.History.Times[0], period.End(), h.Between(time.Time{}, to)
	incidents, err := h.Incidents(ctx)
	if err != nil {
		return r, err
	}
	incidents = slices.DeleteFunc(incidents, func(in incident.Incident) bool { return !in.Overlaps(from, to) })
	if r.Problems, err = Problems(incidents, h.Interval, h.track); err != nil {
		return r, err
	}
	current := h.Current()
	advice := capacity.Assess(current.History, h.Interval, current.VMs, h.Config.Declared())
	r.Sizes, r.Shortages, r.Budgets = advice.Sizes(), advice.Shortages(), current.budgets()
	r.Load = h.load(current, advice, incidents)
	services := current.services()
	for _, vm := range current.VMs {
		if !vm.Remote {
			r.VMs, r.Services = r.VMs+1, r.Services+len(services[vm.Name])
		}
	}
	return r, nil
}

// budgets counts all of the history against each objective.
func (h *Host) budgets() (budgets []slo.Budget) {
	tracker := slo.New(slo.Options{Interval: h.Interval, Declared: h.Config.Declared(), Describe: h.describe})
	tracker.Load(h.History)
	for last := range h.Between(h.End(), h.End()).Samples() {
		budgets = tracker.Step(last)
	}
	return budgets
}

func (h *Host) track(name series.Name, from, to time.Time) (Track, error) {
	b := h.Between(from, to).History
	return Track{Series: name, Times: b.Times, Values: b.Column(name)}, nil
}
