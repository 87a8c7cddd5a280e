package report

import (
	"strconv"

	"qosd/internal/capacity"
	"qosd/internal/web/api"
)

// Advice holds the answer to every question about capacity that a report lets its reader ask.
// Workload factors are written as in a query.
type Advice struct {
	Headroom  []capacity.Headroom                   `json:"headroom"`
	Shortages []capacity.Shortage                   `json:"shortages"`
	LoadStep  float64                               `json:"load_step"` // between the factors
	Recommend map[string][]capacity.Recommendation  `json:"recommend"` // by factor
	WhatIf    map[string]map[string]capacity.Answer `json:"whatif"`    // by service and factor
	Curves    map[string]capacity.Curve             `json:"curves"`    // by service
}

const (
	highestFactor = 5
	manyServices  = 50 // from which a report has whole factors only
	mostVerdicts  = 6  // one more than the page names
)

// newAdvice leaves out what the queueing model cannot answer, and the page says so.
func newAdvice(h *capacity.Host, groups []api.Group) Advice {
	a := Advice{
		Headroom: append([]capacity.Headroom{}, h.Headroom()...), Shortages: append([]capacity.Shortage{}, h.Shortages()...), LoadStep: 0.25,
		Recommend: map[string][]capacity.Recommendation{}, WhatIf: map[string]map[string]capacity.Answer{}, Curves: map[string]capacity.Curve{},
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
		a.Curves[g.ID()], a.WhatIf[g.ID()] = curve, map[string]capacity.Answer{}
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
