package trainer

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestKernelGradient(t *testing.T) {
	d := table(1, 25, 3, 0.1, wave)
	d.X[0][1], d.X[0][2] = 0, -1 // one column is shifted, and one has no power
	e := newEvidence(d, newTuning(d, 0.05))
	floats.Add(e.parameters, []float64{0.5, 0.2, -0.3, 0.4, -0.5, 0.1, 0.3})
	e.cost()
	checkGradient(t, e.parameters, e.gradient, e.cost)
}

func TestKernelFindsTheScaleOfEachColumn(t *testing.T) {
	d := table(1, 100, 3, 0.02, wave)
	for _, x := range d.X {
		x[0] = math.Exp(10 * x[0])
	}
	p := Kernel{}.Train(d)
	if power := p.tuning.axes[0].power; math.Abs(power) > 0.1 {
		t.Errorf("power of a column that acts by its logarithm = %g, want 0", power)
	}
	if scales := p.tuning.parameters; scales[2] > scales[0]-2 {
		t.Errorf("log inverse length scales = %.1f, want the idle column's far lower", scales[:3])
	}
}

func TestTriangleInvert(t *testing.T) {
	m := triangle{2, -1, 2, 0, -1, 2}
	m.factor(3, make([]float64, 9)).invertInto(m)
	if want := []float64{0.75, 0.5, 1, 0.25, 0.5, 0.75}; !floats.EqualApprox(m, want, 1e-12) {
		t.Errorf("inverse = %v, want %v", m, want)
	}
}

func TestALargeInverseSolves(t *testing.T) {
	const n = 150 // past the size at which gonum works in blocks
	m, column := make(triangle, triangleSize(n)), make([]float64, n)
	for i := range n {
		for j := range m.row(i) {
			m.row(i)[j] = math.Exp(float64(j-i)/50) + 1/float64(1+i-j)
		}
	}
	factor := m.factor(n, make([]float64, n*n))
	column[n-1] = 1
	factor.solve(column)
	if factor.invertInto(m); !floats.EqualApprox(m.row(n-1), column, 1e-10) {
		t.Errorf("last row of the inverse = %v, want %v", m.row(n-1), column)
	}
}

func TestASingularMatrixStillSolves(t *testing.T) {
	b := []float64{2, 2, 0}
	triangle{1, 1, 1, 0, 0, 0}.factor(3, make([]float64, 9)).solve(b)
	if want := []float64{1, 1, 0}; !floats.EqualApprox(b, want, 1e-3) {
		t.Errorf("solution = %v, want %v", b, want)
	}
}
