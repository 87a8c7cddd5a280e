//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"qosd/internal/agent"
	"qosd/internal/config"
	"qosd/internal/sim"
	"qosd/series"
	"qosd/store"
)

const (
	monthInterval = 15 * time.Minute
	perDay        = int(24 * time.Hour / monthInterval)
)

// feed is a sampler that hands on what the test sends.
type feed chan series.Sample

func (f feed) Run(_ context.Context, emit func(series.Sample)) error {
	for s := range f {
		emit(s)
	}
	return nil
}

// churn replaces the first VM by a new one of a new name every 6 hours. The second
// is replaced every 12 hours by one of the same name, and renamed half-way.
func churn(s series.Sample, i int) series.Sample {
	quarter := i / (perDay / 4)
	become := map[string]series.VM{
		s.VMs[0].Name: {Name: fmt.Sprint("job", quarter), UUID: fmt.Sprint("a", quarter)},
		s.VMs[1].Name: {Name: []string{"new", "web"}[quarter%2], UUID: fmt.Sprint("b", quarter/2)},
	}
	out := series.Sample{Time: s.Time, Values: map[series.Name]float64{}, Sources: s.Sources}
	for _, vm := range s.VMs {
		if other, changes := become[vm.Name]; changes {
			vm.Name, vm.UUID = other.Name, other.UUID
		}
		vm.Objectives = slices.Clone(vm.Objectives)
		for i := range vm.Objectives {
			vm.Objectives[i].Window = 120 * time.Hour // a VM that has gone keeps its error budgets for that long
		}
		out.VMs = append(out.VMs, vm)
	}
	for name, v := range s.Values {
		if vm, changes := become[name.VM()]; changes {
			name = name.WithVM(vm.Name)
		}
		out.Values[name] = v
	}
	return out
}

type usage struct{ heap, goroutines, file float64 }

// measure takes the least of several readings of the heap, since training goes on after an answer.
func measure(st *store.Store) usage {
	heap := math.Inf(1)
	for range 50 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		heap = min(heap, float64(memory.HeapAlloc))
		time.Sleep(10 * time.Millisecond)
	}
	return usage{heap, float64(runtime.NumGoroutine()), float64(st.Stats().FileBytes)}
}

// The agent runs in this process, since the binary's clock cannot be hurried.
func TestAMonthOfChurnLeaksNothing(t *testing.T) {
	c := must(config.Parse(fmt.Appendf(nil, "interval: %v\nstorage: {retention: 120h}\ntraining: {budget: 0.01}", monthInterval), ""))
	st := must(store.Open(t.TempDir(), agent.Limits(c)))
	defer st.Close()
	listeners := must(agent.Listen(&toolkit.FlagConfig{WebListenAddresses: &[]string{"127.0.0.1:0"}, WebConfigFile: new("")}))
	a, samples, done := must(agent.New(agent.Options{Config: c, Store: st})), make(feed), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { done <- a.Run(ctx, samples, listeners) }()
	defer func() {
		close(samples)
		cancel()
		check(t, <-done)
	}()

	host := sim.New(sim.Options{VMs: 2, Services: 2, Interval: monthInterval})
	days := map[int]usage{}
	for i := range 30 * perDay {
		s := churn(host.Step(), i)
		samples <- s
		if i%4 == 3 {
			await(t, "an answer", func() bool { return metric(listeners.URL(), "qosd_sample_timestamp_seconds") == float64(s.Time.Unix()) })
		}
		if day := (i + 1) / perDay; (i+1)%(10*perDay) == 0 {
			days[day] = measure(st)
			t.Logf("day %d: heap %.2f MiB, %v goroutines, file %.0f KiB", day, days[day].heap/(1<<20), days[day].goroutines, days[day].file/1024)
		}
	}
	if early, late := days[10], days[30]; late.heap > 1.1*early.heap || late.goroutines > early.goroutines+2 || late.file > 1.1*early.file {
		t.Errorf("usage grew from %+v to %+v", early, late)
	}
}
