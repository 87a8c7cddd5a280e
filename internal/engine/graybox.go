package engine

import (
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/trainer"
)

// grayBox runs KNN, HyBoost and Probing for one question. They learn from the
// analytical answers as those were given at the time, so they see the queueing
// model's true errors and not the errors of a fit.
//
// A target that no analytical model covers has its long average in that place.
type grayBox struct {
	covered bool        // by an analytical model
	record  []grayEntry // the latest, oldest first
	misses  memory      // of the analytical model
	models  [probing + 1 - knn]ensemble.Model
}

type grayEntry struct {
	total int32 // the number of the interval
	base  float32
}

const (
	grayRows      = 300
	leastGrayRows = 8
)

func (g *grayBox) base(q *question, analytical float64) float64 {
	if covered := !math.IsNaN(analytical); covered != g.covered {
		*g = grayBox{covered: covered}
	}
	if g.covered {
		return analytical
	}
	return q.past.long.value
}

// grayFeatures leave out the target's own past, which says nothing of a load that is new.
func grayFeatures(dst, core []float64, base float64, misses *memory) []float64 {
	return append(append(dst, misses.last, misses.short.value, misses.long.value, base), core[bottleneck:]...)
}

func (g *grayBox) ask(q *question, analytical float64, out *answers) {
	base := g.base(q, analytical)
	var x []float64
	for i, m := range g.models {
		// With nothing learned, each of the three is the analytical model.
		if out[knn+model(i)] = analytical; m == nil {
			continue
		}
		if x == nil {
			x = grayFeatures(nil, q.row.values[:q.Layout.core()], base, &g.misses)
		}
		out[knn+model(i)] = m(x, base)
	}
}

func (g *grayBox) observe(q *question, analytical, outcome float64, total int) {
	base := g.base(q, analytical)
	const most = grayRows + grayRows/8
	if g.record == nil {
		g.record = make([]grayEntry, 0, most)
	} else if len(g.record) == most {
		g.record = slices.Delete(g.record, 0, most-grayRows)
	}
	g.record = append(g.record, grayEntry{int32(total), float32(base)})
	g.misses.observe(outcome - base)
}

// data joins the record to the lesson's rows.
func (g *grayBox) data(l *lesson, core int) ensemble.Data {
	var d ensemble.Data
	var misses memory
	cells := make([]float64, 0, len(g.record)*core)
	for _, entry := range g.record {
		i, ok := slices.BinarySearch(l.totals, entry.total)
		if !ok {
			continue
		}
		start, base := len(cells), float64(entry.base)
		cells = grayFeatures(cells, l.X[i][:core], base, &misses)
		d.X, d.Y, d.Analytical = append(d.X, cells[start:]), append(d.Y, l.Y[i]), append(d.Analytical, base)
		misses.observe(l.Y[i] - base)
	}
	return d
}

// fit chooses each ensemble's parameters on the last quarter of the rows, then fits it to all.
func (g *grayBox) fit(l *lesson, core int, logs bool) work {
	d := g.data(l, core)
	if clear(g.models[:]); len(d.Y) < leastGrayRows {
		return 0
	}
	study := ensemble.NewStudy(d, ensemble.Validation{Ordered: true, Folds: 4, Rounds: 1, Absolute: true})
	ridge := trainer.Ridge{Penalty: 5, Reweights: 2}
	learned, boosted := study.Learn(ridge), study.HyBoost(ridge)
	probed := study.Probing(ensemble.Probing{
		Classifier: trainer.Classifier{Depth: 2, Bins: 8}, Regressor: ridge,
		Cutoffs: []float64{0.02, 0.1, 0.3}, Logs: logs, General: &boosted,
	})
	g.models = [...]ensemble.Model{study.KNN(ensemble.KNN{Rows: 32}, learned, boosted).Model(), boosted.Model(), probed.Model()}
	return 50 + 2*work(len(d.Y))
}
