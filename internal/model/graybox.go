package model

import (
	"math"

	"qosd/ensemble"
	"qosd/trainer"
)

// grayBox is one of Didona's three ensembles over the queueing model. They learn
// from the analytical answers as those were given at the time, so they see its
// true errors and not the errors of a fit. They leave out the target's own past,
// which says nothing of a load that is new.
//
// Where no queueing model covers the target, the short average stands in.
type grayBox struct {
	fixedUntilFit
	choose  func(*grayBoxStudy) ensemble.Candidate
	base    feature
	columns columns
	model   ensemble.Model
}

func newKNN() Model     { return &grayBox{choose: (*grayBoxStudy).knn} }
func newHyBoost() Model { return &grayBox{choose: (*grayBoxStudy).hyBoost} }
func newProbing() Model { return &grayBox{choose: (*grayBoxStudy).probing} }

// Predict is the analytical answer until something has been learned.
func (m *grayBox) Predict(row Row) float64 {
	if m.model == nil || math.IsNaN(row[m.base]) {
		return row[analytical]
	}
	return m.model(m.columns.pick(make([]float64, 0, len(m.columns)), row), row[m.base])
}

func (m *grayBox) Fit(s *Set, _ bool) Work {
	if s.grayBox == nil {
		s.grayBox = newGrayBoxStudy(s)
	}
	g := s.grayBox
	if m.model, m.base, m.columns = nil, g.base, g.columns; g.Study != nil {
		m.model = m.choose(g).Model()
	}
	work := g.work
	g.work = 0
	return work
}

// grayBoxStudy is what the three ensembles share. It chooses their parts on the last quarter of the rows.
type grayBoxStudy struct {
	*ensemble.Study // nil if there are too few rows
	base            feature
	columns         columns
	logs            bool
	rows            Work
	work            Work // not yet reported

	learned []ensemble.Candidate
	boosted *ensemble.Candidate
}

// GrayBoxRows is how many of the latest analytical answers the ensembles learn from.
const GrayBoxRows = 160

const leastGrayBoxRows = 8

// grayBoxLearners differ in kind: a plane, a step function and a smooth surface.
func grayBoxLearners() []trainer.Learner {
	return []trainer.Learner{
		trainer.Ridge{Penalty: 5, Reweights: 2},
		trainer.Forest{Trees: 4, MinLeaf: 8, Features: 3},
		trainer.Kernel{Steps: -1, Noise: kernelNoise, Centres: 8},
	}
}

func newGrayBoxStudy(s *Set) *grayBoxStudy {
	g := &grayBoxStudy{base: analytical, columns: s.columns(Analysis | Selected), logs: s.Logs}
	if math.IsNaN(s.Rows[len(s.Rows)-1][analytical]) {
		g.base, g.columns = shortAverage, s.columns(LastValues|Averages|Selected)
	}
	first := len(s.Rows)
	for first > max(0, len(s.Rows)-GrayBoxRows) && !math.IsNaN(s.Rows[first-1][g.base]) {
		first--
	}
	if len(s.Rows)-first < leastGrayBoxRows {
		return g
	}
	rows := s.data(first, g.columns.pick)
	d := ensemble.Data{X: rows.X, Y: rows.Y}
	for _, row := range s.Rows[first:] {
		d.Analytical = append(d.Analytical, row[g.base])
	}
	g.Study, g.rows = ensemble.NewStudy(d, ensemble.Validation{Ordered: true, Folds: 4, Rounds: 1, Absolute: true}), Work(len(d.Y))
	return g
}

// learners are those of grayBoxLearners, each alone.
func (g *grayBoxStudy) learners() []ensemble.Candidate {
	if g.learned == nil {
		for _, l := range grayBoxLearners() {
			g.learned = append(g.learned, g.Learn(l))
		}
		g.work += 30 + 2*g.rows
	}
	return g.learned
}

func (g *grayBoxStudy) hyBoost() ensemble.Candidate {
	if g.boosted == nil {
		boosted := g.HyBoost(grayBoxLearners()...)
		g.boosted, g.work = &boosted, g.work+30+2*g.rows
	}
	return *g.boosted
}

func (g *grayBoxStudy) knn() ensemble.Candidate {
	g.work += g.rows
	return g.KNN(ensemble.KNN{Rows: 32}, append([]ensemble.Candidate{g.hyBoost()}, g.learners()...)...)
}

// probing's regressor is the learner that did best on all rows.
func (g *grayBoxStudy) probing() ensemble.Candidate {
	best := 0
	for i, c := range g.learners() {
		if c.Error < g.learned[best].Error {
			best = i
		}
	}
	general := ensemble.Best(g.hyBoost(), g.learned[best])
	g.work += g.rows
	return g.Probing(ensemble.Probing{
		Classifier: trainer.Classifier{Depth: 2, Bins: 8}, Regressor: grayBoxLearners()[best],
		Cutoffs: []float64{0.02, 0.1, 0.3}, Logs: g.logs, General: &general,
	})
}
