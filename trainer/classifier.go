package trainer

import (
	"cmp"
	"slices"
)

// Classifier is a decision tree for two classes, split by Gini impurity.
type Classifier struct {
	Depth int // default 8
	Bins  int // thresholds considered for each column; default and at most 256
}

// Prepare does the work that depends on the rows alone, and returns a function
// that fits one labelling of them. A model predicts the share of true labels
// among similar rows. The function is not safe for concurrent use.
func (c Classifier) Prepare(x [][]float64) func(labels []bool) Model {
	// On targets of 0 and 1, squared error is Gini impurity.
	g := newGrower(Data{X: x, Y: make([]float64, len(x))}, 2, 0)
	g.useBins(cmp.Or(c.Bins, maxBins))
	rows := indices[int32](len(x))
	return func(labels []bool) Model {
		for i, label := range labels {
			g.y[i] = float64(oneIf(label))
		}
		return &grove{origin: g.origin, plain: [][]node{slices.Clone(g.tree(rows, cmp.Or(c.Depth, 8)))}}
	}
}
