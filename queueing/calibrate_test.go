package queueing

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"qosd/internal/sim"
	"qosd/series"
)

type values = map[series.Name]float64

// record returns a window of a one-vCPU VM under processor sharing, with 2% of
// noise. Service a needs 10 ms of CPU and waits 100 ms; b needs 30 ms and does
// not wait. The change may alter each row.
func record(rows int, change func(row int, v values)) *series.Window {
	random, w := rand.New(rand.NewPCG(1, 2)), series.NewWindow(rows)
	noise := func() float64 { return 1 + 0.02*random.NormFloat64() }
	for row := range rows {
		level := 0.25 + 0.75*random.Float64()
		a, b := 20*level*(0.5+random.Float64()), 10*level
		cpu := 0.05 + 0.01*a + 0.03*b
		v := values{
			"app/cpu": cpu * noise(), "app/cpu_limit": 1,
			"app/a/workload": a, "app/a/throughput": a, "app/a/response_time": (0.1 + 0.01/(1-cpu)) * noise(),
			"app/b/workload": b, "app/b/throughput": b, "app/b/response_time": 0.03 / (1 - cpu) * noise(),
		}
		if change != nil {
			change(row, v)
		}
		w.Append(series.Sample{Time: time.Unix(int64(30*row), 0), Values: v})
	}
	return w
}

func drop(names ...series.Name) func(int, values) {
	return func(_ int, v values) {
		for _, name := range names {
			delete(v, name)
		}
	}
}

// every applies a change to one row in n.
func every(n int, change func(v values)) func(int, values) {
	return func(row int, v values) {
		if row%n == n-1 {
			change(v)
		}
	}
}

// incident makes service b twenty times slower over a stretch of rows.
func incident(from, to int) func(int, values) {
	return func(row int, v values) {
		if row >= from && row < to {
			v["app/b/response_time"] *= 20
		}
	}
}

func TestCalibrateExtrapolatesFromFlawedHistories(t *testing.T) {
	for name, c := range map[string]struct {
		rows      int
		change    func(int, values)
		capacity  Capacity
		tolerance float64
	}{
		"clean":             {400, nil, Measured, 0.04},
		"ten intervals":     {MinRows, nil, Measured, 0.15},
		"stalls":            {400, every(9, func(v values) { v["app/b/response_time"] *= 300 }), Measured, 0.06},
		"a stall in twenty": {20, every(20, func(v values) { v["app/b/response_time"] *= 300 }), Measured, 0.15},
		"bursts of CPU":     {400, every(11, func(v values) { v["app/cpu"] += 0.4 }), Measured, 0.06},
		"CPU over limit":    {400, every(11, func(v values) { v["app/cpu"] = 1.3 }), Measured, 0.06},
		"zero CPU":          {400, every(3, func(v values) { v["app/cpu"] = 0 }), Measured, 0.06},
		"absurd numbers":    {400, every(150, func(v values) { v["app/a/workload"], v["app/b/response_time"] = 1e30, -4 }), Measured, 0.06},
		"missing workloads": {400, every(7, func(v values) { delete(v, "app/b/workload") }), Measured, 0.08},
		"missing limits":    {400, every(2, func(v values) { delete(v, "app/cpu_limit") }), Measured, 0.04},
		"empty rows":        {400, every(5, func(v values) { clear(v) }), Measured, 0.06},
		"throughput only":   {400, drop("app/a/workload", "app/b/workload"), Measured, 0.04},
		"a is not timed":    {400, drop("app/a/response_time"), Measured, 0.06},
		"no limit":          {400, drop("app/cpu_limit"), Inferred, 0.06},
		"overload": {400, every(8, func(v values) {
			maps.Copy(v, values{"app/cpu": 1, "app/a/workload": 76, "app/b/workload": 38, "app/a/throughput": 38, "app/b/throughput": 19, "app/a/response_time": 5, "app/b/response_time": 5})
		}), Measured, 0.06},
		"a second vCPU for a while": {400, func(row int, v values) {
			if rho := v["app/cpu"] / 2; row > 100 && row < 250 {
				maps.Copy(v, values{"app/cpu_limit": 2, "app/a/response_time": 0.1 + 0.01/(1-rho*rho), "app/b/response_time": 0.03 / (1 - rho*rho)})
			}
		}, Measured, 0.06},
		"an incident under way": {400, incident(350, 400), Measured, 0.06},
		"an incident past":      {400, incident(280, 320), Measured, 0.06},
		"a deployment": {400, func(row int, v values) {
			if row < 250 {
				v["app/cpu"] *= 0.6
				v["app/b/response_time"] *= 0.5
			}
		}, Measured, 0.06},
	} {
		t.Run(name, func(t *testing.T) {
			m := Calibrate(record(c.rows, c.change), "app", nil)
			if m.Capacity != c.capacity || m.Fit.Changed != (name == "a deployment") {
				t.Errorf("capacity = %v, changed = %v", m.Capacity, m.Fit.Changed)
			}
			s := solve(m, Conditions{Workload: []float64{30, 15}, CPULimit: m.CPULimit})
			near(t, "utilisation", s.Utilisation, 0.75/0.95, c.tolerance/2)
			near(t, "response time of b", s.Services[1].Felt, 0.15, c.tolerance*2)
			if m.Services[0].Timed {
				near(t, "response time of a", s.Services[0].Felt, 0.15, c.tolerance)
			} else if !math.IsNaN(s.Services[0].ResponseTime) {
				t.Error("a service without response times was given one")
			}
		})
	}
}

func TestCalibrateRecoversDemands(t *testing.T) {
	m := Calibrate(record(1000, nil), "app", nil)
	near(t, "idle", m.Idle, 0.05, 0.1)
	near(t, "demand of a", m.Services[0].Demand, 0.01, 0.03)
	near(t, "demand of b", m.Services[1].Demand, 0.03, 0.03)
	near(t, "base of a", m.Services[0].Base, 0.11, 0.02)
	near(t, "contention", m.Contention, 1, 0.05)
}

func TestMeasuredCPUIsTrustedOnlyIfItHelps(t *testing.T) {
	for _, felt := range []bool{false, true} {
		m := Calibrate(record(300, func(row int, v values) {
			if v["app/cpu"] *= 1 + 0.3*math.Sin(float64(row)); felt {
				v["app/b/response_time"] = 0.03 / (1 - v["app/cpu"])
			}
		}), "app", nil)
		if m.CPUTrust > 0.3 != felt {
			t.Errorf("trust = %v where the swings in CPU are real: %v", m.CPUTrust, felt)
		}
	}
}

func TestStealSlowsTheCPU(t *testing.T) {
	// The host takes a fifth of the time, counted while the vCPU is busy or all along.
	for _, fixed := range []bool{false, true} {
		w := record(300, func(_ int, v values) {
			busy := (0.05 + 0.01*v["app/a/workload"] + 0.03*v["app/b/workload"]) / 0.8
			maps.Copy(v, values{"app/steal": 0.25 * v["app/cpu"], "app/a/response_time": 0.1 + 0.0125/(1-busy), "app/b/response_time": 0.0375 / (1 - busy)})
			if fixed {
				v["app/steal"] = 0.2
			}
		})
		m := Calibrate(w, "app", nil)
		var c Conditions
		m.Reader(w).Read(290, 299, &c)
		near(t, "steal", c.Steal, 0.25, 0.01)
		near(t, "response time without steal", solve(m, Conditions{Workload: []float64{30, 15}, CPULimit: 1}).Services[1].Felt, 0.15, 0.08)
	}
}

func TestCollinearWorkloadsSplitByResponseTime(t *testing.T) {
	var workloads [][]float64
	var cpu []float64
	for rate := 1.0; rate < 100; rate++ {
		workloads, cpu = append(workloads, []float64{rate, 2 * rate}), append(cpu, 0.02+0.007*rate)
	}
	l := fitLaw(workloads, cpu, []float64{0.05, 0.01})
	near(t, "the cost of the mix", l.demands[0]+2*l.demands[1], 0.007, 0.01)
	near(t, "the slower service's demand", l.demands[0], 0.005, 0.05)
}

func TestSteadyLoadIsChargedToTheRequests(t *testing.T) {
	m := Calibrate(record(300, func(_ int, v values) {
		maps.Copy(v, values{"app/a/workload": 20, "app/b/workload": 10, "app/cpu": 0.5})
	}), "app", nil)
	near(t, "work", m.Work([]float64{20, 10}), 0.5, 0.02)
	if m.Fit.CapacityError < 0.1 {
		t.Errorf("capacity error = %v, though the load never varied", m.Fit.CapacityError)
	}
}

func TestCorrectionLearnsWhatNoStationExplains(t *testing.T) {
	alone := drop("app/a/workload", "app/a/throughput", "app/a/response_time")
	for name, c := range map[string]struct {
		responseTime func(rate float64) float64
		tolerance    float64
	}{
		"a queue elsewhere": {func(rate float64) float64 { return 0.01 + 1/(17-rate) }, 0.1},
		"a straight line":   {func(rate float64) float64 { return 0.05 + 0.005*rate }, 0.1},
		"flat and noisy":    {func(rate float64) float64 { return 0.05 + 0.005*math.Sin(1000*rate) }, 0.05},
	} {
		for _, limit := range []float64{math.NaN(), 2} {
			m := Calibrate(record(300, func(row int, v values) {
				alone(row, v)
				rate := v["app/b/workload"]
				maps.Copy(v, values{"app/cpu": rate / 500, "app/cpu_limit": limit, "app/b/response_time": c.responseTime(rate)})
			}), "app", nil)
			for _, vCPUs := range []float64{m.CPULimit, 8} {
				near(t, name, solve(m, Conditions{Workload: []float64{13}, CPULimit: vCPUs}).Services[0].Felt, c.responseTime(13), c.tolerance)
			}
		}
	}
}

func TestRequestsThatGrowCheaperAreNoOverload(t *testing.T) {
	cores := func(rate float64) float64 { return 0.1 * math.Sqrt(rate) }
	m := Calibrate(record(300, func(row int, v values) {
		drop("app/a/workload", "app/a/throughput", "app/a/response_time")(row, v)
		v["app/cpu"], v["app/b/response_time"] = cores(v["app/b/workload"]), 0.002
	}), "app", nil)
	near(t, "cores at five times the load", m.CPUAt([]float64{50}), cores(50), 0.1)
}

func TestAQueueBeforeTheTimerHardlyShowsInIt(t *testing.T) {
	m := Calibrate(record(300, func(row int, v values) {
		drop("app/a/workload", "app/a/throughput", "app/a/response_time")(row, v)
		v["app/cpu"] = 0.04 * v["app/b/workload"]
		v["app/b/response_time"] = 0.002 * (1 + v["app/cpu"]/2)
	}), "app", nil)
	near(t, "at 80% of the CPU", solve(m, Conditions{Workload: []float64{20}, CPULimit: 1}).Services[0].Felt, 0.0028, 0.15)
	if q := solve(m, Conditions{Workload: []float64{50}, CPULimit: 1}).Services[0]; !(q.Felt > 1) {
		t.Errorf("in overload: %+v", q)
	}
}

func TestPercentilesFollowTheMean(t *testing.T) {
	m := Calibrate(record(300, func(_ int, v values) { v["app/b/response_time_p99"] = 4.6 * v["app/b/response_time"] }), "app", nil)
	near(t, "p99 of an exponential time", m.Services[1].Percentile(0.99, 0.15), 0.69, 0.05)
	if v := m.Services[0].Percentile(0.99, 0.15); !math.IsNaN(v) {
		t.Errorf("a percentile that was not measured is %v", v)
	}
}

func TestConnectionsAndDisksAreStations(t *testing.T) {
	for want, change := range map[series.Name]func(rate float64, v values){
		"app/connections": func(rate float64, v values) { v["app/connections"], v["app/connections_limit"] = rate*0.025, 1 },
		"app/disk_requests": func(rate float64, v values) {
			v["app/disk_requests"], v["app/disk_latency"] = 5*rate, 0.005/(1-5*rate/200)
		},
	} {
		m := Calibrate(record(300, func(row int, v values) {
			drop("app/a/workload", "app/a/throughput", "app/a/response_time")(row, v)
			rate := v["app/b/workload"]
			v["app/cpu"], v["app/b/response_time"] = rate/500, 0.03+0.025*rate/(40-rate)
			change(rate, v)
		}), "app", nil)
		c := m.Fit.Levels[0].Scaled(30 / m.Fit.Levels[0].Workload[0])
		s := solve(m, c)
		if got := m.Bottleneck(&s); got != want {
			t.Errorf("the bottleneck is %q, want %q", got, want)
		}
		near(t, string(want), s.Utilisation, 0.75, 0.05)
		near(t, string(want), s.Services[0].Felt, 0.105, 0.15)
	}
}

func TestThrottlingIsNotCountedOnTopOfTheCap(t *testing.T) {
	for name, c := range map[string]struct{ cpu, steal, limit, want float64 }{
		"a neighbour":           {1, 0.5, 2, 0.5},
		"half a core":           {0.39, 0.29, 0.5, 0},
		"two of several vCPUs":  {1.9, 1.9, 2, 0},
		"a cap and a neighbour": {0.25, 0.75, 0.5, 1},
	} {
		near(t, name, StealShare(c.cpu, c.steal, c.limit), c.want, 1e-9)
	}
}

func TestFailuresInOverloadDoNotLowerAvailabilityAtRest(t *testing.T) {
	m := Calibrate(record(300, func(row int, v values) {
		if v["app/a/availability"], v["app/b/availability"] = 1, 0.98; row%100 > 85 {
			v["app/a/availability"], v["app/b/availability"] = 0.6, 0.6
		}
	}), "app", nil)
	near(t, "a", m.Services[0].Availability, 1, 0)
	near(t, "b", m.Services[1].Availability, 0.98, 1e-6)
}

func TestCapacityStaysWithinTheCPULimit(t *testing.T) {
	for name, c := range map[string]struct{ cpu, scale float64 }{
		"response times hardly rise as the CPU fills": {1.7, 1},
		"they rise while the CPU is nearly idle":      {0.1, 1},
		"the CPU is in percent":                       {100, 0.01},
	} {
		m := Calibrate(record(400, func(_ int, v values) { v["app/cpu"] *= c.cpu }), "app", nil)
		near(t, name, m.Scale, c.scale, 0.1)
	}
}

func TestCalibrateNeedsTraffic(t *testing.T) {
	for name, w := range map[string]*series.Window{
		"too few rows": record(MinRows-1, nil),
		"no requests":  record(50, func(_ int, v values) { v["app/a/workload"], v["app/b/workload"] = 0, 0 }),
		"no workloads": record(50, drop("app/a/workload", "app/b/workload", "app/a/throughput", "app/b/throughput")),
	} {
		if Calibrate(w, "app", nil) != nil {
			t.Errorf("%s: got a model", name)
		}
	}
}

func TestDependenciesAreDeclaredOrInferred(t *testing.T) {
	w, vms := simulated(sim.Options{VMs: 3, Services: 40, Calm: true}, 400)
	declared := Calibrate(w, vms[0].Name, vms)
	inferred := Calibrate(w, vms[0].Name, nil)
	for _, m := range []*VM{declared, inferred} {
		if len(m.Dependencies) == 0 || m.Dependencies[0].Name.VM() != sim.Database || m.Dependencies[0].Inferred != (m == inferred) {
			t.Fatalf("dependencies = %+v", m.Dependencies)
		}
		// Two VMs with much the same load share the database.
		cpu, _ := machineOf(w, sim.Database).use([]int{390, 391, 392, 393, 394, 395, 396, 397, 398, 399}, 0)
		var c Conditions
		m.Reader(w).Read(390, 399, &c)
		near(t, "the other caller's share", c.Dependencies[0].Other/cpu, 0.55, 0.3)
	}
	if m := Calibrate(w, vms[2].Name, nil); len(m.Dependencies) > 0 && m.Dependencies[0].IsCPU() {
		t.Errorf("%s calls nothing, but depends on %s", m.Name, m.Dependencies[0].Name)
	}
}

func TestOneStepInCommonIsNoDependency(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	m := Calibrate(record(300, func(row int, v values) {
		if v["batch/cpu"] = 0.5 + 0.01*random.Float64(); row == 150 {
			v["app/a/workload"], v["batch/cpu"] = 200, 3
		}
	}), "app", nil)
	if len(m.Dependencies) > 0 {
		t.Errorf("dependencies = %+v", m.Dependencies)
	}
}

func TestVMNames(t *testing.T) {
	w := series.NewWindow(1)
	w.Append(series.Sample{Values: values{"@host/cpu": 1, "a/cpu": 1, "a/web/workload": 1, "a-2/cpu": 1, "a0/cpu": 1, "a0/steal": 1}})
	if got, want := VMNames(w), []string{"a", "a-2", "a0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWithheldWorkloadLeavesNoTraceInADependency(t *testing.T) {
	for _, missing := range [][]series.Name{nil, {"app/cpu"}} {
		withDatabase := func(factor float64) *series.Window {
			return record(60, func(row int, v values) {
				v["db/cpu"], v["db/cpu_limit"] = 0.1+0.02*v["app/a/workload"], 1
				if row == 59 {
					v["app/a/workload"] *= factor
					drop(missing...)(row, v)
				}
			})
		}
		m := Calibrate(withDatabase(1), "app", []series.VM{{Name: "app", DependsOn: []string{"db"}}})
		explain := func(w *series.Window) float64 {
			var c Conditions
			m.Reader(w).Read(59, 59, &c)
			c.Workload = []float64{10, 5}
			return solve(m, c).Services[0].Felt
		}
		near(t, "response time", explain(withDatabase(0.2)), explain(withDatabase(1)), 0)
	}
}

func TestReaderReadsNoLaterRow(t *testing.T) {
	w := record(40, every(21, func(v values) { v["app/cpu_limit"], v["app/a/workload"] = 8, 99 }))
	var c Conditions
	Calibrate(w, "app", nil).Reader(w).Read(19, 19, &c)
	if c.CPULimit != 1 || c.Workload[0] != w.Column("app/a/workload").At(19) {
		t.Errorf("row 19 read as %+v", c)
	}
}

func TestNNLSHoldsAVariableAtZero(t *testing.T) {
	// Without the bound, the minimum is at (5/3, -1/3).
	for _, x := range [][]float64{{0, 0}, {1, 1}, {0, 7}} {
		nnls(mat.NewSymDense(2, []float64{2, 1, 1, 2}), []float64{3, 1}, x)
		near(t, "x[0]", x[0], 1.5, 1e-12)
		near(t, "x[1]", x[1], 0, 0)
	}
}
