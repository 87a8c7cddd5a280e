package incident

import (
	"cmp"
	"math"
	"slices"

	"qosd/series"
)

// scope is what one explanation is about: a host, the VMs in question, and the rows that serve as the baseline.
type scope struct {
	Host
	vms          []string        // all that have a series
	inQuestion   []string        // those whose trouble is to be explained
	services     map[string]bool // the "vm/service" or "vm" in question; empty for all
	narrowed     map[string]bool // their VMs
	baselineRows rows

	baselines   map[series.Name]baseline
	rates       map[string]float64 // requests a second, by VM
	highestRate float64
	buffer      []float64
}

func newScope(h Host, usual rows, services []string) *scope {
	s := &scope{
		Host: h, vms: h.vmNames(), baselineRows: usual,
		services: map[string]bool{}, narrowed: map[string]bool{}, baselines: map[series.Name]baseline{},
	}
	for _, service := range services {
		s.services[service], s.narrowed[vmOf(service)] = true, true
	}
	s.inQuestion = slices.DeleteFunc(slices.Clone(s.vms), func(vm string) bool { return services != nil && !s.narrowed[vm] })
	return s
}

// leavesOut reports whether a QoS belongs to a service that was not asked about, in a VM that was.
func (s *scope) leavesOut(name series.Name) bool {
	return s.narrowed[name.VM()] && !s.services[name.Owner()] && !s.services[name.VM()]
}

// measuresContention reports whether it is measured if VMs compete for the host.
func (s *scope) measuresContention() bool {
	has := func(vm, metric string) bool { return s.Window.Column(series.Join(vm, "", metric)) != nil }
	return has(series.Host, series.CPU) || slices.ContainsFunc(s.vms, func(vm string) bool { return has(vm, series.Steal) })
}

// analysis compares one stretch of rows with the baseline. It measures each series once, and only if asked.
type analysis struct {
	*scope
	during   rows
	affected []*guest // worst first

	changes map[series.Name]change
	guests  map[string]*guest
	byVM    map[hostWideKey][]change
}

func (s *scope) analyse(during rows, sufferers []string) *analysis {
	a := &analysis{scope: s, during: during, changes: map[series.Name]change{}, guests: map[string]*guest{}, byVM: map[hostWideKey][]change{}}
	for _, vm := range sufferers {
		a.affected = append(a.affected, a.guest(vm))
	}
	slices.SortStableFunc(a.affected, func(x, y *guest) int {
		return cmp.Compare(y.trouble*s.trafficWeight(y.Name), x.trouble*s.trafficWeight(x.Name))
	})
	return a
}

// trouble is that of the VM that suffers most.
func (a *analysis) trouble() float64 {
	if len(a.affected) == 0 {
		return 0
	}
	return a.affected[0].trouble
}

// lengthWeight makes a longer stretch count for more, up to eight intervals, since a single one may be chance.
func (a *analysis) lengthWeight() float64 { return math.Sqrt(float64(min(8, a.during.len()))) }

// importance orders stretches by how bad the trouble was, how much traffic met it and how long it lasted.
func (a *analysis) importance() float64 {
	if len(a.affected) == 0 {
		return 0
	}
	return a.trouble() * a.trafficWeight(a.affected[0].Name) * a.lengthWeight()
}

func (s *scope) baselineOf(name series.Name, m series.Descriptor, at func(row int) float64) baseline {
	b, ok := s.baselines[name]
	if !ok {
		s.buffer = collect(s.buffer[:0], at, s.baselineRows)
		b = baselineOf(m, s.buffer)
		s.baselines[name] = b
	}
	return b
}

// ofVM measures a series of a VM itself, or of the host.
func (a *analysis) ofVM(vm, metric string) change { return a.change(series.Join(vm, "", metric)) }

// change measures a series, which the host need not have.
func (a *analysis) change(name series.Name) change {
	c, ok := a.changes[name]
	if !ok {
		r := a.read(name)
		c = a.compareWith(name, *r.metric, r.at, a.baselineOf(name, *r.metric, r.at))
		a.changes[name] = c
	}
	return c
}

// rate returns the requests a second of a series' service, or NaN if they are not counted.
func (a *analysis) rate(name series.Name) float64 {
	if column := a.arrivals(name); column != nil {
		return a.change(column.Name).value
	}
	return math.NaN()
}

// measureDerived is like change, for a series that is computed from others.
func (a *analysis) measureDerived(name series.Name, m series.Descriptor, at func(row int) float64) change {
	a.buffer = collect(a.buffer[:0], at, a.baselineRows)
	return a.compareWith(name, m, at, baselineOf(m, a.buffer))
}

// compareWith compares the median of a series during the stretch with its baseline.
func (a *analysis) compareWith(name series.Name, m series.Descriptor, at func(row int) float64, b baseline) change {
	switch m.Basis {
	case series.RateOfRequests:
		b = b.withSamplingError(m, b.usual*a.seconds(a.during.from))
	case series.TimeOfRequests:
		b = b.withSamplingError(m, a.rate(name)*a.seconds(a.during.from))
	}
	a.buffer = collect(a.buffer[:0], at, a.during)
	c := change{name: name, metric: m, value: medianOf(a.buffer, m.Direction), usual: b.usual}
	c.size = worseBy(m, c.value, c.usual)
	if math.IsNaN(c.usual) && m.Role == series.Control && m.LeastChange > 0 {
		c.size = worseBy(m, c.value, 0) // as of a VM that has just arrived
	}
	c.confidence = b.confidence(c.size, len(a.buffer))
	return c
}
