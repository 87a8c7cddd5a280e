package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"gonum.org/v1/gonum/stat"

	"qosd/ensemble"
	"qosd/internal/fit"
	"qosd/internal/render"
	"qosd/sheet"
	"qosd/trainer"
)

const bestPeer = "best peer"

func cutoffs() []float64 { return []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1} }

func atCutoff(name string, cutoff float64) string {
	return fmt.Sprintf("paper's %s, c=%g", name, cutoff)
}

// results holds the mean test RMSE of each model at each share.
type results struct {
	dataset
	names  []string
	errors map[string][]float64
}

func (r *results) add(name string, share int, e float64) {
	if r.errors[name] == nil {
		r.names, r.errors[name] = append(r.names, name), make([]float64, len(shares()))
	}
	r.errors[name][slices.Index(shares(), share)] += e / repeats
}

func study(ctx context.Context, sets []dataset, qosd, plots string) error {
	dir, err := os.MkdirTemp("", "qosd-tables")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var all []*results
	var misses error
	for _, d := range sets {
		r := &results{dataset: d, names: []string{bestPeer}, errors: map[string][]float64{bestPeer: d.peer}}
		for _, share := range shares() {
			for seed := range repeats {
				s, err := newSplit(d.table, share, seed, dir)
				if err != nil {
					return err
				}
				if err := d.measure(ctx, s, qosd, func(name string, e float64) { r.add(name, share, e) }); err != nil {
					return fmt.Errorf("%s, %d%%, split %d: %w", d.title, share, seed, err)
				}
			}
		}
		all, misses = append(all, r), errors.Join(misses, r.print(), r.check())
	}
	return errors.Join(drawPlots(all, plots), misses)
}

// measure records the test error of `auto`, of each model that it compares, and of the paper's own settings.
func (d dataset) measure(ctx context.Context, s split, qosd string, record func(string, float64)) error {
	grayBox := d.columns
	grayBox.Law = d.law
	p, test, err := s.read(grayBox)
	if err != nil {
		return err
	}
	predictions, err := d.runAuto(ctx, s, qosd)
	if err != nil {
		return err
	}
	record(fit.Auto, rmse(predictions, test.Y))
	comparison, err := fit.Compare(ctx, p, fit.Auto)
	if err != nil {
		return err
	}
	for _, e := range comparison.Entries {
		record(e.Name, testError(e.Candidate, test))
	}
	asInThePaper(p.Data, test, record)
	return nil
}

func (d dataset) runAuto(ctx context.Context, s split, qosd string) ([]float64, error) {
	args := []string{"fit", s.trainPath, "--target", d.columns.Target, "--predict", s.testPath}
	if d.columns.Analytical != "" {
		args = append(args, "--analytical", d.columns.Analytical)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, qosd, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%w (run make build first)\n%s", err, &stderr)
	}
	t, err := sheet.ReadTable(&stdout)
	if err != nil {
		return nil, err
	}
	return column(t, "prediction")
}

// asInThePaper runs the three algorithms with one model tree, on the plain scale, with no analytical input.
func asInThePaper(train, test ensemble.Data, record func(string, float64)) {
	train.X, test.X = withoutLast(train.X), withoutLast(test.X)
	s := ensemble.NewStudy(train, ensemble.Validation{})
	tree := s.Learn(trainer.Tree{})
	record("paper's tree", testError(tree, test))
	record("paper's hyboost, 1 link", testError(s.HyBoost(trainer.Tree{}), test))
	record("paper's hyboost, up to 3", testError(s.HyBoost(trainer.Tree{}, trainer.ANN{}, trainer.Kernel{}), test))
	for _, c := range cutoffs() {
		record(atCutoff("knn", c), testError(s.KNN(ensemble.KNN{Cutoffs: []float64{c}}, tree), test))
	}
	for _, c := range cutoffs() {
		record(atCutoff("probing", c), testError(s.Probing(ensemble.Probing{Regressor: trainer.Tree{}, Cutoffs: []float64{c}}), test))
	}
}

func withoutLast(x [][]float64) [][]float64 {
	out := make([][]float64, len(x))
	for i, row := range x {
		out[i] = row[:len(row)-1]
	}
	return out
}

func (r *results) print() error {
	header := []string{r.title + ": test RMSE"}
	for _, share := range shares() {
		header = append(header, fmt.Sprint(share, "%"))
	}
	table := render.NewTable(append(header, "mean")...)
	for _, name := range r.names {
		row := []string{name}
		for _, e := range append(slices.Clone(r.errors[name]), stat.Mean(r.errors[name], nil)) {
			row = append(row, fmt.Sprintf("%.4g", e))
		}
		table.Row(row...)
	}
	defer fmt.Println()
	return table.Write(os.Stdout)
}

func (r *results) check() (misses error) {
	auto := r.errors[fit.Auto]
	if mean := stat.Mean(auto, nil); !(mean <= r.meanLimit) {
		misses = fmt.Errorf("%s: the mean RMSE of auto is %.4g, above the target of %g", r.title, mean, r.meanLimit)
	}
	for i, e := range auto {
		if !(e <= r.peer[i]) {
			misses = errors.Join(misses, fmt.Errorf("%s: at %d%% auto has %.4g and the best peer %g", r.title, shares()[i], e, r.peer[i]))
		}
	}
	return misses
}
