package queueing

import (
	"cmp"
	"math"
	"slices"
)

// The penalties, in units of chi-square, for what is less likely beforehand.
const (
	inOrderPenalty  = 2  // guests time-slice their threads
	sharingPenalty  = 7  // and balance them over their vCPUs
	overlapPenalty  = 2  // but a request that is quicker than its CPU time may well use several
	insidePenalty   = 4  // and its timer is unlikely to cover its queue
	noWaitPenalty   = 4  // a trace that lacks the wait for a thread mostly counts it
	risePenalty     = 10 // for any capacity, where none is given
	overrulePenalty = 25 // for a capacity other than the measured one
)

// shape is the part of a model that regression cannot fit.
type shape struct {
	vCPUs, scale          float64 // vCPUs is zero where the window has the limit
	sharing               Sharing
	inOrder, includesWait bool
	outside               bool // requests queue before their timer starts, if it is too short to cover their CPU time
}

// candidate is a model fitted under one shape.
type candidate struct {
	shape
	score       float64 // lower is better
	steadyScore float64 // likewise, over the levels well short of saturation
	misfit      float64 // the median relative error of a level's mean response time
	pooled      bool    // requests waited for threads at some level
	model       VM
	capacity    float64 // the Work at saturation
}

// search tries shapes and keeps the best.
type search struct {
	fitter
	best  candidate
	tried []candidate
}

// fitResponse fits the model's response times to the levels.
func (h *history) fitResponse(m *VM) {
	s := search{fitter: newFitter(m, h), best: candidate{score: math.Inf(1)}}
	plain := shape{scale: 1, includesWait: !m.Fit.HasWait}
	if !m.Fit.HasCPU {
		plain.scale = 0
	}
	s.try(plain, 0)
	if early := plain; s.outside(m) > 0 {
		early.outside = true
		s.try(early, -insidePenalty)
	}
	if m.Fit.measured() {
		s.vary()
		// Under one limit, nothing shows that an early rise is the CPU's doing.
		if least := h.leastScale(); s.systematic() && (least == 0 || s.limitVaried()) {
			s.rescale(s.best.shape, overrulePenalty, least)
		}
	} else {
		s.infer(plain)
		s.vary()
	}
	if s.best.model.Contention > mostLikelyContention && !s.limitVaried() {
		// The vCPUs cannot cause such waits, so they are left for the correction to learn.
		s.textbook = true
		s.best = s.fit(plain)
	}
	*m = s.best.model
	switch {
	case s.best.scale == 0 || m.CPULimit == 0:
		m.Capacity = Unknown
	case s.best.scale == 1 && s.best.vCPUs == 0:
		m.Capacity = Measured
	default:
		m.Capacity, m.Fit.CapacityError = Inferred, math.Hypot(m.Fit.CapacityError, s.capacityError())
	}
	for i := range m.Fit.Levels {
		m.Fit.Levels[i].CPULimit = cmp.Or(m.Fit.Levels[i].CPULimit, m.CPULimit)
	}
}

// try fits a shape that has another capacity, keeps it if it is the best, and returns its score.
func (s *search) try(sh shape, penalty float64) float64 {
	c := s.fit(sh)
	c.score += penalty
	if c.score < s.best.score || len(s.tried) == 0 {
		s.best = c
	}
	s.tried = append(s.tried, c)
	return c.score
}

// vary tries, one after another, the other order of service, the other ways of
// sharing vCPUs, and the other meaning of the response time series. Since these
// agree on the capacity, they can be judged on the levels that are steady.
func (s *search) vary() {
	if s.best.scale == 0 || s.best.model.CPULimit == 0 {
		return
	}
	var paid float64 // the penalties of the best so far
	challenge := func(sh shape, penalty float64) {
		if c := s.fit(sh); c.steadyScore+penalty < s.best.steadyScore+paid {
			s.best, paid = c, penalty
		}
	}
	if other := s.best.shape; len(s.timed) > 1 {
		other.inOrder = true
		challenge(other, inOrderPenalty)
	}
	if other, before := s.best.shape, paid; s.best.model.CPULimit > 1 && s.base.Fit.HasLimit && (s.busyEnough() || s.overlaps()) {
		parallelPenalty := float64(sharingPenalty)
		if s.overlaps() {
			parallelPenalty = overlapPenalty
		}
		other.sharing = Pinned
		challenge(other, before+sharingPenalty)
		other.sharing = Parallel
		challenge(other, before+parallelPenalty)
	}
	if other := s.best.shape; s.best.pooled && other.includesWait {
		other.includesWait = false
		challenge(other, paid+noWaitPenalty)
	}
}

// busyEnough reports whether the vCPUs were ever so busy that the way of sharing them would show.
func (s *search) busyEnough() bool {
	m := &s.best.model
	return slices.ContainsFunc(m.Fit.Levels, func(l Level) bool { return m.Scale*m.CPUAt(l.Workload) > 0.2*l.CPULimit })
}

// overlaps reports whether requests take clearly less time than they take CPU.
func (s *search) overlaps() bool {
	m := &s.best.model
	var elapsed, cpu float64
	for _, l := range m.Fit.Levels {
		for _, i := range s.timed {
			elapsed += l.Workload[i] * m.Services[i].Base
			cpu += l.Workload[i] * m.Services[i].Demand * m.Scale
		}
	}
	return elapsed < 0.75*cpu
}

// limitVaried reports whether the VM was seen with clearly different CPU limits.
func (s *search) limitVaried() bool {
	limit := s.base.CPULimit
	return slices.ContainsFunc(s.base.Fit.Levels, func(l Level) bool { return l.CPULimit > 1.3*limit || l.CPULimit < limit/1.3 })
}

// systematic reports whether the levels stray from the best model by more than their noise explains.
func (s *search) systematic() bool {
	var noise []float64
	for _, l := range s.base.Fit.Levels {
		if l.scatter > 0 {
			noise = append(noise, l.scatter/math.Sqrt(slices.Max(l.Rows)))
		}
	}
	return 2*len(noise) > len(s.base.Fit.Levels) && s.best.misfit > max(0.02, 1.5*quantile(noise, 0.5))
}

// infer looks for the capacity that explains how response time rises with load.
func (s *search) infer(plain shape) {
	if len(s.timed) == 0 || s.base.Fit.MaxWork <= 0 {
		return
	}
	if s.base.Fit.HasLimit {
		s.rescale(plain, risePenalty, 0)
		return
	}
	sh := plain
	if s.base.Fit.HasCPU {
		for _, sh.vCPUs = range []float64{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64} {
			if peak := s.base.Idle + s.base.Fit.MaxWork; sh.vCPUs > peak/1.5 && sh.vCPUs <= max(1, 5*peak) {
				s.try(sh, risePenalty)
			}
		}
	}
}

// leastScale keeps a capacity within the CPU limit. Response times may rise too
// gently for it, as when bursts are brief or slow requests are given up, but no VM uses more
// CPU than it has. A series that is often far above its limit is not in cores, and bounds nothing.
func (h *history) leastScale() float64 {
	used := h.collect(func(t *interval) (float64, bool) { return t.cpu / t.cpuLimit, t.cpuLimit > 0 })
	if quantile(used, 0.9) > 1.5 {
		return 0
	}
	return 1
}

// rescale searches for the best scale of the CPU demands from least up, by way of the
// utilisation that it implies at the highest load seen.
func (s *search) rescale(sh shape, penalty, least float64) {
	var busiest float64
	for _, l := range s.base.Fit.Levels {
		busiest = max(busiest, (s.base.Idle+s.base.Work(l.Workload))*(1+l.Steal)/cmp.Or(sh.vCPUs, l.CPULimit))
	}
	best, bestScore := 0.0, math.Inf(1)
	probe := func(utilisation float64) {
		sh.scale = max(utilisation/busiest, least)
		if score := s.try(sh, penalty); score < bestScore {
			best, bestScore = utilisation, score
		}
	}
	for _, utilisation := range []float64{0.2, 0.4, 0.6, 0.8, 1, 1.4} {
		probe(utilisation)
	}
	for step := 0.1; step > 0.01; step /= 2 {
		centre := best
		if probe(centre - step); best == centre {
			probe(centre + step)
		}
	}
}

// capacityError returns how far the capacities of the plausible candidates lie from the best one's.
func (s *search) capacityError() float64 {
	spread := 0.03
	lowest := slices.MinFunc(s.tried, func(a, b candidate) int { return cmp.Compare(a.score, b.score) }).score
	for _, c := range s.tried {
		if c.score < lowest+6 && c.capacity > 0 && !math.IsInf(c.capacity, 1) {
			spread = max(spread, math.Abs(math.Log(c.capacity/s.best.capacity))/2)
		}
	}
	return spread
}
