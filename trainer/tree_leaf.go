package trainer

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// moments is the lower triangle of Σ v·vᵀ over some rows, where v is 1, the columns and the target.
// The moments of a node are the sum of its children's.
type moments []float64

func newMoments(columns int) moments { return make(moments, triangleSize(columns+2)) }

func (m moments) at(i, j int) float64 { return m[triangleSize(max(i, j))+min(i, j)] }

// maxTerms bounds the terms of a node's linear model, and so the cost of a wide table.
const maxTerms = 24

// stepwise fits sparse linear models to moments by forward selection. It builds a
// Cholesky factor a column at a time, taking next the one that explains most.
type stepwise struct {
	size     int       // of v
	row      []float64 // one v
	factor   []float64 // a column of the factor for each chosen term
	variance []float64 // of each element of v, that the chosen terms leave
	shared   []float64 // its covariance with what they leave of the target
	chosen   []int
}

func newStepwise(columns int) *stepwise {
	size := columns + 2
	buf := make([]float64, (3+min(size, maxTerms))*size)
	return &stepwise{size: size, row: carve(&buf, size), variance: carve(&buf, size), shared: carve(&buf, size), factor: buf}
}

func (s *stepwise) accumulate(m moments, d *standardized, rows []int32) {
	v := s.row
	for _, i := range rows {
		v[0], v[s.size-1] = 1, d.y[i]
		for j := range d.mean {
			v[j+1] = d.cells[j*d.rows+int(i)]
		}
		for j := range v {
			floats.AddScaled(triangle(m).row(j), v[j], v[:j+1])
		}
	}
}

// fit sets the weights, intercept first, and returns the squared error to expect on as many new rows.
func (s *stepwise) fit(m moments, weights []float64) float64 {
	n, target := m[0], s.size-1
	if n == 0 {
		return 0
	}
	for j := range s.size {
		s.variance[j], s.shared[j] = m.at(j, j), m.at(target, j)
	}
	s.chosen = s.chosen[:0]
	s.take(m, 0)
	expected := s.expected(n, s.variance[target], 0)
	for len(s.chosen) < maxTerms {
		best, most := 0, 0.0
		for j := 1; j < target; j++ {
			if gain := s.shared[j] * s.shared[j] / s.variance[j]; s.variance[j] > 1e-9*m.at(j, j) && gain > most {
				best, most = j, gain
			}
		}
		next := s.expected(n, s.variance[target]-most, len(s.chosen))
		if best == 0 || next >= expected {
			break
		}
		s.take(m, best)
		expected = next
	}
	for k := len(s.chosen) - 1; k >= 0; k-- {
		column := s.factor[k*s.size : (k+1)*s.size]
		weights[s.chosen[k]] = (column[target] - floats.Dot(column[:target], weights)) / column[s.chosen[k]]
	}
	return expected
}

// expected is generalised cross-validation's estimate of the error on new rows.
// A term counts for more than one parameter, since it was the best of many.
func (s *stepwise) expected(n, residual float64, terms int) float64 {
	free := n - 1 - float64(terms)*(1+math.Log(float64(s.size-1))/2)
	if terms > 0 && free < 1 {
		return math.Inf(1)
	}
	free = max(free, 0.5)
	return max(residual, 1e-12) * n * n / (free * free)
}

// take adds element j of v to the model.
func (s *stepwise) take(m moments, j int) {
	column := s.factor[len(s.chosen)*s.size:][:s.size]
	for i := range column {
		column[i] = m.at(i, j)
	}
	for k := range s.chosen {
		earlier := s.factor[k*s.size : (k+1)*s.size]
		floats.AddScaled(column, -earlier[j], earlier)
	}
	floats.Scale(1/math.Sqrt(column[j]), column)
	for i, v := range column {
		s.variance[i] -= v * v
		s.shared[i] -= v * column[s.size-1]
	}
	s.chosen = append(s.chosen, j)
}
