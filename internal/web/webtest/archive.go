package webtest

import (
	"context"
	"slices"
	"sync"
	"testing"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// Archive keeps snapshots as the daemon does, in a store that lasts for one test.
type Archive struct {
	*store.Store
	t testing.TB

	mu        sync.Mutex
	incidents []incident.Incident
}

// NewArchive returns an empty archive.
func NewArchive(t testing.TB) *Archive {
	t.Helper()
	st, err := store.Open(t.TempDir(), store.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	return &Archive{Store: st, t: t}
}

// Add stores snapshots that are later than the earlier ones.
func (a *Archive) Add(snapshots ...*snapshot.Snapshot) {
	a.t.Helper()
	_, err := a.Import(func(yield func(series.Sample, error) bool) {
		for _, s := range snapshots {
			if !yield(s.Sample, nil) {
				return
			}
		}
	}, 0)
	if err != nil {
		a.t.Fatal(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var findings []store.Findings
	for _, s := range snapshots {
		findings = append(findings, a.PrepareFindings(store.Interval{}, s.Sample.Time, answers(s), nil))
		a.incidents = incident.Update(a.incidents, s.Incidents...)
	}
	if err := a.Record(findings...); err != nil {
		a.t.Fatal(err)
	}
}

func answers(s *snapshot.Snapshot) (all []store.Answer) {
	for _, t := range s.Targets {
		answer := store.Answer{Name: t.Name, Expected: store.Estimate(t.Expected.Estimate), Forecast: store.Estimate(t.Forecast.Estimate), Anomaly: t.Anomaly}
		if t.Drivers != nil {
			answer.Drivers = map[series.Name]float64{}
		}
		for _, d := range t.Drivers {
			answer.Drivers[d.Primitive] += d.Share
		}
		all = append(all, answer)
	}
	return all
}

// Incidents returns those that overlap a span.
func (a *Archive) Incidents(_ context.Context, f incident.Filter) ([]incident.Incident, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return f.Apply(slices.Clone(a.incidents)), nil
}
