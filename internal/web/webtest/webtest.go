// Package webtest builds snapshots for the tests of what shows them.
package webtest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/model"
	"qosd/internal/sim"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Interval is the time between snapshots.
const Interval = 30 * time.Second

// Snapshot returns a healthy host in which every field of every target is
// known. Its services are "vm0/service0" and so on, and step counts intervals.
func Snapshot(vms, services, step int) *snapshot.Snapshot {
	var ids []string
	for i := range vms * services {
		ids = append(ids, fmt.Sprintf("vm%d/service%d", i/services, i%services))
	}
	return Named(step, ids...)
}

// Named is like Snapshot, for the services with the given names, "vm/service".
func Named(step int, ids ...string) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Interval: Interval, Training: snapshot.Training{Lag: time.Minute, Waiting: 2, Updates: 30, Searches: 4}}
	s.Sample = series.Sample{
		Time:    time.Unix(1_700_000_000, 0).Add(time.Duration(step) * Interval),
		Values:  map[series.Name]float64{"@host/cpu": 5.5, "@host/cpu_limit": 16},
		Sources: []series.Source{{Kind: "libvirt", Up: true, Duration: 4 * time.Millisecond}},
	}
	for i, id := range ids {
		addVM(&s.Sample, series.Name(id).VM())
		wave := 1 + 0.2*math.Sin(float64(i)+float64(step)/9)
		s.Sample.Values[series.Name(id+"/"+series.Workload)] = 20 * wave
		s.Sample.Values[series.Name(id+"/"+series.Threads)] = 2 * wave
		s.Targets = append(s.Targets,
			target(s, id, series.ResponseTime, 0.1*wave, 0.25),
			target(s, id, series.Throughput, 20*wave, math.NaN()),
			target(s, id, series.Availability, 1, math.NaN()))
	}
	slices.SortFunc(s.Targets, func(a, b snapshot.Target) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return s
}

func addVM(s *series.Sample, vm string) {
	if _, ok := s.Values[series.Join(vm, "", series.CPU)]; ok {
		return
	}
	s.VMs = append(s.VMs, series.VM{Name: vm, UUID: fmt.Sprint("uuid-", len(s.VMs))})
	s.Sources = append(s.Sources, series.Source{Kind: "jolokia", VM: vm, Up: true, Duration: 12 * time.Millisecond})
	for metric, v := range map[string]float64{
		series.CPU: 1.25, series.CPULimit: 4, series.Steal: 0.05, series.Memory: 3 << 30, series.MemoryLimit: 4 << 30,
		series.RSS: 3 << 30, series.DiskRead: 1e4, series.DiskWrite: 2e4, series.NetRx: 3e4, series.NetTx: 4e4,
		series.Threads: 6, series.ThreadsLimit: 200, series.Queue: 0, series.QueueWait: 0, series.Heap: 1 << 29,
		series.HeapLimit: 1 << 30, series.GCTime: 0.01, series.Connections: 3, series.ConnectionsLimit: 20,
	} {
		s.Values[series.Join(vm, "", metric)] = v
	}
}

func target(s *snapshot.Snapshot, id, metric string, v, objective float64) snapshot.Target {
	name := series.Name(id + "/" + metric)
	s.Sample.Values[name] = v
	around := func(factor float64) snapshot.Estimate {
		return snapshot.Estimate{Value: v * factor, Low: v * factor * 0.8, High: v * factor * 1.25}
	}
	answer := func(factor float64) snapshot.Answer {
		return snapshot.Answer{
			Estimate: around(factor), Model: "s-ann", SMAPE: 0.05, LastValueSMAPE: 0.08, Coverage: 0.9,
			Models: []snapshot.Record{record("s-ann", v, 0.05, 0.75), record("last-value", v, 0.08, 0.25)},
		}
	}
	t := snapshot.Target{
		Name: name, State: snapshot.Ready, Intervals: 500, Actual: v, Objective: objective,
		Expected: answer(0.98), Forecast: answer(0.96), Trained: s.Sample.Time.Add(-5 * time.Minute),
	}
	miss := 0.01
	if math.IsNaN(objective) {
		miss = math.NaN()
	}
	for _, horizon := range []time.Duration{0, 5 * time.Minute, 15 * time.Minute, time.Hour} {
		t.Outlook = append(t.Outlook, snapshot.Outlook{Estimate: around(1 - horizon.Hours()/10), Horizon: horizon, MissProbability: miss, SMAPE: 0.1, Coverage: 0.88})
	}
	for i, input := range []string{series.CPU, series.Steal, series.Threads, series.Heap} {
		t.Drivers = append(t.Drivers, snapshot.Driver{Primitive: series.Join(name.VM(), "", input), Lag: i % 2, SU: 0.5 / float64(i+1), Share: float64(4-i) / 10})
	}
	return t
}

// Target returns a target of a snapshot, for a test to change. It panics if there is none.
func Target(s *snapshot.Snapshot, name series.Name) *snapshot.Target {
	return &s.Targets[slices.IndexFunc(s.Targets, func(t snapshot.Target) bool { return t.Name == name })]
}

// Advised returns a snapshot of a small simulated host, with real advice. Each
// service's name passes through rename, if that is not nil.
func Advised(rename func(service string) string) *snapshot.Snapshot {
	const intervals = 60
	host, window, advisor := sim.New(sim.Options{VMs: 1, Services: 2, Calm: true}), series.NewWindow(intervals), capacity.NewAdvisor()
	history := capacity.NewHistory(30*time.Second, 0)
	var answers *capacity.Host
	for range intervals {
		sample := host.Step()
		values := map[series.Name]float64{}
		for name, v := range sample.Values {
			if rename != nil && name.Service() != "" {
				name = series.Join(name.VM(), rename(name.Service()), name.Metric())
			}
			values[name] = v
		}
		window.Append(series.Sample{Time: sample.Time, Values: values})
		history.Add(series.Sample{Time: sample.Time, Values: values})
		answers = history.Advise(advisor.Update(window, sample.VMs), sample.VMs, nil)
	}
	var ids []string
	for _, name := range window.Names() {
		if name.Metric() == series.ResponseTime {
			ids = append(ids, name.Owner())
		}
	}
	s := Named(0, ids...)
	s.Advice, s.Sample.Simulated = answers, true
	return s
}

func record(name string, value float64, smape, weight float32) snapshot.Record {
	id := slices.IndexFunc(model.Kinds(), func(k model.Kind) bool { return k.Name == name })
	return snapshot.Record{Model: model.ID(id), Value: float32(value), SMAPE: smape, Weight: weight}
}
