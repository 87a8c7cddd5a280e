package fit

import (
	"slices"

	"qosd/ensemble"
	"qosd/trainer"
)

// validationFor splits a table into five folds. The larger it is, the fewer of them are
// held out in turn, since one then measures the error well enough.
func validationFor(rows int) ensemble.Validation {
	return ensemble.Validation{Folds: 5, Rounds: min(max(6000/rows, 1), 5)}
}

// large is the number of rows above which the learners take their settings for large tables.
const large = 2000

const asGiven = "inputs as given"

// learners holds the settings for one table. Each model may have several, among which validation chooses.
type learners struct {
	ann, kernel                    trainer.Learner
	ridges, trees, forests, boosts []setting

	smallKernel, smallForest trainer.Learner // for HyBoost and Probing, which fit many
}

// setting is a learner with the words that tell it from the others of its model.
type setting struct {
	name string
	trainer.Learner
}

func learnersFor(p *Problem) learners {
	rows, width := len(p.Y), p.width()
	plain, everything := newInputScales(p.X, width), newInputScales(p.X, len(p.X[0]))
	untouched := make(inputScales, width) // the kernel finds its own scales
	// Trees try every input at a split only while those are few.
	features := min(width, 6+width/3)
	extraTrees := trainer.Forest{Trees: 60, Rows: 20_000, Features: features, MinLeaf: 1 + rows/20_000}
	l := learners{
		ridges: []setting{{"", plain.wrap(trainer.Ridge{})}},
		trees:  []setting{{"", plain.wrap(trainer.Tree{})}},
		ann:    plain.wrap(sampled(5000, trainer.SizedANN{ANN: trainer.ANN{Epochs: 120, Decay: 0.3, MaxHidden: 10}})),
		forests: []setting{
			{"constant leaves", plain.wrap(extraTrees)},
			{"linear leaves", plain.wrap(modelTrees(trainer.Forest{Features: features, Linear: true}))},
			{"linear leaves, best splits", plain.wrap(modelTrees(trainer.Forest{Linear: true, Greedy: true}))},
		},
		boosts:      []setting{{"depth 2", plain.wrap(trainer.Boost{Depth: 2, Rounds: 300, Rate: 0.12})}},
		kernel:      untouched.wrap(kernel(rows)),
		smallKernel: untouched.wrap(trainer.Kernel{TuneRows: 150, Centres: 400}),
	}
	l.kernel, l.smallKernel = sampledInValidation(rows, l.kernel), sampledInValidation(rows, l.smallKernel)
	small := extraTrees
	small.Trees = 20
	l.smallForest = plain.wrap(small)
	// A target may be linear, even exactly, in the unscaled inputs. So ridge also tries those, with next to no penalty.
	l.ridges = append(l.ridges, setting{asGiven, untouched.wrap(trainer.Ridge{Penalty: 1e-3})})
	if !slices.Equal(plain, untouched) {
		l.trees = append(l.trees, setting{asGiven, untouched.wrap(trainer.Tree{})})
	}
	if rows > large {
		l.boosts = []setting{
			{"depth 3", plain.wrap(trainer.Boost{Depth: 3, Rounds: 600, Rate: 0.15, MinLeaf: 10, Rows: min(rows/2, 10_000), Patience: 30})},
			{"depth 7", plain.wrap(trainer.Boost{Depth: 7, Rounds: 400, Rate: 0.06, MinLeaf: 10, Rows: min(rows/2, 10_000), Patience: 20})},
		}
	}
	if p.Analytical != nil {
		extraTrees.Features++
		l.forests = append(l.forests, setting{"analytical answer as an input", everything.wrap(extraTrees)})
	}
	return l
}

// kernel tunes on fewer rows in validation than in the final fit, which is made only once.
func kernel(rows int) trainer.Learner {
	return learnerFunc(func(d trainer.Data) trainer.Model {
		switch {
		case rows > large:
			return trainer.Kernel{TuneRows: 700}.Fit(d)
		case len(d.Y) == rows:
			return trainer.Kernel{TuneRows: max(400, rows/3), Centres: large}.Fit(d)
		}
		return trainer.Kernel{TuneRows: max(200, rows/5), Centres: large}.Fit(d)
	})
}

// sampledInValidation limits the rows of every fit but the final one, which is the one that has all of them.
func sampledInValidation(rows int, l trainer.Learner) trainer.Learner {
	const most = 50_000
	return learnerFunc(func(d trainer.Data) trainer.Model {
		if most < len(d.Y) && len(d.Y) < rows {
			return sampled(most, l).Fit(d)
		}
		return l.Fit(d)
	})
}

// modelTrees grows model trees on a sample of the rows each, with leaves that grow with the table.
func modelTrees(f trainer.Forest) trainer.Learner {
	return learnerFunc(func(d trainer.Data) trainer.Model {
		f := f
		if f.Rows = len(d.Y); f.Greedy {
			f.Rows = (2*len(d.Y) + 2) / 3
		}
		f.Rows = min(f.Rows, 15_000)
		f.MinLeaf = 3 + f.Rows/1000
		// A model tree's cost grows with the square of the inputs, so a wide table gets fewer.
		f.Trees = min(max(20_000/(len(d.X[0])*len(d.X[0])+1), 2), 20)
		return f.Fit(d)
	})
}

// sampled gives a learner at most so many rows, in an order that mixes them, since
// the ANN's search compares two halves and a table is often sorted.
func sampled(limit int, l trainer.Learner) trainer.Learner {
	return learnerFunc(func(d trainer.Data) trainer.Model {
		return l.Fit(d.Rows(shuffled(len(d.Y))[:min(limit, len(d.Y))]))
	})
}
