package engine

import (
	"slices"

	"qosd/trainer"
)

const (
	leastLesson     = 6 // rows, below which no learner is fitted
	maxTreeFeatures = 64
)

// fit refits a question's models. A search also finds their structure anew;
// otherwise they carry on from where they were. It returns the work done.
func (q *question) fit(r *roster, t *target, l *lesson, all, search bool) work {
	if len(l.Y) < leastLesson {
		return 0
	}
	q.Median = slices.Sorted(slices.Values(l.Y))[len(l.Y)/2]
	core, width := q.Layout.core(), len(l.priors)
	wide, rows := width-len(q.Layout.Fixed), work(len(l.Y))
	// A model that has lost its say is refitted only when the structure is searched.
	due := func(m model) bool {
		return r.runs[m] && (all || r.priors[m] == 0 || !(q.asked.weights[m] < 0.01 && q.asked.answers[m] == q.asked.answers[m]))
	}
	spent := rows * work(width) / 50
	if due(sARMAX) {
		q.fitARMAX(l.columns(l.recent, firstAverage, core), search)
		spent += rows
	}
	if due(sANN) {
		q.fitANN(l.columns(0, 0, core), search)
		spent += rows
	}
	if due(regime) || due(tree) {
		d := l.columns(0, 0, wide)
		q.pressure = trainer.Regime{Priors: l.priors[:wide]}.Train(d)
		spent += rows
		if due(tree) {
			q.fitForest(d, l.totals[len(l.Y)-1])
			spent += rows * 5
		}
	}
	if due(kernel) {
		q.process = trainer.Kernel{Steps: -1, Centres: 24}.Train(l.columns(0, 0, core))
		spent += rows
	}
	if due(knn) || due(hyBoost) || due(probing) {
		q.gray.fit(l, core, t.Scale.Unit > 0)
		spent += rows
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

func (q *question) fitARMAX(d trainer.Data, search bool) {
	a := trainer.ARMAX{MaxOrder: 3, Ridge: trainer.Ridge{Penalty: 5, Reweights: 3}}
	if search || q.Filter == nil {
		q.Filter = a.Search(d)
		return
	}
	a.Order = q.Filter.Order
	q.Filter = a.Train(d)
}

func (q *question) fitANN(d trainer.Data, search bool) {
	a := trainer.ANN{MaxHidden: 4, Epochs: 30, Decay: 0.3, Robust: true, MinQuality: 0.01, MaxQuality: 0.999}
	if search || q.Network == nil {
		q.Network = a.Search(d)
		return
	}
	a.Start = q.Network
	q.Network = a.Train(d)
}

// withPressure adds the regime model's answer to a row, so that trees can split
// on all the resources at once. It stands there more than once, to be tried more often.
func withPressure(dst, x []float64, p *trainer.Pressure) []float64 {
	v := p.Predict(x)
	dst = append(dst, x...)
	for range 4 {
		dst = append(dst, v)
	}
	return dst
}

func (q *question) fitForest(d trainer.Data, seed int32) {
	cells := make([]float64, 0, len(d.Y)*(len(d.X[0])+8))
	for i, x := range d.X {
		start := len(cells)
		cells = withPressure(cells, x, q.pressure)
		d.X[i] = cells[start:]
	}
	rows := min(len(d.Y), 200)
	q.grove = trainer.Forest{
		Trees: 40, Rows: rows, Features: max(2, int(float64(len(d.X[0]))*0.2)), MinLeaf: 3 + rows/100, Seed: uint64(seed),
	}.GrowQuantiles(d)
}
