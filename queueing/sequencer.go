package queueing

import (
	"math"

	"gonum.org/v1/gonum/optimize"
)

// Sequencer is Romano and Leonetti's model (ICNC 2011) of total order broadcast:
// an M/M/1 queue that serves batches. With arrival rate L and batches of b,
//
//	1/μ = First + (b-1)/(Fill·L) + (b-1)·Further
//	latency = Network + 1/(μ - L/b)
type Sequencer struct {
	First   float64 // seconds to sequence a batch of one message
	Further float64 // seconds for each further message
	Fill    float64 // a message waits 1/Fill of the time that its batch takes to fill; 2 in theory
	Network float64 // seconds
	Timeout float64 // the longest latency, which is also that of an overloaded sequencer
}

// Latency returns the seconds from broadcast to delivery, at a rate in messages a second.
func (s Sequencer) Latency(rate, batch float64) float64 {
	service := s.First
	if batch > 1 {
		service += (batch - 1) * (1/(s.Fill*rate) + s.Further)
	}
	spare := 1/service - rate/max(batch, 1)
	if !(spare > 0) {
		return s.Timeout
	}
	return min(s.Network+1/spare, s.Timeout)
}

// SequencerSample is one measurement of a sequencer. All its values are positive.
type SequencerSample struct{ Rate, Batch, Latency float64 }

// CalibrateSequencer fits the model to at least one sample, by least squares on
// the logarithm of the latency. Timeout is the longest latency among them.
func CalibrateSequencer(samples []SequencerSample) Sequencer {
	fastest, slowest, busiest := math.Inf(1), 0.0, 0.0
	for _, s := range samples {
		fastest, slowest, busiest = min(fastest, s.Latency), max(slowest, s.Latency), max(busiest, s.Rate)
	}
	model := func(logs []float64) Sequencer {
		return Sequencer{
			First: math.Exp(logs[0]) / busiest, Further: math.Exp(logs[1]) / busiest,
			Fill: 2 * math.Exp(logs[2]), Network: math.Exp(logs[3]) * fastest, Timeout: slowest,
		}
	}
	const most = 400 // samples; four parameters need no more
	used := min(len(samples), most)
	cost := func(logs []float64) float64 {
		m, sum := model(logs), 0.0
		for k := range used {
			s := samples[k*len(samples)/used]
			e := math.Log(m.Latency(s.Rate, s.Batch) / s.Latency)
			sum += e * e
		}
		for _, v := range logs { // settles what the samples leave open
			sum += 1e-5 * v * v
		}
		return sum
	}
	// The cost is flat wherever the model is overloaded, so the search starts from several capacities.
	best, least := make([]float64, 4), math.Inf(1)
	for _, first := range []float64{-2, 0, 1, 2} {
		result, err := optimize.Minimize(optimize.Problem{Func: cost}, []float64{first, min(first, 0) - 1.5, 0, -0.7},
			&optimize.Settings{FuncEvaluations: 500}, &optimize.NelderMead{SimplexSize: 0.7})
		if err == nil && result.F < least {
			best, least = result.X, result.F
		}
	}
	return model(best)
}
