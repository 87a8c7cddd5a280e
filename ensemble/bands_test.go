package ensemble

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestBandsCoverNineInTen(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		name string
		draw func(i int) float64
	}{
		{"normal", func(int) float64 { return 0.01 * rng.NormFloat64() }},
		{"skewed", func(int) float64 { return rng.ExpFloat64() - 0.7 }},
		{"heavy tails", func(int) float64 { return rng.NormFloat64() / rng.NormFloat64() }},
		{"shifting size", func(i int) float64 { return rng.NormFloat64() * math.Pow(10, float64(i/300%3)) }},
	} {
		var b Band
		held := 0.0
		for i := range 3000 {
			low, high := b.Offsets()
			e := c.draw(i)
			held += oneIf(low <= e && e <= high) / 3000
			b.Observe(e)
		}
		if held < 0.88 || held > 0.92 {
			t.Errorf("%s: covered %.3f", c.name, held)
		}
	}
}

func TestYoungBandsAreWideAndNoneIsEmpty(t *testing.T) {
	var b Band
	_, young := b.Offsets()
	for range 500 {
		b.Observe(0)
	}
	if low, high := b.Offsets(); young < 0.5 || high > 0.01 || high <= 0 || low >= 0 {
		t.Errorf("got an upper offset of %v when young, and %v to %v after no errors", young, low, high)
	}
}

func TestAboveMatchesTheErrorsDistribution(t *testing.T) {
	var b Band
	rng := rand.New(rand.NewPCG(3, 3))
	offsets, got := []float64{-3, -1, 0, 1, 3}, make([]float64, 5)
	for range 2000 {
		b.Observe(rng.NormFloat64())
		for i, offset := range offsets {
			got[i] += b.Above(offset) / 2000
		}
	}
	for i, offset := range offsets {
		if want := math.Erfc(offset/math.Sqrt2) / 2; math.Abs(got[i]-want) > 0.03 {
			t.Errorf("above %v: got %.3f, want %.3f", offset, got[i], want)
		}
	}
}
