package queueing

import (
	"cmp"
	"math"
	"slices"
)

const (
	// Contention is 1 for processor sharing and for exponential service times.
	// These are its bounds, and how far it is expected to stray from 1.
	minContention, maxContention = 0.3, 20
	contentionSpread             = 0.7
	mostLikelyContention         = 5
	maxBurstiness                = 3

	serviceSpread = 0.5 // of one service's Contention around the VM's, as a share of that
	leastNoise    = 0.004
)

// SteadyLimit is the utilisation above which an interval is too short to show the steady state.
const SteadyLimit = 0.92

// point is one service at one level. Its response time is modelled as
// base + stolen + the service's contention x delay + the VM's contention x wait.
type point struct {
	level               int
	felt, rows          float64
	stolen, delay, wait float64
	trust               float64 // from 1 at a moderate utilisation to 0 where there is no steady state
	weight              float64
}

// fitter fits each service's base time and contention under a given shape.
type fitter struct {
	base     *VM
	typical  []float64
	timed    []int     // services, in order
	points   [][]point // for each of those
	solution Solution
	textbook bool // contention stays 1
}

func newFitter(m *VM, h *history) fitter {
	f := fitter{base: m, typical: h.typical}
	for s := range m.Services {
		var points []point
		for i, l := range m.Fit.Levels {
			if l.Rows[s] > 0 {
				points = append(points, point{level: i, felt: l.Felt[s], rows: l.Rows[s]})
			}
		}
		if len(points) > 0 {
			f.timed, f.points = append(f.timed, s), append(f.points, points)
		}
	}
	return f
}

func (f *fitter) fit(sh shape) candidate {
	c := candidate{shape: sh, model: *f.base}
	m := &c.model
	m.Services = slices.Clone(m.Services)
	m.CPULimit, m.Scale, m.InOrder, m.IncludesWait = cmp.Or(sh.vCPUs, m.CPULimit), sh.scale, sh.inOrder, sh.includesWait
	m.Sharing = sh.sharing
	if sh.outside {
		m.Outside = f.outside(m)
	}
	c.capacity = m.CPULimit/sh.scale - m.Idle
	for i := range m.Services {
		s := &m.Services[i]
		s.Base, s.Contention, s.ContentionError = f.typical[i], 1, contentionSpread
		if !s.Timed {
			s.Base = s.Demand * sh.scale
		}
	}
	// The waits depend on how long threads are held and how bursty the work is, which are fitted to the waits.
	for round := 0; round == 0 || round < 3 && (c.pooled || m.bursty()); round++ {
		if m.bursty() {
			m.Burstiness = min(2*m.Contention-2, maxBurstiness)
		}
		c.pooled = f.predict(m)
		f.weigh(m, false)
		f.regress(m)
		f.weigh(m, true)
		f.regress(m)
	}
	for i := range m.Services {
		if _, timed := slices.BinarySearch(f.timed, i); !timed {
			m.Services[i].Contention = m.Contention
		}
	}
	f.judge(&c)
	return c
}

// outside returns the share of the requests' CPU time that cannot lie within their response times, if that is most of it.
func (f *fitter) outside(m *VM) float64 {
	var elapsed, cpu float64
	for _, l := range m.Fit.Levels {
		for _, i := range f.timed {
			elapsed, cpu = elapsed+l.Workload[i]*f.typical[i], cpu+l.Workload[i]*m.Services[i].Demand*m.Scale
		}
	}
	if m.Sharing == Parallel {
		cpu /= max(1, m.CPULimit)
	}
	if !m.Fit.HasCPU || elapsed >= cpu/2 {
		return 0
	}
	return 1 - elapsed/cpu
}

// bursty reports whether the waits are clearly longer than exponential service times would give on several vCPUs.
func (m *VM) bursty() bool { return m.Contention > 1.3 && m.CPULimit > 1 && m.Sharing == Balanced }

// predict sets the points' regressors, and reports whether threads were waited for.
func (f *fitter) predict(m *VM) (pooled bool) {
	m.Contention = 1
	for i := range m.Services {
		m.Services[i].Contention = 1
	}
	next := make([]int, len(f.timed))
	for level := range m.Fit.Levels {
		c := m.Fit.Levels[level].Conditions
		c.CPULimit = cmp.Or(c.CPULimit, m.CPULimit)
		m.Solve(&c, &f.solution)
		for k, s := range f.timed {
			if next[k] == len(f.points[k]) || f.points[k][next[k]].level != level {
				continue
			}
			p, q := &f.points[k][next[k]], f.solution.Services[s]
			next[k]++
			p.stolen, p.delay, p.wait = q.Unloaded-m.Services[s].Base, q.ResponseTime-q.Unloaded, 0
			if m.Fit.HasWait || m.IncludesWait {
				p.wait = min(f.solution.ThreadWait, q.Felt-q.Unloaded)
				p.delay = q.Felt - q.Unloaded - p.wait
			}
			p.trust = m.Fit.Levels[level].trust(f.solution.Utilisation)
			pooled = pooled || p.trust > 0 && f.solution.ThreadWait > 0.01*q.Felt
		}
	}
	return pooled
}

// trust discounts the levels near saturation. They have the most leverage, yet
// they mostly come from bursts too short for the queue to reach its length.
// A CPU that was measured to be full counts as such, whatever utilisation the model gives.
func (l *Level) trust(utilisation float64) float64 {
	const moderate = 0.6
	if utilisation >= SteadyLimit || l.full {
		return 0
	}
	spare := min(1, (1-utilisation)/(1-moderate))
	return spare * spare * spare * spare
}

func (p *point) fitted(m *VM, s *Service) float64 {
	return s.Base + p.stolen + min(s.Contention*p.delay+m.Contention*p.wait, 2*m.Patience)
}

// deviation is nearly the logarithm of a over b, and much cheaper. It stays within 2.
func deviation(a, b float64) float64 { return 2 * (a - b) / (a + b) }

// weigh makes errors relative and discounts levels that are mostly queueing,
// which are noisy. Once there is a fit, it also discounts the levels far from it.
func (f *fitter) weigh(m *VM, fitted bool) {
	var errors []float64
	for k, points := range f.points {
		s := &m.Services[f.timed[k]]
		errors = errors[:0]
		for i := range points {
			p := &points[i]
			expected := max(p.felt, p.fitted(m, s))
			if fitted {
				expected = p.fitted(m, s)
				errors = append(errors, math.Abs(deviation(p.felt, expected))*math.Sqrt(p.rows))
			}
			calm := min(1, 2.5*f.typical[f.timed[k]]/expected)
			p.weight = p.trust * p.rows * calm * calm / (expected * expected)
		}
		tolerance := 4*madToDeviation*quantile(errors, 0.5) + leastNoise
		for i, e := range errors {
			// An outlier pulls with its whole excess, however large, unless that is divided out.
			excess := max(1, points[i].felt/(2*points[i].fitted(m, s)))
			points[i].weight /= max(1, e*e/(tolerance*tolerance)) * excess * excess
		}
	}
}

// regress fits the VM's contention, drawn towards 1, and then each service's, drawn towards the VM's.
func (f *fitter) regress(m *VM) {
	lines := make([]line, len(f.points))
	for k, points := range f.points {
		for _, p := range points {
			lines[k].add(p.delay+p.wait, p.felt-p.stolen, p.weight)
		}
	}
	slope, precision := commonSlope(lines)
	if f.textbook {
		precision = 0
	}
	const prior = 1 / (contentionSpread * contentionSpread)
	m.Contention = min(max((slope*precision+prior)/(precision+prior), minContention), maxContention)
	commonVariance := 1 / (precision + prior)

	clear(lines)
	for k, points := range f.points {
		for _, p := range points {
			lines[k].add(p.delay, p.felt-p.stolen-m.Contention*p.wait, p.weight)
		}
	}
	common, _ := commonSlope(lines)
	for k, l := range lines {
		s := &m.Services[f.timed[k]]
		slope, precision := l.slope()
		if f.textbook {
			precision = 0
		}
		total := precision + 1/(serviceSpread*serviceSpread*m.Contention*m.Contention)
		s.Contention = min(max(m.Contention+(slope-common)*precision/total, m.Contention/10), 10*m.Contention)
		variance := commonVariance
		if len(lines) > 1 {
			variance += 1 / total
		}
		s.ContentionError = min(math.Sqrt(variance)/s.Contention, contentionSpread)
		if l.n > 0 {
			s.Base = max(l.y-s.Contention*l.x, f.typical[f.timed[k]]/1000)
		}
	}
}
