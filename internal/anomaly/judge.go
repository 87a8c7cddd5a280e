// Package anomaly gives the verdict on an interval: whether a QoS is worse than
// its baseline and what explains it allow. It changes no model, reads no clock
// and does no I/O. Its types are plain data, so that they can be saved.
package anomaly

import (
	"math"

	"qosd/series"
)

// Metric is a QoS with the scale that its values are on.
type Metric struct {
	*series.Descriptor
	series.Transform
}

// Baseline is what an interval is judged against, on the metric's scale.
type Baseline struct {
	Usual   float64 // at the interval's load and limits, and with any job that is running
	Excused float64 // the worst that those could explain
}

// Outcome is what was measured in an interval.
type Outcome struct {
	Value    float64 // on the metric's scale
	Requests float64 // behind the value; NaN if unknown
	InBand   bool    // the band that was published for the interval holds the value
}

// Judge follows one QoS. The zero value has seen nothing.
type Judge struct {
	Noise    Noise
	Healthy  Noise    // as it was before there was any evidence
	Evidence Evidence // of a fault or, while there is one, of its end
	Faulty   bool
	Length   int     // of the fault, in measurements
	Excess   float32 // its recent distance from what is excused
	Spike    float32 // the size of faults that have lately lasted just one interval
}

const (
	// Warmup is how many measurements a judge takes in before it gives a verdict.
	Warmup = 15

	// manyRequests are enough to show that one interval of a fault was fine.
	manyRequests = 10
	spikeMemory  = 1000 // intervals
)

// Ready reports whether the judge knows the noise well enough to give verdicts.
func (j *Judge) Ready() bool { return j.Noise.Count >= Warmup }

// Suspicious reports whether the latest intervals may be the start of a fault.
func (j *Judge) Suspicious() bool { return !j.Faulty && j.Evidence > 0 }

// Observe judges an interval, and reports whether it is an anomaly.
//
// A fault begins with one glaring interval or several bad ones, and ends when
// the QoS is back at its baseline, however long that takes.
func (j *Judge) Observe(m *Metric, b Baseline, o Outcome) bool {
	switch t := j.test(m, b, o); {
	case !j.Ready():
	case !j.Faulty:
		if j.Evidence.Add(t.forFault) && !o.InBand {
			j.begin(t)
		}
	case j.Evidence.Add(t.forRecovery):
		j.end(t)
	default:
		j.Length++
		j.Excess += 0.2 * (float32(t.excess) - j.Excess)
	}
	if j.Faulty {
		return !o.InBand || o.Requests < manyRequests
	}
	if j.Evidence == 0 {
		j.Healthy = j.Noise
	}
	j.Spike *= 1 - 1.0/spikeMemory
	j.Noise.observe((o.Value-b.Usual)*m.Direction.Sign(), o.Requests)
	return false
}

func (j *Judge) begin(t test) {
	j.Faulty, j.Evidence, j.Length, j.Excess = true, 0, 1, float32(t.excess)
	if j.Healthy.Count >= Warmup {
		j.Noise = j.Healthy
	}
}

func (j *Judge) end(t test) {
	if j.Length == 1 {
		// Where one bad interval often comes and goes, the next must be worse to be flagged by itself.
		j.Spike = max(j.Spike, min(1.25*j.Excess, 1.5*float32(t.glaring)))
	}
	j.Forgive()
}

// Forgive ends a fault, as when it has been accepted as the new normal.
func (j *Judge) Forgive() { j.Faulty, j.Evidence = false, 0 }

// Limit returns the value that is so many standard deviations worse than what
// is excused, or the least change that matters if that is more.
func (j *Judge) Limit(m *Metric, b Baseline, sigmas float64) float64 {
	return b.Excused + m.Direction.Sign()*max(m.leastChange(b.Excused), sigmas*j.Noise.Sigma(m, math.NaN()))
}
