package queueing

import (
	"math"
	"testing"
)

func knownSequencer() Sequencer {
	return Sequencer{First: 1.0 / 5000, Further: 1.0 / 25000, Fill: 2, Network: 0.001, Timeout: 0.5}
}

func TestSequencerLatency(t *testing.T) {
	for _, c := range []struct {
		name              string
		rate, batch, want float64
	}{
		{"idle", 0, 1, 0.001 + 1.0/5000},
		{"plain M/M/1", 4000, 1, 0.001 + 1.0/1000},
		{"batches of six", 1000, 6, 0.001 + 1/(1/0.0029-1000.0/6)},
		{"overloaded", 5000, 1, 0.5},
		{"saved by batching", 5000, 11, 0.001 + 1/(1/0.0016-5000.0/11)},
		{"a batch too slow to fill", 10, 64, 0.5},
		{"a batch that never fills", 0, 2, 0.5},
	} {
		if got := knownSequencer().Latency(c.rate, c.batch); !(math.Abs(got-c.want) < 1e-12) {
			t.Errorf("%s: latency = %g, want %g", c.name, got, c.want)
		}
	}
}

func TestCalibrateSequencerFromEightSamples(t *testing.T) {
	truth := knownSequencer()
	var samples []SequencerSample
	for _, at := range [][2]float64{{100, 1}, {4500, 1}, {9000, 1}, {200, 4}, {5000, 4}, {1000, 16}, {9000, 16}, {6000, 32}} {
		samples = append(samples, SequencerSample{at[0], at[1], truth.Latency(at[0], at[1])})
	}
	got := CalibrateSequencer(samples)
	for _, at := range [][2]float64{{3000, 1}, {500, 8}, {7000, 24}, {20000, 2}} {
		if ratio := got.Latency(at[0], at[1]) / truth.Latency(at[0], at[1]); math.Abs(ratio-1) > 0.02 {
			t.Errorf("at %v, %+v gives %g times the true latency", at, got, ratio)
		}
	}
}
