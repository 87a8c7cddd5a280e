package engine

import (
	"math"
	"slices"

	"qosd/trainer"
)

const (
	leastLesson = 6 // rows, below which no learner is fitted
	// leastWeight is the say below which a model is refitted only along with a search.
	leastWeight = 0.01
	// searchCost is how many times dearer a search for structure is than an update.
	searchCost = 8
)

// depth says how much of a question's training is done again.
type depth int

const (
	update      depth = iota // the models that have a say carry on from where they were
	updateAll                // and so do the others
	restructure              // the order and the size are also searched for
)

// fit refits a question's models, and returns the work done.
func (q *question) fit(r *roster, l *lesson, d depth, logs bool) work {
	if len(l.Y) < leastLesson {
		return 0
	}
	due := func(m model) bool {
		silenced := r.priors[m] > 0 && q.asked.weights[m] < leastWeight && !math.IsNaN(q.asked.answers[m])
		return r.runs[m] && (d > update || !silenced)
	}
	core, width := q.Layout.core(), len(l.priors)
	wide, rows := width-len(q.Layout.Fixed), work(len(l.Y))
	spent := rows * work(width) / 30 // on the lesson itself
	q.Median = slices.Sorted(slices.Values(l.Y))[len(l.Y)/2]
	if due(sARMAX) {
		spent += q.fitARMAX(l.columns(l.recent, firstAverage, core), d)
	}
	if due(sANN) {
		spent += q.fitANN(l.columns(0, 0, core), d)
	}
	if due(regime) || due(tree) {
		q.pressure = trainer.Regime{Priors: l.priors[:wide]}.Train(l.columns(0, 0, wide))
		spent += rows * work(wide) / 15
	}
	if due(tree) {
		spent += q.fitForest(l.columns(0, 0, wide), l.priors[:wide], uint64(l.totals[len(l.Y)-1]))
	}
	if due(kernel) {
		q.process = trainer.Kernel{Steps: -1, Centres: 24}.Train(l.columns(0, 0, core))
		spent += 1.5 * rows
	}
	// The ensembles answer before their first fit, and are not to be silenced for that.
	if due(knn) || due(hyBoost) || due(probing) || (r.runs[knn] && q.gray.models[0] == nil) {
		spent += q.gray.fit(l, core, logs)
	}
	// The baselines keep the paper's fixed structure, and are outside the budget.
	if r.runs[cARMAX] {
		q.fixedARMAX = trainer.ARMAX{Order: 2}.Train(l.columns(l.recent, wide, width))
	}
	if r.runs[cANN] {
		q.fixedANN = trainer.ANN{Hidden: 18, Update: 3, Robust: true, Start: q.fixedANN}.Train(l.columns(l.recent, wide, width))
	}
	return spent
}

func (q *question) fitARMAX(data trainer.Data, d depth) work {
	a, cost := trainer.ARMAX{MaxOrder: 3, Ridge: trainer.Ridge{Penalty: 5, Reweights: 3}}, work(len(data.Y))
	if d == restructure {
		q.Filter = a.Search(data)
		return searchCost / 2 * cost
	}
	if a.Order = 1; q.Filter != nil {
		a.Order = q.Filter.Order
	}
	q.Filter = a.Train(data)
	return work(a.Order) * cost
}

func (q *question) fitANN(data trainer.Data, d depth) work {
	a := trainer.ANN{MaxHidden: 4, Epochs: 60, Update: 12, Decay: 0.5, Robust: true, MinQuality: 0.01, MaxQuality: 0.999}
	cost := 1.5 * work(len(data.Y))
	if d == restructure {
		q.Network = a.Search(data)
		return searchCost * cost
	}
	if a.Start = q.Network; a.Start == nil {
		a.Hidden, cost = 2, 2*cost
	}
	q.Network = a.Train(data)
	return cost
}

// pressureColumns is how often the regime model's answer stands in a row of the
// forest. It lets a tree split on all the resources at once, so it is tried more often than the rest.
const pressureColumns = 4

func withPressure(dst, x []float64, p *trainer.Pressure) []float64 {
	dst = append(dst, x...)
	for v, k := p.Predict(x), 0; k < pressureColumns; k++ {
		dst = append(dst, v)
	}
	return dst
}

// fitForest grows many trees on few rows, where each is cheap and noisy, and fewer on many.
func (q *question) fitForest(data trainer.Data, priors []trainer.Prior, seed uint64) work {
	width := len(data.X[0]) + pressureColumns
	cells := make([]float64, 0, len(data.Y)*width)
	for i, x := range data.X {
		cells = withPressure(cells, x, q.pressure)
		data.X[i] = cells[i*width:]
	}
	rows := min(len(data.Y), 200)
	f := trainer.Forest{Trees: max(16, min(56, 3400/rows)), Rows: rows, Features: max(4, width/4), MinLeaf: 3 + rows/80, Seed: seed}
	q.grove = f.GrowQuantiles(data, slices.Concat(priors, slices.Repeat([]trainer.Prior{{Sign: 1}}, pressureColumns)))
	return work(f.Trees*rows*f.Features) / 20
}
