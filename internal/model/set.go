package model

import (
	"qosd/trainer"
)

// Set is the training set of one question. Models that are fitted to the same set share what they have in common.
type Set struct {
	Features []Feature
	Rows     []Row // in time order
	Outcomes []float64
	Recent   int    // the rows from this one on are consecutive
	Logs     bool   // the outcomes are logarithms
	Seed     uint64 // for models that draw at random

	pressure *trainer.Pressure
	grayBox  *grayBoxStudy
}

// columns picks some features out of a row.
type columns []uint8

// widest is room for most rows, which spares an allocation.
const widest = 96

// columns returns those of the features that are in some groups.
func (s *Set) columns(groups Group) (c columns) {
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

// data returns the rows from first on, each as read appends it. Width is how many values that gives.
func (s *Set) data(first, width int, read func(dst []float64, row Row) []float64) trainer.Data {
	d := trainer.Data{X: make([][]float64, len(s.Rows)-first), Y: s.Outcomes[first:]}
	cells := make([]float64, 0, len(d.X)*width)
	for i, row := range s.Rows[first:] {
		cells = read(cells, row)
		d.X[i] = cells[i*width:]
	}
	return d
}
