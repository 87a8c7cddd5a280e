package ensemble

import (
	"cmp"
	"math"
	"slices"
)

// Point is a mean measurement at one load. Loads are relative, so that the highest seen is about 1.
type Point struct {
	Load       float64
	Value      float64 // positive
	Analytical float64 // the part of it that another model accounts for
	Weight     float64 // how many measurements it rests on
}

// Shape is a way in which a value may grow with load. It never falls, and is 0 at no load.
type Shape struct {
	Prior float64
	At    func(load float64) float64
}

// knots are the loads at which curves are kept. Past the last one they go straight on.
var knots = [...]float64{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4, 6, 10}

const (
	topKnot = 10 // the place of the highest load seen
	// sharpness is the power of its loss that a shape's weight falls by. It is low because the points are few.
	sharpness = 1.5
)

// Curve is a function of load that never falls. A nil Curve is zero.
type Curve [len(knots)]float32

// At returns the curve's value at a load.
func (c *Curve) At(load float64) float64 {
	if c == nil || !(load > 0) {
		return 0
	}
	i, _ := slices.BinarySearch(knots[1:len(knots)-1], load)
	return float64(c[i]) + float64(c[i+1]-c[i])*(load-knots[i])/(knots[i+1]-knots[i])
}

// Shapes are the curves that compete to explain how a value grows with load.
type Shapes struct {
	priors []float64
	curves []Curve
}

// NewShapes tabulates shapes, once for any number of fits.
func NewShapes(shapes ...Shape) *Shapes {
	s := &Shapes{}
	for _, shape := range shapes {
		var c Curve
		for i, load := range knots {
			c[i] = float32(shape.At(load))
		}
		s.priors, s.curves = append(s.priors, shape.Prior), append(s.curves, c)
	}
	return s
}

// Extrapolation is what an analytical model leaves unexplained: Offset + Rise(load).
type Extrapolation struct {
	Offset float64
	Rise   *Curve
	// Least and Most are the rises by the curves that a tenth of the weight lies beyond.
	Least, Most *Curve
	Weights     []float64 // of the shapes

	Misfit float64 // the usual relative error among the points
	// Drift is the relative error that the curves made in extrapolating within the points, for each factor of e in load.
	Drift float64
}

// Extrapolate fits a multiple of each shape to the points, and blends the fits
// by how well they would have extrapolated: each is also fitted to the lower
// loads alone, and judged on the higher. Errors are relative throughout.
func (s *Shapes) Extrapolate(all []Point) Extrapolation {
	points := pool(all)
	if len(points) == 0 {
		return Extrapolation{Misfit: 0.5}
	}
	fits, losses := make([]shapeFit, len(s.curves)), make([]float64, len(s.curves))
	drifts := make([]float64, len(s.curves))
	for k := range s.curves {
		fits[k] = fitShape(&s.curves[k], points)
		tested, drift := backtest(&s.curves[k], points)
		losses[k], drifts[k] = fits[k].loss(points)+tested+leastError*leastError, drift
	}
	e := Extrapolation{Weights: make([]float64, len(fits))}
	var total float64
	for k, loss := range losses {
		e.Weights[k] = s.priors[k] * math.Pow(slices.Min(losses)/loss, sharpness)
		total += e.Weights[k]
	}
	for k, f := range fits {
		e.Weights[k] /= total
		e.Offset += e.Weights[k] * f.offset
		e.Drift += e.Weights[k] * drifts[k]
	}
	e.blend(fits, points[len(points)-1].Value)
	unexplained := func(p Point) float64 { return e.Offset + e.Rise.At(p.Load) }
	e.Misfit = max(math.Sqrt(meanSquare(points, unexplained)), medianError(all, unexplained))
	return e
}

// blend averages the fits. Past the points it averages their logarithms, so
// that one steep curve with little weight does not carry the answer away.
func (e *Extrapolation) blend(fits []shapeFit, top float64) {
	if !slices.ContainsFunc(fits, func(f shapeFit) bool { return f.gain > 0 }) {
		return
	}
	e.Rise, e.Least, e.Most = new(Curve), new(Curve), new(Curve)
	type vote struct{ rise, weight float64 }
	votes := make([]vote, len(fits))
	for i := range topKnot + 1 {
		for k, f := range fits {
			e.Rise[i] += float32(e.Weights[k] * f.gain * float64(f.curve[i]))
		}
		e.Least[i], e.Most[i] = e.Rise[i], e.Rise[i]
	}
	for i := topKnot + 1; i < len(knots); i++ {
		var log, below float64
		for k, f := range fits {
			votes[k] = vote{f.gain * float64(f.curve[i]-f.curve[topKnot]), e.Weights[k]}
			log += e.Weights[k] * math.Log1p(votes[k].rise/top)
		}
		e.Rise[i] = e.Rise[topKnot] + float32(top*math.Expm1(log))
		slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.rise, b.rise) })
		for _, v := range votes {
			rise := e.Rise[topKnot] + float32(v.rise)
			if below <= 0.1 {
				e.Least[i] = min(rise, e.Rise[i])
			}
			if below <= 0.9 {
				e.Most[i] = max(rise, e.Rise[i])
			}
			below += v.weight
		}
	}
}
