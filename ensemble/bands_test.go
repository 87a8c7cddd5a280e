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
			given, e := b.Margins(), c.draw(i)
			held += oneIf(given.Hold(e)) / 3000
			b.Observe(e, given)
		}
		if held < 0.88 || held > 0.92 {
			t.Errorf("%s: covered %.3f", c.name, held)
		}
	}
}

func TestBandsCoverWhenOutcomesComeLate(t *testing.T) {
	const horizon, n = 15, 6000
	b := Band{Overlap: horizon - 1}
	var given []Margins
	rng, e, held := rand.New(rand.NewPCG(4, 4)), 0.0, 0.0
	for i := range horizon + n {
		given, e = append(given, b.Margins()), 0.95*e+math.Pow(rng.NormFloat64(), 3)
		if i >= horizon {
			held += oneIf(given[i-horizon].Hold(e)) / n
			b.Observe(e, given[i-horizon])
		}
	}
	if held < 0.88 || held > 0.92 {
		t.Errorf("covered %.3f", held)
	}
}

func TestYoungBandsAreWideAndNoneIsEmpty(t *testing.T) {
	var b Band
	young := b.Margins().High
	for range 500 {
		b.Observe(0, b.Margins())
	}
	if old := b.Margins(); young < 0.5 || old.High > 0.01 || old.High <= 0 || old.Low >= 0 {
		t.Errorf("got an upper offset of %v when young, and %v to %v after no errors", young, old.Low, old.High)
	}
}

func TestAboveMatchesTheErrorsDistribution(t *testing.T) {
	var b Band
	rng := rand.New(rand.NewPCG(3, 3))
	offsets, got := []float64{-3, -1, 0, 1, 3}, make([]float64, 5)
	for range 2000 {
		b.Observe(rng.NormFloat64(), b.Margins())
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
