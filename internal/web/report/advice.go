package report

import (
	"strconv"

	"qosd/internal/capacity"
	"qosd/internal/web/api"
	"qosd/series"
)

// Advice holds the answer to every question about capacity that a report lets its reader ask.
// Workload factors are written as in a query.
type Advice struct {
	Headroom  []capacity.Headroom                   `json:"headroom"`
	Shortages []capacity.Shortage                   `json:"shortages"`
	LoadStep  float64                               `json:"load_step"` // between the factors
	Recommend map[string][]capacity.Recommendation  `json:"recommend"` // by factor
	WhatIf    map[string]map[string]capacity.Answer `json:"whatif"`    // by service and factor
	Curves    map[string]Curve                      `json:"curves"`    // by service
}

// Curve is the part of a capacity.Curve that the page draws, since whole ones would be half of a report.
type Curve struct {
	Points    []CurvePoint           `json:"points"`
	Measured  []capacity.Observation `json:"measured"`
	Objective float64                `json:"objective,omitempty"`
}

// CurvePoint is the mean and the percentiles of response time at one load.
type CurvePoint struct {
	Workload api.Number              `json:"workload"`
	Times    map[string]api.Estimate `json:"times"`
}

func newCurve(c capacity.Curve) Curve {
	round := func(v float64) float64 { return api.Round(v, 4) }
	out := Curve{Points: []CurvePoint{}, Objective: c.Objective}
	for _, p := range c.Points {
		times := map[string]api.Estimate{}
		for _, m := range series.BuiltInQoS() {
			if e, ok := p.QoS(m.Name); ok && m.Basis == series.TimeOfRequests {
				times[m.Name] = api.Estimate{Value: api.Number(round(e.Value)), Low: api.Number(round(e.Low)), High: api.Number(round(e.High))}
			}
		}
		out.Points = append(out.Points, CurvePoint{api.Number(round(p.Workload)), times})
	}
	for _, m := range c.Measured {
		out.Measured = append(out.Measured, capacity.Observation{Workload: round(m.Workload), ResponseTime: round(m.ResponseTime)})
	}
	return out
}

const (
	highestFactor = 5
	manyServices  = 50 // from which a report has whole factors only
	mostVerdicts  = 4  // one more than the page names
)

// newAdvice leaves out what the queueing model cannot answer, and the page says so.
func newAdvice(h *capacity.Host, groups []api.Group) Advice {
	a := Advice{
		Headroom: append([]capacity.Headroom{}, h.Headroom()...), Shortages: append([]capacity.Shortage{}, h.Shortages()...), LoadStep: 0.25,
		Recommend: map[string][]capacity.Recommendation{}, WhatIf: map[string]map[string]capacity.Answer{}, Curves: map[string]Curve{},
	}
	sized := []float64{1, 1.25, 1.5, 2, 3, 4, 5}
	if len(groups) >= manyServices {
		a.LoadStep, sized = 1, []float64{1, 2, 3}
	}
	for _, factor := range sized {
		list, _ := h.RecommendFor(capacity.SizeQuestion{WorkloadFactor: factor})
		a.Recommend[key(factor)] = append([]capacity.Recommendation{}, list...)
	}
	for _, g := range groups {
		curve, err := h.Curve(capacity.Question{Service: g.ID()})
		if err != nil {
			continue
		}
		a.Curves[g.ID()], a.WhatIf[g.ID()] = newCurve(curve), map[string]capacity.Answer{}
		for factor := a.LoadStep; factor <= highestFactor; factor += a.LoadStep {
			if answer, err := h.WhatIf(capacity.Question{Service: g.ID(), WorkloadFactor: factor}); err == nil {
				answer.Verdicts = decisive(answer.Verdicts)
				a.WhatIf[g.ID()][key(factor)] = answer
			}
		}
	}
	return a
}

func key(factor float64) string { return strconv.FormatFloat(factor, 'f', -1, 64) }

// decisive returns few verdicts that lead to the same conclusion as all. The missed come first.
func decisive(all []capacity.Verdict) (few []capacity.Verdict) {
	for i, v := range all {
		if len(few) < mostVerdicts && (i == 0 || !v.Met || !v.Certain) {
			few = append(few, v)
		}
	}
	return few
}
