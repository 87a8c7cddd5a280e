package monitor

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/internal/sim"
)

func TestAStateInSeveralPiecesIsRestoredWhole(t *testing.T) {
	host := sim.New(sim.Options{Seed: 1, VMs: 4, Services: 26})
	old := newMonitor(t, host)
	samples := simulate(host, 21)
	for _, s := range samples[:20] {
		old.Step(s)
	}
	state, err := saved(old)
	if err != nil || len(state[pieceName("engine", 1)]) == 0 {
		t.Fatalf("the state has no second piece: %v", err)
	}
	m := newMonitor(t, host)
	if err := m.Restore(state); err != nil {
		t.Fatal(err)
	}
	counts := func(m *Monitor) (intervals []int) {
		for _, target := range m.Step(samples[20]).Targets {
			intervals = append(intervals, target.Intervals)
		}
		return intervals
	}
	if diff := cmp.Diff(counts(old), counts(m), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("measurements seen by each target:\n%s", diff)
	}
	delete(state, pieceName("engine", 1))
	if newMonitor(t, host).Restore(state) == nil {
		t.Error("a state that lacks a piece was restored")
	}
}

func saved(m *Monitor) (State, error) {
	state := State{}
	return state, m.Save(func(name string, data []byte) { state[name] = bytes.Clone(data) })
}
