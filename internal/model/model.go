// Package model holds everything that answers for a target: one interface, one
// table of the models that compete, the features that they read, and the
// baseline that bounds them. It reads no clock and does no I/O.
package model

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Model answers one question about one target, on the target's scale.
type Model interface {
	// Predict returns NaN if the model has no answer.
	Predict(Row) float64
	// Observe takes in the outcome of a row, as far as that is cheap.
	Observe(row Row, outcome float64)
	// Fit learns from a training set. With search it also chooses its structure again.
	Fit(set *Set, search bool) Work
}

// Work measures training by counting rows and columns. One unit takes about a microsecond on a current server core.
type Work float64

// Kind is one row of the table of models.
type Kind struct {
	Name string
	ID   ID
	New  func() Model
	// Learns says that it must be fitted, and so costs training and memory.
	Learns bool
	// InAuto says that it has a say under Auto. The others answer only when they are chosen by name.
	InAuto bool
	// LeastRows is how many measurements it needs before it joins Auto.
	LeastRows int
	// Conventional says that it reads only the VM's CPU and memory, so that other inputs may change under it.
	Conventional bool
	// Compared says that a replay scores it even while it has no say.
	Compared bool
}

// HasSay reports whether the model counts towards the answer for a target with so many measurements.
func (k *Kind) HasSay(measurements int) bool { return k.InAuto && measurements >= k.LeastRows }

// Names with a meaning beyond the table.
const (
	Auto      = "auto"       // all the models that have earned a say, weighted by their record
	LastValue = "last-value" // the yardstick for the others, and the answer when they have none
	Usual     = "baseline"   // the answer during a fault
)

// manyRows are needed by the learners that start from no knowledge of queues.
const manyRows = 130

// Kinds returns the table of models. LastValue is first, here and in any choice of them.
func Kinds() []Kind {
	kinds := []Kind{
		{Name: LastValue, New: column(lastValue), InAuto: true},
		{Name: "short-average", New: column(shortAverage), InAuto: true},
		{Name: "long-average", New: column(longAverage), InAuto: true},
		{Name: "median", New: newMedian, InAuto: true},
		{Name: Usual, New: column(baseline), InAuto: true},
		{Name: "s-armax", New: newARMAX, Learns: true, LeastRows: manyRows, InAuto: true, Compared: true},
		{Name: "s-ann", New: newANN, Learns: true, LeastRows: manyRows, InAuto: true, Compared: true},
		{Name: "regime", New: newRegime, Learns: true, InAuto: true},
		{Name: "tree", New: newForest, Learns: true, InAuto: true},
		{Name: "kernel", New: newKernel, Learns: true, LeastRows: manyRows, InAuto: true},
		{Name: "analytical", New: column(analytical), InAuto: true},
		{Name: "knn", New: newKNN, Learns: true, LeastRows: manyRows, InAuto: true},
		{Name: "hyboost", New: newHyBoost, Learns: true, LeastRows: manyRows, InAuto: true},
		{Name: "probing", New: newProbing, Learns: true, LeastRows: manyRows, InAuto: true},
		{Name: "c-armax", New: newConventionalARMAX, Learns: true, Conventional: true, Compared: true},
		{Name: "c-ann", New: newConventionalANN, Learns: true, Conventional: true, Compared: true},
	}
	for i := range kinds {
		kinds[i].ID = ID(i)
	}
	return kinds
}

// ID is a model's place in the table. It is never stored.
type ID uint8

var table = sync.OnceValue(Kinds)

// String returns the model's name.
func (id ID) String() string { return table()[id].Name }

// Names lists Auto and every model.
func Names() []string {
	names := []string{Auto}
	for _, k := range Kinds() {
		names = append(names, k.Name)
	}
	return names
}

// Choose returns the models that run when one of Names is to answer. Those with
// a say have InAuto set. With compare, Auto also runs those that a replay scores.
func Choose(name string, compare bool) ([]Kind, error) {
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("unknown model %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	var chosen []Kind
	for _, k := range Kinds() {
		if name != Auto {
			k.InAuto, k.Compared, k.LeastRows = k.Name == name, false, 0
		}
		if k.Compared = k.Compared && compare; k.InAuto || k.Compared || k.Name == LastValue {
			chosen = append(chosen, k)
		}
	}
	return chosen, nil
}
