package engine

import (
	"fmt"
	"slices"
	"strings"
)

// Auto is the name under which all the models compete.
const Auto = "auto"

// model is one of the competitors.
type model int

const (
	lastValue model = iota
	shortAverage
	longAverage
	median
	sARMAX
	sANN
	regime
	tree
	kernel
	analytical
	knn
	hyBoost
	probing
	cARMAX
	cANN
	modelCount
)

func (m model) String() string {
	return [modelCount]string{
		"last-value", "short-average", "long-average", "median", "s-armax", "s-ann", "regime", "tree", "kernel",
		"analytical", "knn", "hyboost", "probing", "c-armax", "c-ann",
	}[m]
}

// Models lists the names that Options.Model takes.
func Models() []string {
	names := []string{Auto}
	for m := range modelCount {
		names = append(names, m.String())
	}
	return names
}

// answers holds a number for each model.
type answers [modelCount]float64

// roster says which models run, and what weight each has before it has a record.
type roster struct {
	runs   [modelCount]bool
	priors answers
}

func newRoster(name string, baselines bool) (roster, error) {
	var r roster
	chosen := model(slices.Index(Models(), name) - 1)
	switch {
	case name == Auto:
		for m := range modelCount {
			r.runs[m] = m < cARMAX || baselines
			if m < cARMAX {
				r.priors[m] = 1
			}
		}
		// The first two hold the most prior knowledge and the others have the least to learn, so they need the fewest rows.
		r.priors[regime], r.priors[tree] = 20, 30
		r.priors[median], r.priors[shortAverage], r.priors[lastValue] = 10, 6, 6
	case chosen < 0:
		return r, fmt.Errorf("unknown model %q: choose from %s", name, strings.Join(Models(), ", "))
	default:
		r.runs[lastValue], r.runs[chosen], r.priors[chosen] = true, true, 1
	}
	return r, nil
}
