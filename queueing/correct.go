package queueing

import (
	"math"

	"qosd/ensemble"
	"qosd/series"
)

// waitShapes are the ways in which a wait for something unmeasured may grow with
// load. None jumps: where a queue would overflow, it goes on at the slope it had.
func waitShapes() *ensemble.Shapes {
	shapes := []ensemble.Shape{{Prior: 2, At: func(float64) float64 { return 0 }}}
	for _, power := range []float64{1, 2, 3, 4, 6} {
		shapes = append(shapes, ensemble.Shape{Prior: 1, At: func(load float64) float64 {
			return tangent(load, 1.5, func(x float64) float64 { return math.Pow(x, power) })
		}})
	}
	// About the waits of queues with one server and with several, and some capacity.
	for _, servers := range []float64{1, 3} {
		for _, capacity := range []float64{1.15, 1.35, 1.7, 2.5} {
			shapes = append(shapes, ensemble.Shape{Prior: 0.5, At: func(load float64) float64 {
				return tangent(load/capacity, 0.87, func(u float64) float64 { return 1/(1-math.Pow(u, servers)) - 1 })
			}})
		}
	}
	// Steps, as when a cache stops fitting.
	for _, from := range []float64{0.3, 0.5, 0.7} {
		shapes = append(shapes, ensemble.Shape{Prior: 0.5, At: func(load float64) float64 { return min(max((load-from)/0.2, 0), 1) }})
	}
	return ensemble.NewShapes(shapes...)
}

// tangent returns f(x) up to a bound, and continues from there in a straight line.
func tangent(x, bound float64, f func(float64) float64) float64 {
	const step = 1e-4
	if x <= bound {
		return f(x)
	}
	return f(bound) + (x-bound)*(f(bound)-f(bound-step))/step
}

// Load returns a workload as a multiple of the highest seen.
func (m *VM) Load(workload []float64) float64 {
	if m.Fit.TopWork == 0 {
		return 0
	}
	return m.Work(workload) / m.Fit.TopWork
}

// CPUAt returns the cores that the VM usually uses under a workload.
func (m *VM) CPUAt(workload []float64) float64 {
	if m.Cores != nil {
		return max(m.Idle, m.Cores.Offset+m.Cores.Rise.At(m.Load(workload)))
	}
	return m.Idle + m.Work(workload)
}

// fitEconomy finds whether requests cost less CPU at a higher load, as they do
// in servers that batch their work or spin while they wait.
func (h *history) fitEconomy(m *VM) {
	if !m.Fit.HasCPU {
		return
	}
	var points []ensemble.Point
	for i, l := range m.Fit.Levels {
		if cpu := l.cpu; cpu > 0 && !(l.CPULimit > 0 && cpu*(1+l.Steal) > SteadyLimit*l.CPULimit) {
			points = append(points, ensemble.Point{Load: m.Load(l.Workload), Value: cpu, Weight: float64(len(h.levelRows[i]))})
		}
	}
	// Noise in the workload bends a line too, so the straight one is kept unless it is clearly beaten.
	var shapes []ensemble.Shape
	for _, power := range []float64{1, 0.8, 0.6, 0.4} {
		shapes = append(shapes, ensemble.Shape{Prior: power * power, At: func(load float64) float64 { return math.Pow(load, power) }})
	}
	if e := ensemble.NewShapes(shapes...).Extrapolate(points); e.Rise != nil && e.Weights[0] < 0.1 {
		m.Cores = &e
	}
}

// correct learns what the queueing model leaves unexplained in each service's response time.
func (h *history) correct(m *VM) {
	const erratic = 0.25 // the relative error from which load is not what is missing, and a curve in it would be noise
	solved := make([][]QoS, len(m.Fit.Levels))
	weights := make([]float64, len(m.Fit.Levels))
	var busiest float64
	for i := range m.Fit.Levels {
		var s Solution
		m.Solve(&m.Fit.Levels[i].Conditions, &s)
		solved[i], busiest = s.Services, max(busiest, s.Utilisation)
		weights[i] = math.Sqrt(m.Fit.Levels[i].trust(s.Utilisation))
		for k := range s.Services {
			if m.Fit.HasWait {
				s.Services[k].ResponseTime = s.Services[k].Felt
			}
		}
	}
	m.Fit.Utilisation = busiest
	shapes, points := waitShapes(), make([]ensemble.Point, len(m.Fit.Levels))
	for k := range m.Services {
		s := &m.Services[k]
		if !s.Timed {
			continue
		}
		for i, l := range m.Fit.Levels {
			points[i] = ensemble.Point{Load: m.Load(l.Workload), Value: l.Felt[k], Analytical: solved[i][k].ResponseTime, Weight: weights[i] * l.Rows[k]}
		}
		s.Unexplained = shapes.Extrapolate(points)
		if s.Unexplained.Weights = nil; s.Unexplained.Misfit > erratic {
			s.Unexplained = ensemble.Extrapolation{Misfit: s.Unexplained.Misfit, Drift: s.Unexplained.Drift}
		}
		offset := max(s.Unexplained.Offset, -0.9*s.Base)
		s.Base, s.Unexplained.Offset = s.Base+offset, 0
		for i := range points {
			points[i].Analytical += offset + s.Unexplained.Rise.At(points[i].Load)
		}
		h.fitTails(m, k, points)
	}
}

// Tail gives a percentile of a service's response time from its mean.
type Tail struct {
	Metric   string
	Quantile float64
	Base     float64 // the percentile when the mean is the service's Base
	Slope    float64 // seconds for each second of the mean beyond that
	Error    float64 // the standard error of the Slope, as a share of it
	Misfit   float64 // the usual relative error
}

// Percentile returns a percentile of a service's response time for a given mean, or NaN if it is not measured.
func (s *Service) Percentile(quantile, mean float64) float64 {
	for _, t := range s.Tails {
		if t.Quantile == quantile {
			return t.Base*min(1, mean/s.Base) + t.Slope*max(0, mean-s.Base)
		}
	}
	return math.NaN()
}

// fitTails draws a line from the model's mean at each level to each percentile. The slope is drawn towards that of
// a wait with an exponential tail, or to the percentile's ratio to the mean if that is larger.
func (h *history) fitTails(m *VM, service int, levels []ensemble.Point) {
	const slopeSpread = 0.35
	s := &m.Services[service]
	for _, metric := range series.Percentiles() {
		column := h.window.Column(series.Join(m.Name, s.Name, metric.Name))
		if column == nil {
			continue
		}
		var l line
		var values []float64
		for i, p := range levels {
			values = values[:0]
			for _, row := range h.levelRows[i] {
				if v := column.At(row); v > 0 {
					values = append(values, v+h.threadWait(row))
				}
			}
			// A level that the model does not explain is an incident's.
			if v := quantile(values, 0.5); v > 0 && p.Value < 2*p.Analytical {
				l.add(max(0, p.Analytical-s.Base), v, p.Weight*(0.3+p.Load)/(p.Analytical*p.Analytical))
			}
		}
		if l.n == 0 {
			continue
		}
		prior := max(l.y/(s.Base+l.x), 0.75*TailFactor(metric.Quantile))
		slope, precision := l.slope()
		// However many the levels, a percentile drifts by a few per cent.
		drift, spread := 0.05*l.y, slopeSpread*prior
		precision = min(precision, l.xx/l.weight/(drift*drift))
		total := precision + 1/(spread*spread)
		t := Tail{Metric: metric.Name, Quantile: metric.Quantile, Slope: max(prior+(slope-prior)*precision/total, 0.5)}
		t.Error, t.Base = 1/(math.Sqrt(total)*t.Slope), max(l.y-t.Slope*l.x, l.y/(s.Base+l.x)*s.Base/4)
		t.Misfit = math.Hypot(math.Sqrt(max(0, l.yy-2*t.Slope*l.xy+t.Slope*t.Slope*l.xx)/l.weight)/l.y/2, 0.5/l.n)
		s.Tails = append(s.Tails, t)
	}
}
