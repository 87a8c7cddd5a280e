package ensemble

import (
	"math"
	"math/rand/v2"
	"testing"
)

func powerShapes() *Shapes {
	var shapes []Shape
	for _, power := range []float64{1, 2, 4} {
		shapes = append(shapes, Shape{Prior: 1, At: func(load float64) float64 { return math.Pow(load, power) }})
	}
	return NewShapes(shapes...)
}

func measuredAt(value func(load float64) float64) (points []Point) {
	random := rand.New(rand.NewPCG(1, 1))
	for load := 0.1; load < 1.01; load += 0.025 {
		points = append(points, Point{Load: load, Value: value(load) * (1 + 0.01*random.NormFloat64()), Analytical: 0.5, Weight: 10})
	}
	return points
}

func TestExtrapolateFollowsTheShapeThatHeld(t *testing.T) {
	square := func(load float64) float64 { return 1 + load*load }
	for name, c := range map[string]struct {
		points []Point
		want   float64 // at twice the highest load
	}{
		"flat":     {measuredAt(func(float64) float64 { return 1 }), 1},
		"falling":  {measuredAt(func(load float64) float64 { return 1 - load/20 }), 0.97},
		"straight": {measuredAt(func(load float64) float64 { return 1 + load }), 3},
		"square":   {measuredAt(square), 5},
		"an incident at one load": {measuredAt(func(load float64) float64 {
			if load > 0.4 && load < 0.55 {
				return 50
			}
			return square(load)
		}), 5},
		"one reading far out": {append(measuredAt(square), Point{Load: 1.6, Value: 90, Weight: 1}), 5},
	} {
		e := powerShapes().Extrapolate(c.points)
		if got := 0.5 + e.Offset + e.Rise.At(2); !(math.Abs(got/c.want-1) < 0.05) {
			t.Errorf("%s: got %.3g, want %.3g", name, got, c.want)
		}
		for load := 0.0; load < 12; load += 0.05 {
			if rise := e.Rise.At(load); !(e.Least.At(load) <= rise && rise <= e.Most.At(load) && rise <= e.Rise.At(load+0.05)) {
				t.Fatalf("%s: at %.2f the curve falls or leaves its band", name, load)
			}
		}
	}
}

func TestExtrapolateWithoutPointsIsUnsure(t *testing.T) {
	if e := powerShapes().Extrapolate([]Point{{Load: 1, Value: math.NaN(), Weight: 1}}); e.Rise != nil || !(e.Misfit >= 0.5) {
		t.Errorf("got %+v", e)
	}
}
