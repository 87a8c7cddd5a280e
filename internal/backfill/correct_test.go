package backfill

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/series"
)

func wantColumn(t *testing.T, c columns, metric string, want ...float64) {
	t.Helper()
	if diff := cmp.Diff(want, c[metric], cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("%s:\n%s", metric, diff)
	}
}

func TestMemoryThatNeverChangesIsStale(t *testing.T) {
	c, none := columns{series.Memory: {5, 5, 5, 5, 70, 80, 80, 90}}, unknown()
	dropStaleMemory(c, grid{step: 2 * time.Hour, rows: 8})
	wantColumn(t, c, series.Memory, none, none, none, none, 70, 80, 80, 90)
}

func TestAQuotaIsToldFromSteal(t *testing.T) {
	read := func(alone bool, cpu ...float64) columns {
		c := columns{series.CPU: cpu, series.Steal: {0, 0, 1, 1, 1, 1, 0}, series.CPULimit: slices.Repeat([]float64{4}, 7)}
		findQuota(c, minutes(7), func(int) bool { return alone })
		return c
	}
	capped := read(true, 3, 1, 1.5, 1.49, 1.5, 1.5, 1)
	wantColumn(t, capped, series.CPULimit, 4, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5)
	wantColumn(t, capped, series.Steal, 0, 0, 0, 0, 0, 0, 0)
	wantColumn(t, capped, series.Throttled, unknown(), 0, 1, 1, 1, 1, 0)
	for _, starved := range []columns{read(false, 3, 1, 1.5, 1.5, 1.5, 1.5, 1), read(true, 3, 1, 1.2, 1.7, 1.4, 1.9, 1)} {
		wantColumn(t, starved, series.CPULimit, 4, 4, 4, 4, 4, 4, 4)
		wantColumn(t, starved, series.Steal, 0, 0, 1, 1, 1, 1, 0)
	}
}

func TestTheTopOfADailyPeakIsNoQuota(t *testing.T) {
	c := columns{series.CPU: {4, 5.3, 5.35, 5.36, 5.33, 4}, series.Steal: {0.1, 0.3, 0.3, 0.3, 0.3, 0.1}, series.CPULimit: slices.Repeat([]float64{8}, 6)}
	findQuota(c, minutes(6), func(int) bool { return true })
	wantColumn(t, c, series.CPULimit, 8, 8, 8, 8, 8, 8)
}

func TestAStoppedVMsServicesAreDown(t *testing.T) {
	none := unknown()
	g := &guest{
		own:      columns{series.CPU: {1, 0, 0, 1}, series.CPULimit: {2, 2, 2, 2}},
		services: map[string]columns{"cart": {series.Throughput: {9, none, none, 9}, series.Availability: {1, none, none, 1}}},
	}
	r := &reading{grid: minutes(4), guests: []*guest{g}}
	dropStopped(g.own, r.grid)
	r.markOutages()
	wantColumn(t, g.own, series.CPULimit, 2, none, none, 2)
	wantColumn(t, g.services["cart"], series.Availability, 1, 0, 0, 1)
}
