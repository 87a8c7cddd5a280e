package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qosd/queueing"
	"qosd/series"
)

// maxWorkloadFactor is the most that a question may multiply the load by.
const maxWorkloadFactor = 1e6

// scenario is a question in the model's terms.
type scenario struct {
	*view
	service    int
	conditions queueing.Conditions // before the workload factor
	noteList
	outside bool // it moves a limit that the model leaves out past the values seen
}

// WhatIf predicts a service at another load or with other limits.
func (h *Host) WhatIf(q Question) (Answer, error) {
	s, err := h.scenario(q)
	if err != nil {
		return Answer{}, err
	}
	asked := s.solve(s.conditions.Scaled(q.factor()))
	a := Answer{
		Service:    q.Service,
		Prediction: s.predict(asked),
		Baseline:   s.solve(s.Conditions).predict(s.service),
		Verdicts:   asked.verdicts(),
		Limits:     s.limits(),
		Objective:  s.meanObjective(s.service),
	}
	a.Notes = s.limitNotes(a.Prediction, asked.conditions.Workload)
	if a.Workload == 0 && a.Baseline.Workload == 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("The service has had no requests in the last %d intervals. Set %s/%s to ask about a load.", recentRows, q.Service, series.Workload))
	}
	a.Notes = slices.Concat(a.Notes, s.notes, s.mismatchNotes(), s.caveats())
	return a, nil
}

// Curve predicts a service over a range of loads, with the question's limits.
func (h *Host) Curve(q Question) (Curve, error) {
	const points = 40
	s, err := h.scenario(q)
	if err != nil {
		return Curve{}, err
	}
	c := Curve{Service: q.Service, Objective: s.meanObjective(s.service), Measured: []Observation{}}
	top := s.model.saturatingFactor(&s.conditions)
	if top == 0 {
		top = max(3, q.factor())
	}
	for i := 1; i <= points; i++ {
		factor := top * float64(i) / points
		c.Points = append(c.Points, CurvePoint{factor, s.predict(s.solve(s.conditions.Scaled(factor)))})
	}
	for _, l := range s.model.Fit.Levels {
		if l.Rows[s.service] > 0 {
			c.Measured = append(c.Measured, Observation{l.Workload[s.service], l.Felt[s.service]})
		}
	}
	return c, nil
}

func (q Question) factor() float64 { return cmp.Or(q.WorkloadFactor, 1) }

func checkFactor(factor float64) error {
	if !(factor >= 0 && factor <= maxWorkloadFactor) {
		return fmt.Errorf("the workload factor must be above 0 and at most %.0f, not %v", maxWorkloadFactor, factor)
	}
	return nil
}

func (s *scenario) predict(o *outcome) Prediction {
	p := o.predict(s.service)
	p.Extrapolated = p.Extrapolated || s.outside
	return p
}

func (h *Host) scenario(q Question) (*scenario, error) {
	vm, service, _ := strings.Cut(q.Service, "/")
	if service == "" {
		return nil, fmt.Errorf("service %q is not of the form VM/SERVICE", q.Service)
	}
	if err := checkFactor(q.WorkloadFactor); err != nil {
		return nil, err
	}
	g, err := h.find(vm)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(g.services, service) {
		return nil, fmt.Errorf("service %q %w; those of %q with a workload or throughput series are: %s", q.Service, ErrUnknown, vm, list(g.services))
	}
	if g.model == nil || g.model.Index(service) < 0 {
		return nil, fmt.Errorf("%w: %q needs %d intervals with traffic", ErrLearning, q.Service, queueing.MinRows)
	}
	s := &scenario{view: g.viewOf(g.recent), service: g.model.Index(service), conditions: g.recent.Scaled(1)}
	if !g.model.Services[s.service].Timed {
		return nil, fmt.Errorf("%w: %q has a workload, but no response time was measured", ErrLearning, q.Service)
	}
	for _, name := range slices.Sorted(maps.Keys(q.Set)) {
		if err := s.set(series.Name(name), q.Set[name]); err != nil {
			return nil, fmt.Errorf("cannot set %q: %w", name, err)
		}
	}
	return s, nil
}

// limits returns the present values of the limits that change an answer.
func (g *guest) limits() map[string]float64 {
	limits := map[string]float64{}
	add := func(vm, metric string, v float64) {
		if v > 0 {
			limits[string(series.Join(vm, "", metric))] = v
		}
	}
	if g.model.countsVCPUs() {
		add(g.Name, series.CPULimit, g.recent.CPULimit)
	}
	add(g.Name, series.ThreadsLimit, g.recent.Threads)
	for i, d := range g.model.Dependencies {
		if !d.Pinned { // a disk's limit is fitted, and nothing to set
			add(d.Name.VM(), d.Name.Metric()+series.LimitSuffix, g.recent.Dependencies[i].Limit)
		}
	}
	return limits
}
