package engine

import (
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/internal/model"
	"qosd/queueing"
	"qosd/series"
)

// queue is what the engine asks of one VM's queueing models.
type queue struct {
	explaining, predicting solver
	source                 *queueing.VM // of the trusted one
	trusted                solver       // calibrated while no target was in trouble

	now   solution   // for the interval that has just ended, from its resources and its forecast load
	ahead []solution // for each horizon
}

// solver is a queueing model, tied to the window and to the loads.
type solver struct {
	model      *queueing.VM // nil until there is one
	reader     *queueing.Reader
	loads      []*load // in the order of the model's services
	conditions queueing.Conditions
}

// solution is a model's answer. It says nothing without a model.
type solution struct {
	model *queueing.VM
	queueing.Solution
}

// unbind is called when the window's series have changed.
func (q *queue) unbind() { q.explaining.reader, q.predicting.reader, q.trusted.reader = nil, nil, nil }

func (s *solver) take(m *queueing.VM) {
	if m != s.model {
		*s = solver{model: m}
	}
}

// trust takes up a model as the one that may excuse a departure. It keeps only what follows from the
// resources' use. What was fitted to response times could be a slow fault that came as the load rose.
func (q *queue) trust(m *queueing.VM) {
	if m == q.source {
		return
	}
	if q.source = m; m != nil {
		const mostContention = 1.5
		plain := *m
		plain.Services, plain.Contention = slices.Clone(m.Services), min(m.Contention, mostContention)
		if m.Sharing == queueing.Pinned {
			plain.Sharing = queueing.Balanced
		}
		for i := range plain.Services {
			s := &plain.Services[i]
			s.Contention, s.Unexplained = min(s.Contention, mostContention), ensemble.Extrapolation{}
		}
		m = &plain
	}
	q.trusted.take(m)
}

// read takes the conditions of a row, and reports whether there is a model to solve for them.
func (s *solver) read(e *Engine, row int) bool {
	if s.model == nil {
		return false
	}
	if s.reader == nil {
		s.reader, s.loads = s.model.Reader(e.window), nil
		for _, service := range s.model.Services {
			s.loads = append(s.loads, e.loads[e.loadName(series.Join(s.model.Name, service.Name, series.Workload))])
		}
	}
	s.reader.Read(row, row, &s.conditions)
	return true
}

// solve replaces the measured workloads in the conditions by others.
func (s *solver) solve(arrivals func(*load) float64, factor float64, out *solution) {
	for i, l := range s.loads {
		s.conditions.Workload[i] = 0
		if l != nil && arrivals(l) > 0 {
			s.conditions.Workload[i] = factor * arrivals(l)
		}
	}
	out.model = s.model
	s.model.Solve(&s.conditions, &out.Solution)
}

// predict solves for the row that has just ended and for each horizon.
func (q *queue) predict(e *Engine, row int, before, now *queueing.VM) {
	q.explaining.take(before)
	if q.now.model = nil; q.explaining.read(e, row) {
		q.explaining.solve(func(l *load) float64 { return l.due }, 1, &q.now)
	}
	if q.ahead == nil {
		q.ahead = make([]solution, len(e.horizons))
	}
	q.predicting.take(now)
	ready := q.predicting.read(e, row)
	q.predicting.conditions.CPU = 0
	for h := range q.ahead {
		if q.ahead[h].model = nil; ready {
			q.predicting.solve(func(l *load) float64 { return l.ahead[h] }, 1, &q.ahead[h])
		}
	}
}

// excuse solves for load and limits alone, and reports whether it could. The
// CPU that was used or stolen is left out, since a fault would raise it.
func (q *queue) excuse(e *Engine, row int, arrivals func(*load) float64, p *pressure) bool {
	s := &q.trusted
	if !s.read(e, row) || s.model.Capacity != queueing.Measured {
		return false
	}
	s.conditions.CPU, s.conditions.Steal = 0, 0
	for i := range s.conditions.Dependencies {
		d := &s.conditions.Dependencies[i]
		d.CPU, d.Steal, d.Other = 0, 0, s.model.Dependencies[i].Other
	}
	// Near saturation a small error in the load or in its cost makes a large one in the wait.
	s.solve(arrivals, 1, &p.usual)
	s.solve(arrivals, 1.08, &p.most)
	servers := max(1, s.conditions.CPULimit)
	p.congestion = queueing.Balanced.Stretch(min(p.usual.Utilisation, 0.99)*servers, servers)
	return true
}

// service returns what a solution says of a target's service.
func (s *solution) service(t *target) (*queueing.QoS, bool) {
	if s.model == nil {
		return nil, false
	}
	// Models seldom change the order of their services, so the last place is tried first.
	if services := s.model.Services; t.place >= len(services) || services[t.place].Name != t.service {
		i := s.model.Index(t.service)
		if i < 0 {
			return nil, false
		}
		t.place = i
	}
	return &s.Services[t.place], true
}

// answer returns the analytical answer for a target, or NaN. Without a model, whatever arrives is taken to complete.
func (s *solution) answer(t *target, arrivals float64) float64 {
	qos, ok := s.service(t)
	switch m := &t.metric; {
	case m.Basis == series.RateOfRequests && (!ok || t.column == t.load.column):
		return arrivals
	case !ok:
		return math.NaN()
	case m.Basis == series.RateOfRequests:
		return qos.Throughput
	case m.Basis == series.ShareOfRequests:
		return qos.Availability
	case m.Quantile > 0:
		return s.model.Services[t.place].Percentile(m.Quantile, qos.ResponseTime)
	case m.Basis == series.TimeOfRequests:
		return qos.ResponseTime
	}
	return math.NaN()
}

// worsening returns how much worse than at idle a solution makes a target, on its scale, or NaN.
func (s *solution) worsening(t *target) float64 {
	qos, ok := s.service(t)
	served := 1 / max(1, s.Utilisation)
	switch m := &t.metric; {
	case !ok:
		return math.NaN()
	case m.Basis == series.ShareOfRequests:
		return 1 - served
	case m.Direction == series.LowerIsWorse:
		return -math.Log(served)
	case !(qos.Unloaded > 0):
		return math.NaN()
	}
	// Waits are about exponential, so a percentile waits this many times as long as the mean.
	tail := max(1, queueing.TailFactor(t.metric.Quantile))
	return math.Log(1 + tail*max(0, qos.Felt/qos.Unloaded-1))
}

// conditions returns what a target's baseline depends on.
func (p *pressure) conditions(t *target) model.Conditions {
	c := model.Conditions{Congestion: math.NaN(), Queueing: math.NaN(), MostQueueing: math.NaN()}
	// More load may slow a service in many ways, but only an overload makes it fail or lose requests.
	if t.metric.Direction == series.HigherIsWorse {
		c.Load, c.CapacityUnknown = p.load, !p.solved
	}
	if p.solved {
		c.Congestion, c.Queueing, c.MostQueueing = p.congestion, p.usual.worsening(t), p.most.worsening(t)
	}
	return c
}
