package trainer

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
)

// checkGradient compares a gradient with central differences of the cost.
func checkGradient(t *testing.T, parameters, gradient []float64, cost func() float64) {
	t.Helper()
	const h = 1e-5
	for i, want := range slices.Clone(gradient) {
		v := parameters[i]
		parameters[i] = v + h
		above := cost()
		parameters[i] = v - h
		slope := (above - cost()) / (2 * h)
		parameters[i] = v
		if !(math.Abs(slope-want) < 1e-3*(1+math.Abs(slope))) { // the sigmoid is not exactly tanh
			t.Errorf("parameter %d: gradient = %g, differences give %g", i, want, slope)
		}
	}
}

func TestANNGradient(t *testing.T) {
	s, random := standardizeData(table(1, 30, 3, 0.1, wave)), seeded(2)
	for _, robust := range []bool{false, true} {
		n := &Network{Inputs: 3, Hidden: 4, Weights: make([]float64, 21)}
		for i := range n.Weights {
			n.Weights[i] = random.NormFloat64()
		}
		pass := ANN{Robust: robust}.newBackpropagation(&s, n)
		cost := func() float64 { loss, penalty := pass.forward(); return loss + penalty }
		cost()
		checkGradient(t, n.Weights, pass.backward(), cost)
	}
}

func TestANNCarriesOnFromStoredWeights(t *testing.T) {
	first := ANN{Hidden: 5, Epochs: 300}.Train(table(1, 200, 3, 0.02, wave))
	text, err := json.Marshal(first)
	var stored Network
	if err != nil || json.Unmarshal(text, &stored) != nil {
		t.Fatalf("cannot store the network: %v", err)
	}
	d := table(2, 150, 3, 0.02, wave)
	if same := (ANN{Start: &stored, Update: -1}).Train(d); math.Abs(rmseOn(same, d)-rmseOn(first, d)) > 1e-9 {
		t.Error("rescaling to other rows changed the function")
	}
	warm, cold := ANN{Start: &stored}.Train(d), ANN{Hidden: 5, Epochs: 6}.Train(d)
	if w, c := rmseOn(warm, d), rmseOn(cold, d); warm.Hidden != 5 || w > c/3 {
		t.Errorf("after 6 epochs the error is %g from the stored weights and %g from random ones", w, c)
	}
	if !slices.Equal(stored.Weights, first.Weights) {
		t.Error("training changed Start")
	}
}

func TestANNIgnoresAStartThatDoesNotFit(t *testing.T) {
	d := table(1, 50, 2, 0.1, wave)
	want := ANN{}.Train(d)
	for name, start := range map[string]*Network{
		"other inputs":          ANN{}.Train(table(1, 50, 3, 0.1, wave)),
		"too few weights":       {Inputs: 2, Hidden: 4, Weights: make([]float64, 7)},
		"not finite":            {Inputs: 2, Hidden: 1, Weights: []float64{0, 0, math.Inf(1), 0, 0}},
		"worse than a constant": {Inputs: 2, Hidden: 4, Weights: slices.Repeat([]float64{50}, 17)},
	} {
		if got := (ANN{Start: start}).Train(d); !slices.Equal(got.Weights, want.Weights) {
			t.Errorf("%s: the start was used", name)
		}
	}
}

func TestANNKeepsItsBestWeights(t *testing.T) {
	d, previous := table(1, 100, 3, 0.2, wave), 0.0
	for epochs := 1; epochs < 40; epochs++ {
		quality := ANN{Epochs: epochs, Decay: 1e-12}.Train(d).Quality
		if quality < previous-1e-9 {
			t.Fatalf("quality falls from %g to %g at epoch %d", previous, quality, epochs)
		}
		previous = quality
	}
}

func TestANNStopsAtMaxQuality(t *testing.T) {
	if got := (ANN{Epochs: 500, MaxQuality: 0.8}).Train(table(1, 100, 3, 0, wave)).Quality; got < 0.8 || got > 0.9 {
		t.Errorf("quality = %g, want just over 0.8", got)
	}
}

func TestANNSearchFindsTheSize(t *testing.T) {
	step := table(1, 300, 2, 0.1, func(x []float64) float64 { return sigmoid(8*x[0] - 4) })
	if got := (ANN{Epochs: 200}).Search(step).Hidden; got != 1 {
		t.Errorf("%d neurons for one sigmoid, want 1", got)
	}
	if got := (ANN{Epochs: 200}).Search(table(1, 300, 2, 0.02, wave)).Hidden; got < 3 {
		t.Errorf("%d neurons for a wave and a parabola, want at least 3", got)
	}
	if got := (ANN{Epochs: 200, MinQuality: 0.9999}).Search(step).Hidden; got == 1 {
		t.Error("the search stopped below MinQuality")
	}
}

// paperCase has the largest size in Chen and Bahsoon's study: 700 intervals of 56 primitives.
func paperCase(seed uint64) Data { return table(seed, 700, 56, 0.1, wave) }

func BenchmarkANNUpdate(b *testing.B) {
	d := paperCase(1)
	a := ANN{Start: ANN{Hidden: 8, Robust: true}.Train(d), Robust: true} // the largest size that Search gives
	d.X, d.Y = append(d.X[1:], paperCase(2).X[0]), append(d.Y[1:], paperCase(2).Y[0])
	b.ReportAllocs()
	for b.Loop() {
		a.Train(d)
	}
}

func BenchmarkANNSearch(b *testing.B) {
	d := paperCase(1)
	b.ReportAllocs()
	for b.Loop() {
		ANN{Robust: true}.Search(d)
	}
}
