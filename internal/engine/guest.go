package engine

import (
	"math"

	"qosd/forecast"
	"qosd/queueing"
	"qosd/series"
)

// load is the workload of one service, with its forecasts.
type load struct {
	column *series.Column
	rate   *forecast.Rate
	ahead  []float64 // for each horizon; NaN until known
	due    float64   // what was forecast for the interval that has just ended
}

func (e *Engine) newLoad() *load {
	return &load{rate: forecast.NewRate(e.options.Interval, e.horizons), ahead: make([]float64, len(e.horizons))}
}

func (l *load) step(w *series.Window) {
	l.due = l.rate.At(0)
	if v, now := l.column.At(w.Len()-1), w.Time(w.Len()-1); !math.IsNaN(v) && now.Unix() != l.rate.Time {
		l.rate.Observe(now, v)
	}
	for h := range l.ahead {
		l.ahead[h] = l.rate.At(h)
	}
}

// guest is what the targets of one VM share: its forecast workload, and what
// the queueing model makes of that.
type guest struct {
	name    string
	columns []*series.Column
	loads   []*load
	targets []*target
	traffic traffic

	explaining, predicting solver
	now                    queueing.Solution   // for the interval that has just ended
	ahead                  []queueing.Solution // for each horizon
}

// solver is a queueing model, tied to the window and to the workload forecasts.
type solver struct {
	model      *queueing.VM // nil until there is one
	reader     *queueing.Reader
	loads      []*load // in the order of the model's services
	conditions queueing.Conditions
}

// ready takes up a model, and reports whether there is one.
func (s *solver) ready(e *Engine, model *queueing.VM) bool {
	if model == nil {
		*s = solver{}
	} else if model != s.model {
		*s = solver{model: model, reader: model.Reader(e.window)}
		for _, service := range model.Services {
			s.loads = append(s.loads, e.loads[series.Join(model.Name, service.Name, series.Workload)])
		}
	}
	return model != nil
}

// solve replaces the measured workloads in the conditions by forecasts.
func (s *solver) solve(workload func(*load) float64, out *queueing.Solution) {
	for i, l := range s.loads {
		s.conditions.Workload[i] = 0
		if l != nil && workload(l) > 0 {
			s.conditions.Workload[i] = workload(l)
		}
	}
	s.model.Solve(&s.conditions, out)
}

// workload returns the arrivals at all the VM's services in a row.
func (g *guest) workload(row int) (total float64) {
	for _, l := range g.loads {
		if v := l.column.At(row); v > 0 {
			total += v
		}
	}
	return total
}

func (g *guest) step(e *Engine, explaining, predicting *queueing.VM) {
	last := e.window.Len() - 1
	for _, l := range g.loads {
		l.step(e.window)
	}
	if len(g.targets) == 0 {
		return
	}
	g.traffic.observe(g.workload(last))
	if s := &g.explaining; s.ready(e, explaining) {
		s.reader.Read(last, last, &s.conditions)
		s.solve(func(l *load) float64 { return l.due }, &g.now)
	}
	if s := &g.predicting; s.ready(e, predicting) {
		s.reader.Read(last, last, &s.conditions)
		s.conditions.CPU = 0
		for h := range g.ahead {
			s.solve(func(l *load) float64 { return l.ahead[h] }, &g.ahead[h])
		}
	}
}

// explain returns the analytical answer for a target in the interval that has just ended, or NaN.
func (g *guest) explain(t *target) float64 {
	arrivals := math.NaN()
	if t.load != nil {
		arrivals = t.load.due
	}
	return g.explaining.answer(t, &g.now, arrivals)
}

// predict returns the analytical answer for a target at horizon number h, or NaN.
func (g *guest) predict(t *target, h int) float64 {
	arrivals := math.NaN()
	if t.load != nil {
		arrivals = t.load.ahead[h]
	}
	return g.predicting.answer(t, &g.ahead[h], arrivals)
}

// answer picks a target's QoS from a solution. Without a model, whatever arrives is taken to complete.
func (s *solver) answer(t *target, solution *queueing.Solution, arrivals float64) float64 {
	qos := queueing.QoS{ResponseTime: math.NaN(), Throughput: arrivals, Availability: math.NaN()}
	if s.model != nil {
		if i := s.model.Index(t.service); i >= 0 {
			qos = solution.Services[i]
		}
	}
	switch t.metric {
	case series.ResponseTime:
		return qos.ResponseTime
	case series.Throughput:
		return qos.Throughput
	case series.Availability:
		return qos.Availability
	case series.Workload:
		return arrivals
	}
	return math.NaN()
}
