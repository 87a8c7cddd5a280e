package model

import (
	"slices"

	"qosd/trainer"
)

// Set is the training set of one question. Models that are fitted to the same set share what they have in common.
type Set struct {
	Features []Feature
	Rows     []Row // in time order
	Outcomes []float64
	Recent   int    // the rows from this one on are consecutive
	New      int    // measurements since the last fit
	Logs     bool   // the outcomes are logarithms
	Seed     uint64 // for models that draw at random

	pressure *trainer.Pressure
	grayBox  *grayBoxStudy
	cells    []float64 // of the rows, and of what models have taken from them
	taken    [][]float64
}

// Reset empties a set, and keeps its memory for the next question. No fitted model holds on to any of it.
func (s *Set) Reset(in *Inputs, logs bool, seed uint64) {
	*s = Set{
		Features: in.AppendFeatures(s.Features[:0]), Rows: s.Rows[:0], Outcomes: s.Outcomes[:0],
		Logs: logs, Seed: seed, cells: s.cells[:0], taken: s.taken[:0],
	}
}

// Add appends a row of the window, with its outcome.
func (s *Set) Add(in *Inputs, row int, c Context, outcome float64) {
	s.cells = in.AppendRow(s.cells, row, c)
	s.Rows, s.Outcomes = append(s.Rows, s.cells[len(s.cells)-len(s.Features):]), append(s.Outcomes, outcome)
}

// columns picks some features out of a row.
type columns []uint8

// widest is room for most rows, which spares an allocation.
const widest = 96

// columns returns those of the features that are in some groups.
func (s *Set) columns(groups Group) columns {
	c := make(columns, 0, len(s.Features))
	for i, f := range s.Features {
		if f.Group&groups != 0 {
			c = append(c, uint8(i))
		}
	}
	return c
}

func (c columns) pick(dst []float64, row Row) []float64 {
	for _, i := range c {
		dst = append(dst, row[i])
	}
	return dst
}

func (s *Set) priors(c columns) []trainer.Prior {
	priors := make([]trainer.Prior, len(c))
	for k, i := range c {
		priors[k] = s.Features[i].Prior
	}
	return priors
}

// data returns the rows from first on, each as read appends it.
func (s *Set) data(first int, read func(dst []float64, row Row) []float64) trainer.Data {
	before := len(s.taken)
	for _, row := range s.Rows[first:] {
		start := len(s.cells)
		s.cells = read(s.cells, row)
		s.taken = append(s.taken, slices.Clip(s.cells[start:]))
	}
	return trainer.Data{X: slices.Clip(s.taken[before:]), Y: s.Outcomes[first:]}
}
