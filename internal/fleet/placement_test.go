package fleet

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/internal/capacity"
	"qosd/internal/config"
	"qosd/series"
	"qosd/test/fleetsim"
)

func simulatedHost(o fleetsim.Outcome, name string) *Host {
	h := &Host{Name: name, Interval: o.Step, Config: config.Default(), History: o.Block(name)}
	for _, vm := range o.VMs {
		if vm.Host == name {
			h.VMs = append(h.VMs, series.VM{Name: vm.Name})
		}
	}
	return h
}

// onAFriday makes a fleet the same whenever the test runs.
func onAFriday(f fleetsim.Fleet) fleetsim.Fleet {
	f.End = time.Date(2026, 6, 5, 12, 0, 0, 0, time.UTC)
	return f.Settled()
}

// place leaves out the replay, and has models of the services only if asked.
func place(f fleetsim.Fleet, withModels bool) (capacity.Placement, error) {
	o := f.Run()
	var reviews []Review
	for _, host := range f.Hosts {
		h := simulatedHost(o, host.Name)
		var advice *capacity.Host
		if withModels {
			advice = capacity.Assess(h.History, h.Interval, h.VMs, nil)
		}
		reviews = append(reviews, Review{Host: h.Name, To: h.End(), Interval: h.Interval, Load: h.load(h, advice, nil)})
	}
	return Place(reviews)
}

func apply(f fleetsim.Fleet, p capacity.Placement) fleetsim.Fleet {
	for _, r := range p.Hosts {
		for _, m := range r.Moves {
			f = f.Moved(m.VM, r.Host, m.To)
		}
	}
	return f
}

func TestTheMovesEndContentionAndOverloadNoHost(t *testing.T) {
	for seed := range uint64(3) {
		f := onAFriday(fleetsim.Random(10, 7, seed))
		p, err := place(f, false)
		if err != nil || len(p.Hosts) == 0 {
			t.Fatalf("seed %d: no host is in trouble: %v", seed, err)
		}
		// The moves must hold in the next week too, which has other noise.
		next := apply(f, p)
		next.End, next.Rows = f.End.Add(week), 2*f.Rows
		after := next.Run()
		for _, h := range f.Hosts {
			if share := after.TimeAbove(h, 0.9); !(share <= 0.01) || after.TimeAbove(h, 0.99) > 0 {
				t.Errorf("seed %d: %s is then over 90%% busy for %.1f%% of the time", seed, h.Name, 100*share)
			}
		}
	}
}

func TestWhatAMoveDoesIsPredicted(t *testing.T) {
	f := onAFriday(fleetsim.Small(7))
	p, err := place(f, true)
	if err != nil || len(p.Hosts) != 1 || len(p.Hosts[0].Moves) != 1 || p.Hosts[0].Moves[0].VM != "batch" || p.Hosts[0].Moves[0].To != "hv3" {
		t.Fatalf("want batch to move to hv3, which is busy only at night: %+v, %v", p, err)
	}
	after, rows := apply(f, p).Run(), p.Hosts[0].Rows
	slots, checked := newWeekSlots(simulatedHost(after, "hv1")), 0
	for _, e := range p.Hosts[0].Effects {
		u := after.Usage[f.Find(e.VM, "hv1")]
		steal := capacity.MeanAt(slots.means(u.Steal), rows)
		if !(math.Abs(e.StealAfter-steal) < 0.15*e.StealBefore) {
			t.Errorf("%s: a steal of %.2f was to become %.2f, and became %.2f", e.VM, e.StealBefore, e.StealAfter, steal)
		}
		for _, s := range e.Services {
			took := capacity.MeanAt(slots.means(u.ResponseTime), rows)
			if checked++; !(math.Abs(s.After.Value/took-1) < 0.25) {
				t.Errorf("%s: %.3f s was to become %.3f s, and became %.3f s", s.Service, s.Before, s.After.Value, took)
			}
		}
	}
	if checked != 2 {
		t.Errorf("%d services have a prediction", checked)
	}
}

func TestNoMovesOnLessThanADay(t *testing.T) {
	f := onAFriday(fleetsim.Small(7))
	f.Rows = fleetsim.Day / 2
	if p, err := place(f, false); !errors.Is(err, ErrNoPlacement) {
		t.Errorf("got %+v, %v", p, err)
	}
}

// Here the host shares its cores in proportion, so that all steal is work left undone.
func TestDemandCountsWorkLeftUndone(t *testing.T) {
	wants := map[string][]float64{"web": {2, 3, 4, 2}, "db": {2, 4, 5, 2}, "batch": {0, 0, 6, 0}}
	h := &Host{History: series.Block{Times: make([]time.Time, 4), Columns: map[series.Name][]float64{
		"@host/cpu": {4, 7, 10, 4}, "web/pay/workload": {20, 30, 40, 20},
	}}}
	for name, wanted := range wants {
		cpu := slices.Clone(wanted)
		cpu[2] *= 10.0 / 15
		h.VMs = append(h.VMs, series.VM{Name: name})
		h.History.Columns[series.Join(name, "", series.CPU)] = cpu
		h.History.Columns[series.Join(name, "", series.Steal)] = []float64{0, 0, wanted[2] - cpu[2], 0}
		h.History.Columns[series.Join(name, "", series.CPULimit)] = []float64{6, 6, 6, 6}
	}
	if diff := cmp.Diff(wants, h.demands(h, 10), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}
