package ensemble

import (
	"cmp"
	"math"
	"slices"
)

// leastError is the relative error that no number of measurements removes, since machines drift.
const leastError = 0.01

// pool merges points of like load into their weighted median, in order of load. Measurements
// of one load are often of one stretch of time, and so are not independent evidence.
func pool(points []Point) []Point {
	const width = 0.07
	points = slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !p.usable() })
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.Load, b.Load) })
	var pooled []Point
	var total float64
	for len(points) > 0 {
		n := 1
		for n < len(points) && points[n].Load-points[0].Load < width {
			n++
		}
		p := middle(points[:n])
		pooled, points, total = append(pooled, p), points[n:], total+p.Weight
	}
	pooled = credible(pooled, min(5, total/20))
	for i := range pooled {
		// Past a point, more measurements add little. The higher loads say more of those beyond.
		p, enough := &pooled[i], min(30, total/float64(len(pooled)))
		p.Weight = p.Weight / (p.Weight + enough) * (0.3 + p.Load)
	}
	return pooled
}

// credible leaves out the points that rest on too little, and those that are far worse than
// one at a higher load. Something other than load made them so, as in an incident.
func credible(points []Point, leastWeight float64) (kept []Point) {
	const farWorse = 2
	best := math.Inf(1) // the least unexplained part at a higher load
	for _, p := range slices.Backward(points) {
		if p.Weight >= leastWeight && p.Value <= farWorse*max(p.Analytical+best, p.Analytical/farWorse) {
			kept, best = append(kept, p), min(best, p.Value-p.Analytical)
		}
	}
	slices.Reverse(kept)
	return kept
}

// middle returns the mean of the points that lie in the middle half by their unexplained part.
func middle(points []Point) (m Point) {
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.Value-a.Analytical, b.Value-b.Analytical) })
	for _, p := range points {
		m.Weight += p.Weight
	}
	var below float64
	for _, p := range points {
		share := 2 * max(0, min(below+p.Weight, 0.75*m.Weight)-max(below, 0.25*m.Weight)) / m.Weight
		m.Load, m.Value, m.Analytical = m.Load+share*p.Load, m.Value+share*p.Value, m.Analytical+share*p.Analytical
		below += p.Weight
	}
	return m
}

// shapeFit is offset + gain x curve.
type shapeFit struct {
	curve        *Curve
	offset, gain float64
}

// fitShape fits by weighted least squares, and keeps as much of the gain as stands out from its standard error.
func fitShape(c *Curve, points []Point) shapeFit {
	var weight, x, y, xx, xy, yy, plain float64
	for _, p := range points {
		w, px, py := p.Weight/(p.Value*p.Value), c.At(p.Load), p.Value-p.Analytical
		weight, plain = weight+w, plain+p.Weight
		dx, dy := px-x, py-y
		x, y = x+dx*w/weight, y+dy*w/weight
		xx, xy, yy = xx+w*dx*(px-x), xy+w*dx*(py-y), yy+w*dy*(py-y)
	}
	f := shapeFit{curve: c, offset: y}
	if n := float64(len(points)); xy > 0 && xx > 1e-9*weight && points[len(points)-1].Load > 1.2*points[0].Load {
		noise := leastError * leastError * plain / n
		if n > 2 {
			noise += max(0, yy-xy*xy/xx) / (n - 2)
		} else {
			noise *= 25 // two points cannot show their own noise
		}
		f.gain = xy / xx * max(0, 1-2*noise*xx/(xy*xy))
		f.offset -= f.gain * x
	}
	return f
}

func (f shapeFit) loss(points []Point) float64 {
	return meanSquare(points, func(p Point) float64 { return f.offset + f.gain*f.curve.At(p.Load) })
}

// meanSquare returns the weighted mean of the squared relative errors of a fit to the unexplained part.
func meanSquare(points []Point, unexplained func(Point) float64) float64 {
	var sum, weight float64
	for _, p := range points {
		e := 2 * SMAPE(p.Value, p.Analytical+unexplained(p))
		sum, weight = sum+p.Weight*e*e, weight+p.Weight
	}
	return sum / weight
}

// medianError is for points that may hold outliers.
func medianError(points []Point, unexplained func(Point) float64) float64 {
	var errors []float64
	for _, p := range points {
		if p.usable() {
			errors = append(errors, 2*SMAPE(p.Value, p.Analytical+unexplained(p)))
		}
	}
	slices.Sort(errors)
	return errors[len(errors)/2]
}

func (p Point) usable() bool { return p.Weight > 0 && p.Value > 0 && p.Load >= 0 }

// backtest fits a shape to the lower loads and tests it on the rest, at two divisions.
// It returns the mean squared relative error, and the error for each factor of e in load.
func backtest(c *Curve, points []Point) (loss, drift float64) {
	var tests float64
	top := points[len(points)-1].Load
	for _, share := range [...]float64{0.6, 0.8} {
		n, _ := slices.BinarySearchFunc(points, share*top, func(p Point, load float64) int { return cmp.Compare(p.Load, load) })
		if n < 2 || n == len(points) {
			continue
		}
		square := fitShape(c, points[:n]).loss(points[n:])
		loss, drift, tests = loss+square, drift+math.Sqrt(square)/math.Log(top/points[n-1].Load), tests+1
	}
	return loss / max(1, tests), drift / max(1, tests)
}
