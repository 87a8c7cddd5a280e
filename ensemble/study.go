// Package ensemble combines an analytical model with learners, by the three
// algorithms of Didona, Quaglia, Romano and Torre (ICPE 2015) and by blending.
//
// A Study holds the rows and their division for validation. Each of its methods
// makes a Candidate, whose error is measured on rows that it did not train on, and
// candidates are in turn the parts of others, so that nothing is fitted twice:
//
//	s := ensemble.NewStudy(data, ensemble.Validation{})
//	tree := s.Learn(trainer.Tree{})
//	model := ensemble.Best(s.KNN(ensemble.KNN{}, tree), s.HyBoost(trainer.Ridge{})).Model()
package ensemble

import (
	"math"
	"sync"

	"qosd/trainer"
)

// Data is a training set with the analytical model's answer for each row. All values are finite.
type Data struct {
	X          [][]float64
	Y          []float64
	Analytical []float64 // nil without an analytical model; Learn and Blend then still work
}

// Model answers for a row, given the analytical model's answer for it. It is
// safe for concurrent use, and keeps no reference to the study.
type Model func(x []float64, analytical float64) float64

// Candidate is a way to predict, with its record in validation.
type Candidate struct {
	// Held has the prediction for each of the study's HeldRows, made without training on that row.
	Held []float64
	// Error is the root mean square error of Held, or the mean absolute error if Validation says so.
	Error float64
	// Model fits to all rows on its first call, so that a candidate that loses costs no more.
	Model func() Model

	Cutoff  float64   // chosen by KNN or Probing
	Weights []float64 // of each link that HyBoost kept, or each part of a Blend
}

// Study is a training set divided for validation. It is safe for concurrent use.
type Study struct {
	data       Data
	validation Validation
	folds      []fold
	held       []int // the folds' test rows, one fold after another
	scale      Scale
}

// NewStudy divides the rows, of which there must be at least one.
func NewStudy(d Data, v Validation) *Study {
	s := &Study{data: d, validation: v, folds: v.divide(d)}
	for _, f := range s.folds {
		s.held = append(s.held, f.test...)
	}
	return s
}

// HeldRows returns the rows that validation holds out, in the order of Candidate.Held. Do not change it.
func (s *Study) HeldRows() []int { return s.held }

// On returns the same study with its learners working on another scale.
// Predictions and errors stay in the units of the data.
func (s *Study) On(scale Scale) *Study {
	view := *s
	view.scale = scale
	return &view
}

// Analytical is the analytical model alone.
func (s *Study) Analytical() Candidate {
	held := make([]float64, len(s.held))
	for k, i := range s.held {
		held[k] = s.data.Analytical[i]
	}
	return s.candidate(held, func() Model { return analyticalModel })
}

func analyticalModel(_ []float64, analytical float64) float64 { return analytical }

// Learn is a learner alone. It costs a fit for each round of validation.
func (s *Study) Learn(l trainer.Learner) Candidate {
	d, scale := s.scaled(), s.scale
	held := s.holdOut(l, d)
	for k, v := range held {
		held[k] = scale.From(v)
	}
	return s.candidate(held, func() Model { return scale.model(l.Fit(d)) })
}

// Best returns the candidate with the least error, and the first of equals.
func Best(first Candidate, others ...Candidate) Candidate {
	for _, c := range others {
		if c.Error < first.Error {
			first = c
		}
	}
	return first
}

// scaled returns the rows with their targets on the study's scale.
func (s *Study) scaled() trainer.Data {
	d := trainer.Data{X: s.data.X, Y: make([]float64, len(s.data.Y))}
	for i, y := range s.data.Y {
		d.Y[i] = s.scale.To(y)
	}
	return d
}

// holdOut predicts each held row by a model that has not seen it.
func (s *Study) holdOut(l trainer.Learner, d trainer.Data) []float64 {
	held := make([]float64, 0, len(s.held))
	for _, f := range s.folds {
		m := l.Fit(d.Rows(f.train))
		for _, i := range f.test {
			held = append(held, m.Predict(d.X[i]))
		}
	}
	return held
}

func (s *Study) candidate(held []float64, fit func() Model) Candidate {
	return Candidate{Held: held, Error: s.errorOf(held), Model: sync.OnceValue(fit)}
}

// loss is what a prediction for the k-th held row costs.
func (s *Study) loss(k int, prediction float64) float64 {
	e := prediction - s.data.Y[s.held[k]]
	if s.validation.Absolute {
		return math.Abs(e)
	}
	return e * e
}

func (s *Study) errorOf(held []float64) float64 {
	sum := 0.0
	for k, v := range held {
		sum += s.loss(k, v)
	}
	mean := sum / float64(max(len(held), 1))
	switch {
	case math.IsNaN(mean):
		return math.Inf(1)
	case s.validation.Absolute:
		return mean
	}
	return math.Sqrt(mean)
}
