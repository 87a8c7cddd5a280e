package series

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// patchy returns samples in which one series is always there, one comes and
// goes, one ends early, one starts late, and one is too large to keep.
func patchy(n int, rng *rand.Rand) []Sample {
	samples := make([]Sample, n)
	for i := range samples {
		v := float64(i % 61) // which a compact window keeps exact
		samples[i] = Sample{Time: time.Unix(int64(30*i), 0), Values: map[Name]float64{"a/always": v, "a/huge": 1e300}}
		for name, has := range map[Name]bool{"a/patchy": rng.IntN(3) == 0, "b/early": i < 5, "b/late": i > n-9} {
			if has {
				samples[i].Values[name] = v
			}
		}
	}
	return samples
}

func TestAWindowHoldsTheLatestRowsHoweverTheyCome(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		capacity := 40 + 150*rng.IntN(2)
		samples := patchy(10+rng.IntN(4*capacity), rng)
		w, whole := NewWindow(capacity), BlockOf(samples...)
		if seed%2 == 1 {
			w = NewCompactWindow(capacity)
		}
		for row := 0; row < len(samples); row++ {
			end := min(row+rng.IntN(60), len(samples)-1)
			w.AppendBlock(whole.Slice(row, end))
			w.Append(samples[end])
			row = end
		}
		kept := samples[max(0, len(samples)-capacity):]
		if w.Total() != len(samples) || w.Len() != len(kept) || !w.Time(0).Equal(kept[0].Time) {
			t.Fatalf("seed %d: %d rows of %d, from %v", seed, w.Len(), w.Total(), w.Time(0))
		}
		for _, name := range []Name{"a/always", "a/patchy", "b/early", "b/late"} {
			age := -1
			for row, s := range kept {
				if got, want := w.Column(name).At(row), s.Value(name); !cmp.Equal(got, want, cmpopts.EquateNaNs()) {
					t.Fatalf("seed %d: %s is %v in row %d, want %v", seed, name, got, row, want)
				} else if !math.IsNaN(want) {
					age = len(kept) - 1 - row
				}
			}
			if values := w.Column(name).Values(); age >= 0 && (len(values) != len(kept) || float64(values[len(kept)-1-age]) != kept[len(kept)-1-age].Value(name)) {
				t.Fatalf("seed %d: %s has the values %v", seed, name, values)
			}
			if age >= 0 && w.Column(name).Age() != age {
				t.Fatalf("seed %d: %s is %d old, want %d", seed, name, w.Column(name).Age(), age)
			}
		}
		if v := w.Column("a/huge").At(0); !math.IsNaN(v) {
			t.Fatalf("a value past float32 became %v", v)
		}
	}
}

func TestACompactWindowKeepsTheDigitsThatMatter(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(2, 0)), NewCompactWindow(300)
	var samples []Sample
	for i := range 1000 {
		samples = append(samples, Sample{Values: map[Name]float64{
			"a/noisy": 1 + 3*rng.Float64(), "a/steady": 1e9 + 1e6*rng.Float64(), "a/constant": 0.3, "a/count": float64(rng.IntN(64)),
			"a/cpu_limit": 0.3 + float64(i), "a/nines": 1 - float64(rng.IntN(3)*rng.IntN(500))/1e6,
			"a/any": math.Pow(10, float64(i%60-30)), "a/signed": float64(900 - i),
		}})
		w.Append(samples[i])
	}
	w.RenameVM("a", "b")
	const exact = 1e-7
	for metric, within := range map[string]float64{
		"noisy": 0.008, "steady": 8e-6, "constant": exact, "count": 0, "cpu_limit": exact, "nines": 4e-6, "any": 0.5, "signed": 0.004,
	} {
		for row, s := range samples[700:] {
			if row >= 300-exactRows {
				within = min(within, exact)
			}
			if got, want := w.Column(Join("b", "", metric)).At(row), s.Values[Join("a", "", metric)]; !(math.Abs(got-want) <= within*math.Abs(want)) {
				t.Fatalf("%s is %v in row %d, want %v", metric, got, row, want)
			}
		}
	}
}

func TestASeriesLeavesAWindowThatHasNoValueOfIt(t *testing.T) {
	w := NewWindow(16)
	for _, s := range patchy(40, rand.New(rand.NewPCG(1, 0))) {
		w.Append(s)
	}
	if want := []Name{"a/always", "a/huge", "a/patchy", "b/late"}; !slices.Equal(w.Names(), want) {
		t.Errorf("got %v, want %v", w.Names(), want)
	}
}

func TestABlockGivesItsSamplesBack(t *testing.T) {
	samples := patchy(20, rand.New(rand.NewPCG(1, 0)))
	if diff := cmp.Diff(samples[3:15], slices.Collect(BlockOf(samples...).Slice(3, 15).Samples())); diff != "" {
		t.Error(diff)
	}
}
