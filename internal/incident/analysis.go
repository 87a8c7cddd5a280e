package incident

import (
	"cmp"
	"math"
	"slices"

	"qosd/series"
)

// subject is a host, what is usual on it, and whose trouble is to be explained.
type subject struct {
	Host
	vms        []string        // all that have a series
	inQuestion []string        // those whose trouble is to be explained
	services   map[string]bool // the "vm/service" or "vm" in question; empty for all
	narrowed   map[string]bool // their VMs
	usual      rows

	baselines map[series.Name]baseline
	rates     map[string]float64 // requests a second, by VM
	busiest   float64
	buffer    []float64
}

func newSubject(h Host, usual rows, services []string) *subject {
	s := &subject{
		Host: h, vms: h.vmNames(), usual: usual,
		services: map[string]bool{}, narrowed: map[string]bool{}, baselines: map[series.Name]baseline{},
	}
	for _, service := range services {
		s.services[service], s.narrowed[vmOf(service)] = true, true
	}
	s.inQuestion = slices.DeleteFunc(slices.Clone(s.vms), func(vm string) bool { return services != nil && !s.narrowed[vm] })
	return s
}

// leavesOut reports whether a QoS belongs to a service that was not asked about, in a VM that was.
func (s *subject) leavesOut(name series.Name) bool {
	return s.narrowed[name.VM()] && !s.services[name.Owner()] && !s.services[name.VM()]
}

// seesContention reports whether it is measured if VMs compete for the host.
func (s *subject) seesContention() bool {
	has := func(vm, metric string) bool { return s.Window.Column(series.Join(vm, "", metric)) != nil }
	return has(series.Host, series.CPU) || slices.ContainsFunc(s.vms, func(vm string) bool { return has(vm, series.Steal) })
}

// analysis compares some rows with what is usual. It measures each series once, and only if asked.
type analysis struct {
	*subject
	during    rows
	sufferers []*guest // worst first

	changes map[series.Name]change
	guests  map[string]*guest
	byVM    map[hostWideKey][]change
}

func (s *subject) analyse(during rows, sufferers []string) *analysis {
	a := &analysis{subject: s, during: during, changes: map[series.Name]change{}, guests: map[string]*guest{}, byVM: map[hostWideKey][]change{}}
	for _, vm := range sufferers {
		a.sufferers = append(a.sufferers, a.guest(vm))
	}
	slices.SortStableFunc(a.sufferers, func(x, y *guest) int { return cmp.Compare(y.trouble*s.reach(y.Name), x.trouble*s.reach(x.Name)) })
	return a
}

// trouble is that of the VM that suffers most.
func (a *analysis) trouble() float64 {
	if len(a.sufferers) == 0 {
		return 0
	}
	return a.sufferers[0].trouble
}

// weight is how much the stretch counts for its length. One interval may be a fluke, and eight are not.
func (a *analysis) weight() float64 { return math.Sqrt(float64(min(8, a.during.len()))) }

func (a *analysis) gravity() float64 {
	if len(a.sufferers) == 0 {
		return 0
	}
	return a.trouble() * a.reach(a.sufferers[0].Name) * a.weight()
}

func (s *subject) baselineOf(name series.Name, m series.Descriptor, at func(row int) float64) baseline {
	b, ok := s.baselines[name]
	if !ok {
		s.buffer = collect(s.buffer[:0], at, s.usual)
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
		c = a.departure(name, r.metric, r.at, a.baselineOf(name, r.metric, r.at))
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

// measure is like change, for a series that is computed from others.
func (a *analysis) measure(name series.Name, m series.Descriptor, at func(row int) float64) change {
	a.buffer = collect(a.buffer[:0], at, a.usual)
	return a.departure(name, m, at, baselineOf(m, a.buffer))
}

func (a *analysis) departure(name series.Name, m series.Descriptor, at func(row int) float64, b baseline) change {
	switch m.Basis {
	case series.RateOfRequests:
		b = b.sampled(m, b.usual*a.seconds(a.during.from))
	case series.TimeOfRequests:
		b = b.sampled(m, a.rate(name)*a.seconds(a.during.from))
	}
	a.buffer = collect(a.buffer[:0], at, a.during)
	c := change{name: name, metric: m, value: medianOf(a.buffer, m.Direction), usual: b.usual}
	c.size = worseBy(m, c.value, c.usual)
	if math.IsNaN(c.usual) && m.Role == series.Control && m.LeastChange > 0 {
		c.size = worseBy(m, c.value, 0) // as of a VM that has just arrived
	}
	c.sure = b.certainty(c.size, len(a.buffer))
	return c
}
