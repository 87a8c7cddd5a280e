package capacity

import (
	"testing"

	"qosd/internal/sim"
	"qosd/queueing"
	"qosd/series"
)

func TestAdvisorFollowsTheHost(t *testing.T) {
	host, w, advisor := sim.New(sim.Options{VMs: 3, Calm: true}), series.NewWindow(300), NewAdvisor()
	var h *Host
	step := func(intervals int, extra values) {
		for range intervals {
			s := host.Step()
			for name, v := range extra {
				s.Values[name] = v
			}
			w.Append(s)
			h = advisor.Update(w, s.VMs)
		}
	}
	if step(queueing.MinRows-1, nil); h.Queue("shop") != nil {
		t.Error("a model came too soon")
	}
	if step(1, nil); h.Queue("shop") == nil || h.Queue("search") == nil {
		t.Fatal("no model at the tenth interval")
	}
	step(200, nil)
	before := ask(t, h, "shop/browse", 1, nil)
	earlier := h

	step(queueing.MinRows, values{"shop/new/workload": 1, "shop/new/response_time": 0.2})
	near(t, "a new service", ask(t, h, "shop/new", 1, nil).ResponseTime.Value, 0.2, 0.05)

	host.SetLimits("shop", 8, 0)
	if step(1, nil); ask(t, h, "shop/browse", 1, nil).Limits["shop/cpu_limit"] != 8 {
		t.Error("a new limit did not apply at once")
	}
	if after := ask(t, earlier, "shop/browse", 1, nil); after.Prediction != before.Prediction {
		t.Error("a published host changed")
	}
	w.RenameVM("shop", "store")
	if h = advisor.Update(w, nil); h.Queue("shop") != nil || h.Queue("store") == nil {
		t.Error("a rename was not followed")
	}
}

func TestUpdateBoundsItsWork(t *testing.T) {
	const vms = 40
	host, w, advisor := sim.New(sim.Options{VMs: vms, Services: 1, Requests: 10, Calm: true}), series.NewWindow(200), NewAdvisor()
	for range 200 {
		w.Append(host.Step())
	}
	models, calibrations := map[string]*queueing.VM{}, map[string]int{}
	for interval := range staleAfterChange + refreshShare {
		w.Append(host.Step())
		h, fresh := advisor.Update(w, host.VMs()), 0
		for _, g := range h.guests {
			if m := h.Queue(g.Name); m != models[g.Name] {
				models[g.Name] = m
				calibrations[g.Name]++
				fresh++
			}
		}
		if fresh > maxFirst || interval > 1 && fresh > 1+vms/refreshShare {
			t.Fatalf("interval %d made %d calibrations", interval, fresh)
		}
	}
	for _, vm := range host.VMs()[:vms] {
		if calibrations[vm.Name] < 2 {
			t.Errorf("%s was calibrated %d times", vm.Name, calibrations[vm.Name])
		}
	}
}
