package ensemble

import (
	"math"
	"slices"

	"qosd/trainer"
)

// Probing holds the parts of Algorithm 3: a classifier learns where the analytical
// model is bad, and a regressor, trained on those rows alone, answers there.
type Probing struct {
	Classifier trainer.Classifier
	Regressor  trainer.Learner
	// Cutoffs are the relative errors to choose from, at which a row becomes bad.
	Cutoffs []float64
	// Logs says that the data's targets and analytical values are logarithms.
	Logs bool
	// General is optional: a candidate that was trained on all rows. It stands in for the
	// regressor while the cut-off is chosen, which saves a fit for each cut-off, and it stays
	// if the regressor then does no better, or is nil.
	General *Candidate
}

// Probing chooses the cut-off by validation. Where no row is bad, the analytical model answers.
func (s *Study) Probing(o Probing) Candidate {
	if len(o.Cutoffs) == 0 {
		o.Cutoffs = []float64{0.01, 0.05, 0.1, 0.2, 0.4, 0.8}
	}
	p := prober{Study: s, options: o, scaled: s.scaled()}
	verdicts := p.classify()
	var best Candidate
	chosen := 0
	for c, cutoff := range o.Cutoffs {
		var next Candidate
		if o.General != nil {
			next = p.gate(cutoff, verdicts[c], *o.General)
		} else {
			next = p.gate(cutoff, verdicts[c], p.specialist(cutoff))
		}
		if c == 0 || next.Error < best.Error {
			best, chosen = next, c
		}
	}
	if o.General != nil && o.Regressor != nil {
		return Best(p.gate(best.Cutoff, verdicts[chosen], p.specialist(best.Cutoff)), best)
	}
	return best
}

type prober struct {
	*Study
	options Probing
	scaled  trainer.Data
}

// bad is line 9 of the algorithm, without its division by a target that may be zero.
func (p prober) bad(row int, cutoff float64) bool {
	y, a := p.data.Y[row], p.data.Analytical[row]
	if p.options.Logs {
		y, a = 1, math.Exp(a-y)
	}
	return y != a && math.Abs(y-a) >= cutoff*math.Abs(y)
}

func (p prober) labels(rows []int, cutoff float64) []bool {
	labels := make([]bool, len(rows))
	for k, i := range rows {
		labels[k] = p.bad(i, cutoff)
	}
	return labels
}

// classify says, for each cut-off and held row, whether a classifier that has not seen the row calls it bad.
func (p prober) classify() [][]bool {
	verdicts := make([][]bool, len(p.options.Cutoffs))
	for _, f := range p.folds {
		fit := p.options.Classifier.Prepare(p.scaled.Rows(f.train).X)
		for c, cutoff := range p.options.Cutoffs {
			m := fit(p.labels(f.train, cutoff))
			verdicts[c] = slices.Grow(verdicts[c], len(f.test))
			for _, i := range f.test {
				verdicts[c] = append(verdicts[c], m.Predict(p.data.X[i]) > 0.5)
			}
		}
	}
	return verdicts
}

// specialist is the regressor, trained on the bad rows alone.
func (p prober) specialist(cutoff float64) Candidate {
	fit := func(rows []int) Model {
		rows = slices.DeleteFunc(slices.Clone(rows), func(i int) bool { return !p.bad(i, cutoff) })
		if len(rows) == 0 {
			return analyticalModel
		}
		return p.scale.model(p.options.Regressor.Fit(p.scaled.Rows(rows)))
	}
	held := make([]float64, 0, len(p.held))
	for _, f := range p.folds {
		m := fit(f.train)
		for _, i := range f.test {
			held = append(held, m(p.data.X[i], p.data.Analytical[i]))
		}
	}
	return p.candidate(held, func() Model { return fit(allRows(len(p.data.Y))) })
}

// gate lets the regressor answer where the verdict is bad, and the analytical model elsewhere.
func (p prober) gate(cutoff float64, verdicts []bool, regressor Candidate) Candidate {
	held := slices.Clone(regressor.Held)
	for k, i := range p.held {
		if !verdicts[k] {
			held[k] = p.data.Analytical[i]
		}
	}
	c := p.candidate(held, func() Model {
		classifier := p.options.Classifier.Prepare(p.data.X)(p.labels(allRows(len(p.data.Y)), cutoff))
		regress := regressor.Model()
		return func(x []float64, analytical float64) float64 {
			if classifier.Predict(x) > 0.5 {
				return regress(x, analytical)
			}
			return analytical
		}
	})
	c.Cutoff = cutoff
	return c
}
