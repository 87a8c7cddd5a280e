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
		v := float64(i)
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
	const capacity = 40
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		samples := patchy(10+rng.IntN(150), rng)
		w, whole := NewWindow(capacity), BlockOf(samples...)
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
			if age >= 0 && w.Column(name).Age() != age {
				t.Fatalf("seed %d: %s is %d old, want %d", seed, name, w.Column(name).Age(), age)
			}
		}
		if v := w.Column("a/huge").At(0); !math.IsNaN(v) {
			t.Fatalf("a value past float32 became %v", v)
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
