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
	steady              bool
	weight              float64
}

// fitter fits each service's base time and contention under a given shape.
type fitter struct {
	base     *VM
	typical  []float64
	timed    []int     // services
	points   [][]point // for each of those
	solution Solution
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
		if !slices.Contains(f.timed, i) {
			m.Services[i].Contention = m.Contention
		}
	}
	loss, misfit := f.loss(m)
	c.misfit = misfit
	c.score = float64(len(m.Fit.Levels))*math.Log(loss+leastNoise*leastNoise) + f.surprise(m)
	return c
}

// bursty reports whether the waits are clearly longer than exponential service times would give on several vCPUs.
func (m *VM) bursty() bool { return m.Contention > 1.3 && m.CPULimit > 1 && m.Sharing == Balanced }

// surprise returns how unlikely the fitted contentions were beforehand, as a chi-square.
func (f *fitter) surprise(m *VM) float64 {
	sum := math.Pow(math.Log(m.Contention)/contentionSpread, 2)
	for _, s := range f.timed {
		sum += math.Pow(math.Log(m.Services[s].Contention/m.Contention)/serviceSpread, 2) / math.Sqrt(float64(len(f.timed)))
	}
	return sum
}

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
			p.steady = f.solution.Utilisation < SteadyLimit
			pooled = pooled || p.steady && f.solution.ThreadWait > 0.01*q.Felt
		}
	}
	return pooled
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
			if p.weight = p.rows * calm * calm / (expected * expected); !p.steady {
				p.weight = 0
			}
		}
		tolerance := 4*madToDeviation*quantile(errors, 0.5) + leastNoise
		for i, e := range errors {
			// An outlier pulls with its whole excess, however large, unless that is divided out.
			excess := max(1, points[i].felt/(2*points[i].fitted(m, s)))
			points[i].weight /= max(1, e*e/(tolerance*tolerance)) * excess * excess
		}
	}
}

// line is a weighted straight-line fit.
type line struct {
	n, weight  float64
	x, y       float64 // means
	xx, xy, yy float64 // centred sums
}

func (l *line) add(x, y, weight float64) {
	if weight > 0 {
		l.n++
		l.weight += weight
		dx, dy := x-l.x, y-l.y
		l.x += dx * weight / l.weight
		l.y += dy * weight / l.weight
		l.xx += weight * dx * (x - l.x)
		l.xy += weight * dx * (y - l.y)
		l.yy += weight * dy * (y - l.y)
	}
}

// slope returns the slope and its precision, which is zero if it cannot be known.
func (l *line) slope() (slope, precision float64) {
	if l.n < 4 || l.xx <= 1e-12*l.weight*l.y*l.y {
		return 0, 0
	}
	noise := max(0, l.yy-l.xy*l.xy/l.xx)/(l.n-2) + leastNoise*leastNoise
	return l.xy / l.xx, l.xx / noise
}

// commonSlope returns the precision-weighted mean of the lines' slopes, and its
// precision. The services share their queues, so their errors do not average out.
func commonSlope(lines []line) (slope, precision float64) {
	var total, largest float64
	for i := range lines {
		s, p := lines[i].slope()
		slope, total, largest = slope+s*p, total+p, max(largest, p)
	}
	if total == 0 {
		return 0, 0
	}
	return slope / total, math.Sqrt(total * largest)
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
		total := precision + 1/(serviceSpread*serviceSpread*m.Contention*m.Contention)
		s.Contention = min(max(m.Contention+(slope-common)*precision/total, m.Contention/10), 10*m.Contention)
		variance := commonVariance
		if len(lines) > 1 {
			variance += 1 / total
		}
		s.ContentionError = min(math.Sqrt(variance)/s.Contention, contentionSpread)
		if l.n > 0 {
			s.Base = max(l.y-s.Contention*l.x, f.typical[f.timed[k]]/100)
		}
	}
}

// loss returns the mean of a robust square of the points' relative errors,
// and the median over the levels of the error of all the services together.
func (f *fitter) loss(m *VM) (loss, misfit float64) {
	const knee = 0.2 // beyond this, an error counts linearly
	var sum, weight float64
	measured, fitted := make([]float64, len(m.Fit.Levels)), make([]float64, len(m.Fit.Levels))
	for k, points := range f.points {
		s := &m.Services[f.timed[k]]
		for i := range points {
			p := &points[i]
			expected, rate := p.fitted(m, s), m.Fit.Levels[p.level].Workload[f.timed[k]]
			measured[p.level] += rate * p.felt
			fitted[p.level] += rate * expected
			e := math.Abs(deviation(p.felt, expected))
			w := p.rows * rate * min(1, 4*f.typical[f.timed[k]]/p.felt)
			sum, weight = sum+w*e*min(e, knee), weight+w
		}
	}
	errors := make([]float64, 0, len(measured))
	for i, v := range measured {
		if v > 0 {
			errors = append(errors, math.Abs(deviation(v, fitted[i])))
		}
	}
	return sum / cmp.Or(weight, 1), quantile(errors, 0.5)
}
