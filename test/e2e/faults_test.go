//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"qosd/internal/incident"
	"qosd/series"
	"qosd/test/rig"
)

// testFaults causes faults in real guests, and checks the readings and the cause that is named.
func (w *world) testFaults(t *testing.T) {
	t.Run("Neighbour", w.testNeighbour)
	t.Run("Quota", w.testQuota)
	t.Run("DiskAndSwap", w.testDiskAndSwap)
}

// testNeighbour has batch take web's core, so that web's endpoint falls silent too.
func (w *world) testNeighbour(t *testing.T) {
	w.needCgroups(t)
	check(t, w.web.Pin(w.ctx, w.batch.Cores))
	defer func() { check(t, w.web.Pin(w.ctx, "")) }()
	began := time.Now()
	check(t, w.batch.Burn(w.ctx, 6*interval))
	w.awaitSample(t, began, func(s series.Sample) bool {
		_, answered := s.Values["web/heap"]
		return !answered && s.Value("web/steal") > 0.5 && s.Value("web/throttled") == 0 && s.Value("batch/cpu") > 0.5 &&
			s.Value("web/pin_group") == s.Value("batch/pin_group")
	})
	w.awaitCause(t, began, w.batch.Name, "neighbour")
}

// testQuota caps web below what it needs. The kernel counts that wait in the vCPU's delay, and it must not pass for steal.
func (w *world) testQuota(t *testing.T) {
	w.needCgroups(t)
	const cores = 0.15
	w.awaitNoIncident(t)
	began := time.Now()
	check(t, w.web.SetQuota(w.ctx, cores))
	check(t, errors.Join(rig.Sleep(w.ctx, 5*interval), w.web.SetQuota(w.ctx, 0)))
	w.awaitSample(t, began, func(s series.Sample) bool {
		return s.Value("web/cpu_limit") == cores && s.Value("web/throttled") > 0.5 && s.Value("web/steal") < 0.15
	})
	w.awaitCause(t, began, w.web.Name, "limit")
}

func (w *world) testDiskAndSwap(t *testing.T) {
	began := time.Now()
	check(t, w.batch.Swap(w.ctx))
	w.awaitSample(t, began, func(s series.Sample) bool { return s.Value("batch/swap_out") > 1<<20 })
	w.awaitSample(t, began, func(s series.Sample) bool {
		return s.Value("batch/swap_in") > 1<<20 && s.Value("batch/major_faults") > 20
	})

	// Requests come one at a time, so each waits for most of the quarter second between two.
	check(t, w.batch.LimitDisk(w.ctx, 4))
	for began = time.Now(); time.Since(began) < 2*interval; {
		check(t, w.batch.Burn(w.ctx, 0))
	}
	w.awaitSample(t, began, func(s series.Sample) bool {
		latency, requests := s.Value("batch/disk_latency"), s.Value("batch/disk_requests")
		return latency > 0.05 && latency < 0.3 && requests > 3 && requests < 5
	})
}

func (w *world) needCgroups(t *testing.T) {
	if !w.first.HasCgroups() {
		t.Skip("this machine gives the guests no cgroups")
	}
}

// awaitSample waits until the history holds a sample from after a time that passes a test.
func (w *world) awaitSample(t *testing.T, after time.Time, passes func(series.Sample) bool) {
	t.Helper()
	w.awaitBriefly(t, func(ctx context.Context) error {
		history, err := w.jolokia.History(ctx)
		if err != nil {
			return err
		}
		var seen []series.Sample
		for s := range history.Samples() {
			if s.Time.After(after) && len(seen) < 8 {
				seen = append(seen, s)
			}
			if s.Time.After(after) && passes(s) {
				return nil
			}
		}
		return fmt.Errorf("no such sample; the first are %v", seen)
	})
}

// awaitCause waits for an incident that was open after a time, with this first cause.
func (w *world) awaitCause(t *testing.T, after time.Time, vm string, kind incident.Kind) {
	t.Helper()
	w.awaitBriefly(t, func(ctx context.Context) error {
		incidents, err := w.incidents(ctx, after.Add(interval))
		for _, in := range incidents {
			if cause := in.Cause(); cause.VM == vm && cause.Kind == kind {
				t.Log(cause.Text)
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("want %s and %s first in %+v", vm, kind, incidents))
	})
}

// awaitNoIncident waits until the fault before is over. The servlet "broken" always fails, which is no news.
func (w *world) awaitNoIncident(t *testing.T) {
	t.Helper()
	w.awaitBriefly(t, func(ctx context.Context) error {
		incidents, err := w.incidents(ctx, time.Now().Add(-interval))
		if i := slices.IndexFunc(incidents, incident.Incident.Open); i >= 0 {
			return fmt.Errorf("still open: %+v", incidents[i])
		}
		return err
	})
}

func (w *world) incidents(ctx context.Context, from time.Time) ([]incident.Incident, error) {
	text, err := rig.Run(ctx, "", w.jolokia.Binary, "incidents", "--url", w.jolokia.URL(), "--from", fmt.Sprint(from.Unix()), "--format", "json")
	if err != nil {
		return nil, err
	}
	var list incident.List
	err = json.Unmarshal([]byte(text), &list)
	return list.Incidents, err
}

// awaitBriefly is for what must follow from a fault that is over.
func (w *world) awaitBriefly(t *testing.T, holds func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, 30*interval)
	defer cancel()
	check(t, rig.Await(ctx, holds))
}
