package capacity

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"qosd/queueing"
	"qosd/series"
)

const (
	// comfortable is the utilisation to stay below where no objective says otherwise.
	comfortable = 0.8
	mostVCPUs   = 256

	// spareThreads is how much longer than predicted requests may hold their
	// threads, or how much more load may come, before a recommended pool is too small.
	spareThreads = 1.25
)

// Recommend sizes one VM, or every VM that has services if vm is empty.
func (h *Host) Recommend(vm string) ([]Recommendation, error) {
	if vm != "" || h == nil {
		g, err := h.find(vm)
		if err != nil {
			return nil, err
		}
		return []Recommendation{g.recommend()}, nil
	}
	all := make([]Recommendation, len(h.guests))
	for i := range h.guests {
		all[i] = h.guests[i].recommend()
	}
	return all, nil
}

// sizing tries sizes of a VM at its peak load.
type sizing struct {
	*guest
	peak     queueing.Conditions
	targets  []target
	ceiling  float64 // for the utilisation
	solution queueing.Solution
}

func (g *guest) recommend() Recommendation {
	r := Recommendation{VM: g.Name, Services: []Change{}}
	m := g.model
	if m == nil {
		r.Notes = []string{learningNote()}
		return r
	}
	s := sizing{guest: g, peak: g.peak(), targets: g.targets(), ceiling: saturation}
	r.PeakWorkload = floats.Sum(s.peak.Workload)
	r.Current.Threads = int(min(s.peak.Threads, 1e9))
	if m.Fit.HasLimit {
		r.Current.VCPUs = s.peak.CPULimit
	}
	if !slices.ContainsFunc(s.targets, func(t target) bool { return t.responseTime > 0 }) {
		s.ceiling = comfortable
	}
	before := g.solve(s.peak)
	after := before
	r.Recommended = r.Current
	switch size, ok := s.smallest(); {
	case m.erratic: // a caveat says so
	case !m.countsVCPUs():
		r.Notes = append(r.Notes, fmt.Sprintf("Without %s the data cannot say what a vCPU is worth.", m.missing()))
	case ok:
		r.Recommended, r.Feasible, after = size, true, g.solve(s.at(size))
	default:
		r.Notes = append(r.Notes, s.obstacles()...)
	}
	for i, service := range m.Services {
		if service.Timed {
			r.Services = append(r.Services, Change{service.Name, g.objective(i), before.predict(i), after.predict(i)})
		}
	}
	r.Notes = slices.Concat(r.Notes, s.warnings(r), g.caveats())
	return r
}

// peak returns the busiest load seen, under the present limits.
func (g *guest) peak() queueing.Conditions {
	m := g.model
	if m.Work(g.recent.Workload) >= m.Work(m.Fit.Peak.Workload) {
		return g.recent
	}
	c := m.Fit.Peak.Scaled(1)
	c.CPULimit, c.Threads = g.recent.CPULimit, g.recent.Threads
	for i := range c.Dependencies {
		c.Dependencies[i].CPULimit = g.recent.Dependencies[i].CPULimit
	}
	return c
}

// at returns the peak with another size. No threads means as many as are wanted.
func (s *sizing) at(size Size) queueing.Conditions {
	c := s.peak
	c.CPULimit, c.Threads = size.VCPUs, float64(size.Threads)
	return c
}

func (s *sizing) meets(size Size) bool {
	c := s.at(size)
	s.model.Solve(&c, &s.solution)
	return s.solution.Utilisation < s.ceiling &&
		!slices.ContainsFunc(s.targets, func(t target) bool { return s.model.tooSlow(&s.solution, t) })
}

// smallest returns the fewest vCPUs that suffice, and the fewest threads that
// suffice with those. Since more of either is never slower, it can bisect.
func (s *sizing) smallest() (Size, bool) {
	vCPUs := float64(1 + sort.Search(mostVCPUs, func(i int) bool { return s.meets(Size{VCPUs: float64(i + 1)}) }))
	if vCPUs > mostVCPUs {
		return Size{}, false
	}
	threads := 1 + sort.Search(queueing.MaxThreads, func(i int) bool { return s.meets(Size{vCPUs, i + 1}) })
	// A pool has a cliff where a CPU has a slope, and threads cost little, so some are spare.
	return Size{vCPUs, int(math.Ceil(spareThreads * float64(threads)))}, true
}

// obstacles says why no size is enough.
func (s *sizing) obstacles() []string {
	s.meets(Size{VCPUs: mostVCPUs})
	m := s.model
	if s.solution.Utilisation >= s.ceiling {
		return []string{fmt.Sprintf("No size of this VM is enough: %s would be at %.0f%%.", m.bottleneck(&s.solution), 100*s.solution.Utilisation)}
	}
	var notes []string
	for _, t := range s.targets {
		if m.tooSlow(&s.solution, t) {
			notes = append(notes, fmt.Sprintf("No size of this VM meets the objective of %s (%.3g s): with any number of vCPUs and threads it takes %.3g s.",
				m.Services[t.service].Name, t.responseTime, m.responseTime(&s.solution, t.service)))
		}
	}
	return notes
}

// warnings says what a size leaves open.
func (s *sizing) warnings(r Recommendation) []string {
	var near, failing, notes []string
	for _, c := range r.Services {
		if r.Feasible && c.Objective > 0 && c.After.ResponseTime.High > c.Objective {
			near = append(near, c.Service)
		}
	}
	for _, t := range s.targets {
		if service := s.model.Services[t.service]; service.Availability < t.availability {
			failing = append(failing, service.Name)
		}
	}
	if r.Feasible && s.ceiling == comfortable {
		notes = append(notes, fmt.Sprintf("No objective is set for response time, so the size keeps utilisation below %.0f%%.", 100*comfortable))
	}
	if len(near) > 0 {
		notes = append(notes, fmt.Sprintf("The margin is thin: the 90%% band reaches past the objective of %s.", list(near)))
	}
	if r.Feasible && r.Recommended.Threads < r.Current.Threads {
		notes = append(notes, "The thread count is a floor: slow clients or a stalled dependency hold threads for longer, and a larger pool is never predicted to be slower.")
	}
	if r.Feasible && !s.model.timed() {
		notes = append(notes, "No response time was measured, so the thread count covers only the time on a CPU. Requests that also wait need more.")
	}
	if len(failing) > 0 {
		notes = append(notes, fmt.Sprintf("The %s of %s misses its objective without any overload, so no size will mend it.", series.Availability, list(failing)))
	}
	return notes
}
