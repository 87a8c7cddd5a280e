package fit

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"qosd/ensemble"
	"qosd/sheet"
)

// The names of the models.
const (
	Auto = "auto"

	analytical = "analytical"
	ridge      = "ridge"
	tree       = "tree"
	forest     = "forest"
	boost      = "boost"
	ann        = "s-ann"
	kernelName = "kernel"
	knn        = "knn"
	hyboost    = "hyboost"
	probing    = "probing"
	blend      = "blend"
)

// Models returns the names of the models, in the order of a report.
func Models() []string {
	return []string{analytical, ridge, tree, forest, boost, ann, kernelName, knn, hyboost, probing, blend}
}

// Entry is a model in one of its settings.
type Entry struct {
	ensemble.Candidate
	Name    string
	Setting string  // for people
	SMAPE   float64 // mean |a-p|/(|a|+|p|) in validation

	study *ensemble.Study // on the scale of the setting
}

// Comparison is the outcome of cross-validation.
type Comparison struct {
	Entries []Entry // the best setting of each model
	Winner  Entry
	Held    int // rows that the errors are measured on

	parts []Entry        // of the winner, if it is the blend
	limit ensemble.Scale // keeps the winner's answers within the target's bounds
}

// Compare cross-validates one model by its name, or all of them for Auto.
func Compare(ctx context.Context, p *Problem, model string) (*Comparison, error) {
	if err := p.supports(model); err != nil {
		return nil, err
	}
	c := newContest(p, model)
	c.stopped = ctx.Err
	c.run(c.firstRound())
	c.pruneUnscaled()
	c.run(c.secondRound())
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.decide(model), nil
}

func (p *Problem) supports(model string) error {
	if model != Auto && !slices.Contains(Models(), model) {
		return fmt.Errorf("--model: %s is not a model for tables; choose from %s, %s", sheet.Quote(model), Auto, strings.Join(Models(), ", "))
	}
	if p.Analytical == nil && slices.Contains([]string{analytical, knn, hyboost, probing}, model) {
		return fmt.Errorf("--model %s needs an analytical model; give --analytical or --law", model)
	}
	return nil
}

// Predict fits the winner to all training rows, and answers for others.
func (c *Comparison) Predict(ctx context.Context, d ensemble.Data) ([]float64, error) {
	const batch = 256 // rows
	inParallel(len(c.parts), func(i int) { c.parts[i].Model() })
	model, out := c.Winner.Model(), make([]float64, len(d.X))
	inParallel((len(out)+batch-1)/batch, func(b int) {
		for i := b * batch; i < min((b+1)*batch, len(out)) && ctx.Err() == nil; i++ {
			answer := 0.0
			if d.Analytical != nil {
				answer = d.Analytical[i]
			}
			out[i] = c.limit.From(model(d.X[i], answer))
		}
	})
	return out, ctx.Err()
}

// inParallel calls f for each of n tasks. Every running task holds its own copy of the rows, so at most four run at once.
func inParallel(n int, f func(i int)) {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i := range n {
		group.Go(func() error { f(i); return nil })
	}
	_ = group.Wait() // no task returns an error
}
