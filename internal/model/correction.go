package model

import (
	"math"

	"qosd/ensemble"
	"qosd/trainer"
)

// correction is how S-ARMAX, S-ANN and the kernel machine read a row. They learn
// what to add to the best of the naive answers, so that where the inputs say
// nothing they fall back on that and not on the mean.
type correction struct {
	naive       feature
	own, inputs columns
}

func newCorrection(s *Set) correction {
	c, least := correction{own: s.columns(LastValues | Averages), inputs: s.columns(Selected)}, math.Inf(1)
	for _, naive := range []feature{lastValue, shortAverage, longAverage} {
		sum := 0.0
		for i, row := range s.Rows[s.Recent:] {
			sum += ensemble.Loss(s.Outcomes[s.Recent+i] - row[naive])
		}
		if sum < least {
			c.naive, least = naive, sum
		}
	}
	return c
}

func (c *correction) read(dst []float64, row Row) []float64 {
	for _, i := range c.own {
		dst = append(dst, row[i]-row[c.naive])
	}
	return c.inputs.pick(append(dst, row[c.naive]), row)
}

func (c *correction) data(s *Set, first int) trainer.Data {
	d := s.data(first, c.read)
	d.Y = make([]float64, len(d.X))
	for i, row := range s.Rows[first:] {
		d.Y[i] = s.Outcomes[first+i] - row[c.naive]
	}
	return d
}
