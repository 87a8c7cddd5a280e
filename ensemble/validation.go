package ensemble

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Validation says how rows are held out. The zero value is stratified 5-fold
// cross-validation of squared error. For a time series, the cheapest is
// Validation{Ordered: true, Folds: 4, Rounds: 1}: one fit, judged on the last quarter.
type Validation struct {
	Folds    int  // parts that the rows are cut into; default 5
	Rounds   int  // parts that are held out in turn; default all that can be
	Ordered  bool // the rows are in time order: hold out the last parts, and train only on earlier rows
	Absolute bool // judge by absolute error, which outliers sway less
}

// fold is one round of validation.
type fold struct {
	train, test []int
}

// divide returns no folds if the rows are too few to hold any out.
func (v Validation) divide(d Data) []fold {
	n, parts := len(d.Y), max(cmp.Or(v.Folds, 5), 2)
	rows := allRows(n)
	var folds []fold
	if v.Ordered {
		for part := max(parts-cmp.Or(v.Rounds, parts), 1); part < parts; part++ {
			from, to := part*n/parts, (part+1)*n/parts
			folds = append(folds, fold{train: rows[:from], test: rows[from:to]})
		}
	} else {
		partOf := stratify(d, rows, parts)
		folds = make([]fold, min(cmp.Or(v.Rounds, parts), parts))
		for part := range folds {
			f := &folds[part]
			for i := range n {
				if partOf[i] == part {
					f.test = append(f.test, i)
				} else {
					f.train = append(f.train, i)
				}
			}
		}
	}
	return slices.DeleteFunc(folds, func(f fold) bool { return len(f.train) == 0 || len(f.test) == 0 })
}

// stratify deals the rows out in order of their target, so that every part has the same
// spread of targets. Copies of a row stay together, or a model would be tested on what it has seen.
func stratify(d Data, rows []int, parts int) []int {
	compare := func(a, b int) int {
		return cmp.Or(cmp.Compare(d.Y[a], d.Y[b]), slices.Compare(d.X[a], d.X[b]))
	}
	slices.SortFunc(rows, compare)
	random := rand.New(rand.NewPCG(1, 2))
	partOf := make([]int, len(rows))
	var hand []int
	for k, i := range rows {
		if k > 0 && compare(i, rows[k-1]) == 0 {
			partOf[i] = partOf[rows[k-1]]
			continue
		}
		if len(hand) == 0 {
			hand = random.Perm(parts)
		}
		partOf[i], hand = hand[0], hand[1:]
	}
	return partOf
}

func allRows(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}
