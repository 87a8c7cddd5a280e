package queueing

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// textbook returns a VM whose services have the given CPU demands and a common time off the CPU.
func textbook(pause float64, demands ...float64) *VM {
	m := &VM{Scale: 1, Contention: 1, CPUTrust: 1, Patience: 1000, IncludesWait: true, Fit: Fit{HasCPU: true}}
	for _, d := range demands {
		m.Services = append(m.Services, Service{Demand: d, Base: d + pause, Timed: true, Contention: 1, Yield: 1, Availability: 1})
	}
	return m
}

func solve(m *VM, c Conditions) Solution {
	var s Solution
	m.Solve(&c, &s)
	return s
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s = %.6g, want %.6g within %g%%", what, got, want, 100*tolerance)
	}
}

func TestSolveKnownAnswers(t *testing.T) {
	with := func(m *VM, change func(*VM)) *VM { change(m); return m }
	inOrder := func(contention float64) func(*VM) {
		return func(m *VM) {
			m.InOrder, m.Contention = true, contention
			for i := range m.Services {
				m.Services[i].Contention = contention
			}
		}
	}
	load := func(vCPUs, threads float64, workload ...float64) Conditions {
		return Conditions{Workload: workload, CPULimit: vCPUs, Threads: threads}
	}
	const mm4 = 1 + 13.5/26.5 // M/M/4 with three erlangs: C = 13.5/26.5, and the wait is C/(4-3)
	for name, c := range map[string]struct {
		model *VM
		Conditions
		want []float64
	}{
		"M/M/1":                        {textbook(0, 0.1), load(1, 0, 8), []float64{0.5}},
		"M/M/2":                        {textbook(0, 1), load(2, 0, 1), []float64{4.0 / 3}},
		"M/M/4":                        {textbook(0, 1), load(4, 0, 3), []float64{mm4}},
		"M/M/4 made of threads":        {textbook(1, 0), load(1, 4, 3), []float64{mm4}},
		"four threads on eight vCPUs":  {textbook(0, 1), load(8, 4, 3), []float64{mm4}},
		"five threads on four vCPUs":   {textbook(0, 1), load(4, 5, 3), []float64{mm4}},
		"one thread":                   {textbook(0.06, 0.04), load(2, 1, 5), []float64{0.2}},
		"processor sharing":            {textbook(0.5, 0.01, 0.1), load(1, 0, 25, 5), []float64{0.54, 0.9}},
		"M/D/1 by Pollaczek-Khinchine": {with(textbook(0, 0.1), inOrder(0.5)), load(1, 0, 8), []float64{0.3}},
		"in order, all wait alike":     {with(textbook(0, 0.01, 0.04), inOrder(1)), load(1, 0, 10, 10), []float64{0.035, 0.065}},
		"background work":              {with(textbook(0, 0.1), func(m *VM) { m.Idle = 0.3 }), load(1, 0, 5), []float64{0.5}},
		"a cap of half a core":         {textbook(0, 0.1), load(0.5, 0, 4), []float64{1}},
		"pinned, four M/M/1":           {with(textbook(0, 1), func(m *VM) { m.Sharing = Pinned }), load(4, 0, 3), []float64{4}},
		"pinned, behind a large pool":  {with(textbook(0, 1), func(m *VM) { m.Sharing = Pinned }), load(4, 140, 3), []float64{4}},
		"parallel, one fast M/M/1":     {with(textbook(-1, 1), func(m *VM) { m.Sharing = Parallel }), load(4, 0, 3), []float64{1}},
		"no known limit":               {textbook(0.2, 0.1), load(0, 0, 1000), []float64{0.3}},
		"steal halves the speed":       {textbook(0, 0.1), Conditions{Workload: []float64{4}, CPULimit: 1, Steal: 1}, []float64{1}},
		"measured CPU sets the load":   {textbook(0, 0.1), Conditions{Workload: []float64{1}, CPULimit: 1, CPU: 0.8}, []float64{0.5}},
		"two M/M/1 in tandem": {
			with(textbook(0.05, 0.1), func(m *VM) { m.Dependencies = []Dependency{{Demand: []float64{0.05}}} }),
			Conditions{Workload: []float64{5}, CPULimit: 1, Dependencies: []Remote{{Limit: 1, Other: 0.25}}}, []float64{0.3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for i, q := range solve(c.model, c.Conditions).Services {
				near(t, "response time", q.Felt, c.want[i], 1e-6)
				near(t, "throughput", q.Throughput, c.Workload[i], 1e-9)
			}
		})
	}
}

func TestTimerLeavesOutTheWaitForAThread(t *testing.T) {
	m := textbook(1, 0)
	m.IncludesWait = false
	s := solve(m, Conditions{Workload: []float64{1}, CPULimit: 1, Threads: 2})
	near(t, "timer", s.Services[0].ResponseTime, 1, 1e-9)
	near(t, "wait", s.ThreadWait, 1.0/3, 1e-9)
	near(t, "felt", s.Services[0].Felt, 4.0/3, 1e-9)
}

func TestOverloadShedsTheExcess(t *testing.T) {
	m := textbook(0.9, 0.1)
	for _, c := range []struct {
		threads, capacity float64
		bottleneck        int
	}{{0, 20, 0}, {2, 2, threadPool}} {
		s := solve(m, Conditions{Workload: []float64{80}, CPULimit: 2, Threads: c.threads})
		near(t, "throughput", s.Services[0].Throughput, c.capacity, 1e-9)
		near(t, "availability", s.Services[0].Availability, c.capacity/80, 1e-9)
		if s.busiest != c.bottleneck {
			t.Errorf("with %v threads the bottleneck is %d, want %d", c.threads, s.busiest, c.bottleneck)
		}
	}
}

func TestSolveDoesNotAllocate(t *testing.T) {
	m, c := textbook(0.1, 0.01, 0.02), Conditions{Workload: []float64{30, 30}, CPULimit: 2, Threads: 10}
	s := solve(m, c)
	if n := testing.AllocsPerRun(10, func() { m.Solve(&c, &s) }); n > 0 {
		t.Errorf("Solve allocates %v times", n)
	}
}

func drawVM(t *rapid.T) (*VM, Conditions) {
	draw := func(label string, low, high float64) float64 {
		return low + (high-low)*float64(rapid.IntRange(0, 1000).Draw(t, label))/1000
	}
	m := &VM{
		Scale: 1, Idle: draw("idle", 0, 0.5), Contention: draw("contention", 0.3, 4), Patience: draw("patience", 1, 30),
		Burstiness: draw("burstiness", 0, maxBurstiness), InOrder: rapid.Bool().Draw(t, "in order"),
		Sharing: Sharing(rapid.IntRange(0, 2).Draw(t, "sharing")), Dependencies: make([]Dependency, 1),
	}
	m.Fit.Utilisation = draw("seen", 0, 1)
	if rapid.IntRange(0, 3).Draw(t, "a short timer") == 0 {
		m.Outside = draw("outside", 0.5, 1)
	}
	c := Conditions{
		CPULimit: draw("vCPUs", 0.5, 8.5), Threads: float64(rapid.IntRange(1, 60).Draw(t, "threads")), Steal: draw("steal", 0, 1),
		Dependencies: []Remote{{Limit: draw("remote vCPUs", 1, 5), Other: draw("other", 0, 0.5)}},
	}
	for i := range rapid.IntRange(1, 4).Draw(t, "services") {
		label := fmt.Sprint(i)
		m.Services = append(m.Services, Service{
			Demand: draw("demand"+label, 0, 0.05), Base: draw("base"+label, 0.001, 0.3), Timed: true,
			Contention: m.Contention * draw("contention"+label, 0.2, 3), Yield: 1, Availability: 1,
		})
		m.Dependencies[0].Demand = append(m.Dependencies[0].Demand, draw("remote"+label, 0, 0.02))
		c.Workload = append(c.Workload, draw("workload"+label, 0.01, 60))
	}
	return m, c
}

func TestSolveIsFiniteAndMonotone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, c := drawVM(t)
		step := 1 + float64(rapid.IntRange(1, 200).Draw(t, "step"))/100
		vCPUs, threads, remote := c.Scaled(1), c.Scaled(1), c.Scaled(1)
		vCPUs.CPULimit *= step
		threads.Threads = math.Ceil(threads.Threads * step)
		remote.Dependencies[0].Limit *= step
		before := solve(m, c)
		for name, easier := range map[string]Conditions{"less load": c.Scaled(1 / step), "more vCPUs": vCPUs, "more threads": threads, "more remote vCPUs": remote} {
			for i, q := range solve(m, easier).Services {
				was := before.Services[i]
				if !(q.ResponseTime > 0 && q.ResponseTime <= q.Felt && q.Felt <= was.Felt*(1+1e-9) && was.Felt < 100) {
					t.Fatalf("%s: response time went from %+v to %+v", name, was, q)
				}
				if !(q.Availability >= was.Availability*(1-1e-9) && q.Availability <= 1) {
					t.Fatalf("%s: availability went from %v to %v", name, was.Availability, q.Availability)
				}
				if name == "less load" && !(q.Throughput <= was.Throughput*(1+1e-9)) {
					t.Fatalf("less load: throughput rose from %v to %v", was.Throughput, q.Throughput)
				}
			}
		}
	})
}

func TestSolveAtExtremes(t *testing.T) {
	for _, sharing := range []Sharing{Balanced, Pinned, Parallel} {
		m := textbook(5, 0.01)
		m.Sharing = sharing
		for _, workload := range []float64{0, 1e-12, 700, 1e30} {
			for _, limits := range [][2]float64{{0.01, 1}, {1e9, 1}, {2, 1000}, {700, 900}, {4, 1e18}} {
				q := solve(m, Conditions{Workload: []float64{workload}, CPULimit: limits[0], Threads: limits[1]}).Services[0]
				if sum := q.Felt + q.Throughput + q.Availability; math.IsNaN(sum) || math.IsInf(sum, 0) || q.Felt < 5 {
					t.Errorf("sharing %d, workload %v, limits %v: %+v", sharing, workload, limits, q)
				}
			}
		}
	}
}
