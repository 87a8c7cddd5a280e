package sim

import (
	"fmt"
	"math"
	"math/rand/v2"

	"qosd/series"
)

const (
	databaseCores  = 2
	backgroundRate = 2     // jobs a second that are not requests, such as collections and cron
	backgroundCost = 0.025 // seconds of CPU for each
	timeout        = 3     // seconds after which a client stops waiting for a thread
)

// cost is the mean time that a request needs at each stage, in seconds.
type cost struct{ cpu, database, pause float64 }

func (c cost) total() float64 { return c.cpu + c.database + c.pause }

// service is one servlet.
type service struct {
	share   float64 // of the VM's requests, in the usual mix
	initial cost    // under the first release
	cost    cost    // under the present one
	rate    float64 // arrivals a second in this interval
	tally   serviceTally
	names   struct{ workload, throughput, responseTime, availability, threads series.Name }
}

// app is a VM that runs an application server.
type app struct {
	name     string
	index    int
	services []service
	threads  int
	peak     float64 // requests a second at the top of an ordinary day
	held     float64 // the load that Hold set, or negative
	names    map[string]series.Name

	cpu        processor
	pausing    agenda    // requests that are waiting on something other than a CPU
	waiting    []request // for a thread, oldest first
	busy       int       // threads
	cumulative []float64 // running sum of the services' rates
	arrival    float64   // when the next request or background job comes
	tally      appTally
}

func newApp(o Options, index int) *app {
	random := rand.New(rand.NewPCG(o.Seed, uint64(index)))
	a := &app{
		name:  pick([]string{"shop", "accounts", "search", "media"}, index),
		index: index, held: -1, names: map[string]series.Name{},
		threads:    []int{50, 100, 200, 12}[index%4],
		cpu:        processor{cores: []float64{2, 2, 4, 2}[index%4], speed: 1},
		services:   make([]service, o.Services),
		cumulative: make([]float64, o.Services),
	}
	var shares, cpu float64
	for i := range a.services {
		s := &a.services[i]
		s.share = 1 / float64(i+2)
		s.initial = cost{cpu: math.Exp(0.6 * random.NormFloat64()), pause: 0.01 + 0.04*random.Float64()}
		if a.callsDatabase() && i%3 != 2 {
			s.initial.database = 0.004 + 0.008*random.Float64()
		}
		if a.threads < 20 { // a VM whose pool fills up at about the same load as its CPU
			s.initial.pause *= 5
		}
		s.name(a.name, pick([]string{"browse", "item", "login", "checkout", "report", "cart", "upload", "profile"}, i))
		shares += s.share
		cpu += s.share * s.initial.cpu
	}
	meanCPU := 0.025 + 0.01*random.Float64()
	for i := range a.services {
		a.services[i].share /= shares
		a.services[i].initial.cpu *= meanCPU * shares / cpu
	}
	a.peak = a.workloadAt([]float64{0.6, 0.5, 0.3, 0.5}[index%4])
	return a
}

// pick returns the names in turn, numbering them from the second round on.
func pick(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return fmt.Sprintf("%s-%d", names[i%len(names)], i/len(names)+1)
}

func (s *service) name(vm, name string) {
	s.names.workload = series.Join(vm, name, series.Workload)
	s.names.throughput = series.Join(vm, name, series.Throughput)
	s.names.responseTime = series.Join(vm, name, series.ResponseTime)
	s.names.availability = series.Join(vm, name, series.Availability)
	s.names.threads = series.Join(vm, name, series.Threads)
}

func (a *app) callsDatabase() bool { return a.index < 2 }

func (a *app) workloadAt(utilisation float64) float64 {
	var cpu float64
	for _, s := range a.services {
		cpu += s.share * s.initial.cpu
	}
	return max(0, utilisation*a.cpu.cores-backgroundRate*backgroundCost) / cpu
}

// describe gives each service the objective of three times its unloaded
// response time, rounded up to 50 ms.
func (a *app) describe(seed uint64) series.VM {
	vm := series.VM{Name: a.name, UUID: uuid(seed, a.index)}
	if a.callsDatabase() {
		vm.DependsOn = []string{Database}
	}
	vm.Objectives = []series.Objective{{Metric: series.Availability, Threshold: 0.99}}
	for _, s := range a.services {
		vm.Objectives = append(vm.Objectives, series.Objective{
			Service: s.names.workload.Service(), Metric: series.ResponseTime,
			Threshold: math.Ceil(3*s.initial.total()*20) / 20,
		})
	}
	return vm
}

// prepare sets the conditions of the next interval. The neighbour's load is from 0 to 1.
func (a *app) prepare(workload float64, deployed bool, neighbour float64) {
	a.tally = appTally{}
	if a.index%4 == 0 {
		a.cpu.speed = 1 - 0.35*neighbour
	}
	for i := range a.services {
		s := &a.services[i]
		s.rate, s.cost, s.tally = workload*s.share, s.initial, serviceTally{}
		if deployed && a.index%4 == 1 && i%5 == 0 {
			s.cost.cpu *= 1.6
			s.cost.database *= 2
		}
	}
}
