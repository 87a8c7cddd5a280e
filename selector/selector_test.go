package selector

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// noise returns an autoregressive series: white at memory 0, a random walk at 1.
func noise(rng *rand.Rand, n int, memory float64) []float32 {
	values, v := make([]float32, n), 0.0
	for i := range values {
		v = memory*v + rng.NormFloat64()
		values[i] = float32(v)
	}
	return values
}

func noiseColumns(rng *rand.Rand, rows, columns int) []Candidate {
	candidates := make([]Candidate, columns)
	for i := range candidates {
		candidates[i].Series = Prepare(noise(rng, rows, []float64{0, 0.95, 1}[i%3]))
	}
	return candidates
}

func TestSymmetricUncertaintyKnownAnswers(t *testing.T) {
	nan := float32(math.NaN())
	// H(X) = ln 2, H(Y) = H(3/4), and Y is uncertain only in X's upper half.
	hy := -0.75*math.Log(0.75) - 0.25*math.Log(0.25)
	partial := 2 * (hy - math.Ln2/2) / (math.Ln2 + hy)
	for name, c := range map[string]struct {
		x, y []float32
		want float64
	}{
		"identical":   {[]float32{1, 1, 2, 2}, []float32{1, 1, 2, 2}, 1},
		"reversed":    {[]float32{1, 1, 2, 2}, []float32{9, 9, 3, 3}, 1},
		"independent": {[]float32{1, 1, 2, 2}, []float32{1, 2, 1, 2}, 0},
		"partial":     {[]float32{1, 1, 2, 2}, []float32{1, 1, 1, 2}, partial},
		"constant":    {[]float32{1, 1, 1, 1}, []float32{1, 2, 3, 4}, 0},
		"gaps":        {[]float32{1, 1, nan, 2, 2}, []float32{1, 1, 2, 2, nan}, 1},
		"all missing": {[]float32{nan, nan}, []float32{1, 2}, 0},
	} {
		if got := SymmetricUncertainty(c.x, c.y); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoiseIsRarelySelected(t *testing.T) {
	const runs = 12
	for _, rows := range []int{40, 150, 700} {
		for _, memory := range []float64{0, 0.9, 1} {
			t.Run(fmt.Sprint(rows, " rows, memory ", memory), func(t *testing.T) {
				rng, selected := rand.New(rand.NewPCG(uint64(rows), 1)), 0
				for range runs {
					selected += len(Select(noise(rng, rows, memory), noiseColumns(rng, rows, 60)))
				}
				t.Logf("%.2f of 60 selected on average", float64(selected)/runs)
				if selected > runs {
					t.Error("want at most 1")
				}
			})
		}
	}
}

func TestFindsInputsAndLagsButNoCopies(t *testing.T) {
	const rows = 500
	rng := rand.New(rand.NewPCG(2, 2))
	strong, curved, copied, target := noise(rng, rows, 0.98), noise(rng, rows, 0), noise(rng, rows, 0), noise(rng, rows, 0)
	for i := range target {
		copied[i] = 3*strong[i] + copied[i]/10
		target[i] = target[i]/3 + strong[i] + float32(math.Abs(float64(curved[max(0, i-2)])))
	}
	candidates := append([]Candidate{{Series: Prepare(strong)}, {Series: Prepare(curved)}, {Series: Prepare(copied)}},
		noiseColumns(rng, rows, 30)...)
	got := Select(target, candidates)
	if len(got) != 2 || got[0].Candidate%2 != 0 || got[0].Candidate > 2 || got[0].Lag != 0 || got[1].Candidate != 1 || got[1].Lag != 2 {
		t.Fatalf("got %+v, want one of the twins at lag 0, then candidate 1 at lag 2", got)
	}
	if sum := got[0].Explained + got[1].Explained; !(sum > 0.5 && sum <= 1) {
		t.Errorf("shares add up to %v", sum)
	}
}

func TestSymptomDoesNotHideItsCause(t *testing.T) {
	const rows = 400
	rng := rand.New(rand.NewPCG(3, 3))
	cause, target, symptom := noise(rng, rows, 0.5), noise(rng, rows, 0), noise(rng, rows, 0)
	for i := range target {
		target[i] = cause[i] + target[i]/2
		symptom[i] = target[i] + symptom[i]/10
	}
	got := Select(target, []Candidate{{Series: Prepare(symptom), Symptom: true}, {Series: Prepare(cause)}})
	if len(got) == 0 || got[0].Candidate != 1 {
		t.Errorf("got %+v, want the cause first", got)
	}
}

func TestLagIsNeverBelowTheMinimum(t *testing.T) {
	target := noise(rand.New(rand.NewPCG(4, 4)), 300, 0.9)
	got := Select(target, []Candidate{{Series: Prepare(target), MinLag: 1}})
	if len(got) != 1 || got[0].Lag != 1 {
		t.Errorf("got %+v, want lag 1", got)
	}
}

func TestFlatTargetHasNoInputs(t *testing.T) {
	if got := Select(make([]float32, 100), noiseColumns(rand.New(rand.NewPCG(5, 5)), 100, 5)); len(got) != 0 {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkSelect(b *testing.B) {
	rng := rand.New(rand.NewPCG(6, 6))
	target, candidates := noise(rng, 700, 0.9), noiseColumns(rng, 700, 56)
	for b.Loop() {
		Select(target, candidates)
	}
}

func TestPeriod(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for name, c := range map[string]struct {
		add  func(i int) float64
		want int
	}{
		"noise":      {func(int) float64 { return 0 }, 0},
		"cron job":   {func(i int) float64 { return 8 * float64(1-min(i%10, 1)) }, 10},
		"sawtooth":   {func(i int) float64 { return float64(i % 37) }, 37},
		"slow swing": {func(i int) float64 { return 500 * math.Sin(float64(i)/15) }, 0},
		"two spikes": {func(i int) float64 { return 50 * float64(1-min((i-100)*(i-100)*(i-140)*(i-140), 1)) }, 0},
	} {
		values := noise(rng, 400, 0)
		for i := range values {
			values[i] += float32(c.add(i))
		}
		if got := Period(values); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestASecondCauseIsFoundAmongAThousandDistantCandidates(t *testing.T) {
	const rows = 700
	rng := rand.New(rand.NewPCG(7, 7))
	candidates := noiseColumns(rng, rows, 1000)
	for i := range candidates {
		candidates[i].Distant = true
	}
	load, neighbour, target := noise(rng, rows, 0.9), noise(rng, rows, 0.5), noise(rng, rows, 0)
	for i := range target {
		target[i] = 0.3*target[i] + 2*load[i] + neighbour[i]
	}
	candidates[0], candidates[600].Series = Candidate{Series: Prepare(load)}, Prepare(neighbour)
	if got := Select(target, candidates); len(got) < 2 || got[0].Candidate != 0 || got[1].Candidate != 600 {
		t.Errorf("selected %+v, want candidates 0 and 600 first", got)
	}
}
