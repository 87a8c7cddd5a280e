package queueing

import (
	"math"
	"testing"
)

func TestScalabilityThroughput(t *testing.T) {
	for _, c := range []struct {
		name        string
		law         Scalability
		nodes, want float64
	}{
		{"no nodes", Scalability{100, 2, 0.01}, 0, 0},
		{"one node", Scalability{100, 0.1, 0.01}, 1, 100},
		{"linear", Scalability{100, 0, 0}, 8, 800},
		{"Amdahl's law", Scalability{100, 0.1, 0}, 11, 550},
		{"coherency", Scalability{100, 0.1, 0.01}, 10, 1000 / 2.8},
	} {
		if got := c.law.Throughput(c.nodes); !(math.Abs(got-c.want) < 1e-9) {
			t.Errorf("%s: throughput = %g, want %g", c.name, got, c.want)
		}
	}
}

func TestCalibrateScalabilityFromFourSamples(t *testing.T) {
	truth := Scalability{Single: 900, Contention: 0.05, Coherency: 0.002}
	var samples []ScalabilitySample
	for _, n := range []float64{1, 4, 10, 20} {
		samples = append(samples, ScalabilitySample{Nodes: n, Throughput: truth.Throughput(n)})
	}
	got := CalibrateScalability(samples).At(nil)
	if ratio := got.Throughput(80) / truth.Throughput(80); math.Abs(ratio-1) > 0.01 {
		t.Errorf("got %+v, want %+v", got, truth)
	}
}

func TestCalibrateScalabilityFollowsTraits(t *testing.T) {
	truth := func(writes float64) Scalability {
		return Scalability{Single: 900 * math.Exp(-writes), Contention: 0.02, Coherency: 0.0005 * math.Exp(2*writes)}
	}
	var samples []ScalabilitySample
	for _, writes := range []float64{0, 0.3, 1} {
		for _, n := range []float64{2, 8, 20, 40, 80} {
			samples = append(samples, ScalabilitySample{n, truth(writes).Throughput(n), []float64{writes, 7}})
		}
	}
	got := CalibrateScalability(samples).At([]float64{0.6, 7})
	if ratio := got.Throughput(60) / truth(0.6).Throughput(60); math.Abs(ratio-1) > 0.03 {
		t.Errorf("got %+v, want %+v", got, truth(0.6))
	}
}
