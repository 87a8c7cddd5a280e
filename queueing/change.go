package queueing

import "math"

// How many intervals a new behaviour must last before the old one is forgotten.
// Slower replies at the same cost in CPU are more likely an incident than a deployment.
const (
	settled       = 30
	settledSlower = 120

	// incidentSlowness is the factor from which slower replies are an incident, however long they last.
	incidentSlowness = 3
)

// lastChange returns the interval from which the VM has behaved differently, as
// after a deployment, or zero.
func (h *history) lastChange(m *VM, levels int) int {
	const leastCost, leastSlowness = 0.1, 0.25 // steps that matter, in logarithms
	n := len(h.intervals)
	if n < 2*settled {
		return 0
	}
	at, size := h.step(levels, func(t *interval) float64 {
		if t.shedding || t.full() {
			return 0
		}
		return t.cpu / (m.Idle + m.Work(t.workload))
	})
	if n-at >= settled && math.Abs(size) > leastCost {
		return at
	}
	at, size = h.step(levels, func(t *interval) float64 {
		if t.shedding || t.full() {
			return 0 // an overload is no change of behaviour, however long it lasts
		}
		return t.slowness
	})
	if n-at >= settled && size < -leastSlowness || n-at >= settledSlower && size > leastSlowness && size < math.Log(incidentSlowness) {
		return at
	}
	return 0
}

// step finds where the logarithm of a value steps, beyond doubt, and by how much.
// It compares only intervals of the same level, as an analysis of covariance
// does, so that a change of load or limits is no step. Without one, size is zero.
func (h *history) step(levels int, value func(*interval) float64) (at int, size float64) {
	const leastScore, leastWeight = 40, 3
	logs := make([]float64, len(h.intervals))
	for i := range h.intervals {
		logs[i] = math.NaN()
		if v := value(&h.intervals[i]); v > 0 && !math.IsInf(v, 1) {
			logs[i] = math.Log(v)
		}
	}
	count, mean := h.levelMeans(levels, logs)
	after := make([]float64, levels)
	var sum, weight, squares, n, best float64
	for i := len(logs) - 1; i >= 0; i-- {
		l := h.intervals[i].level
		residual := logs[i] - mean[l]
		if math.IsNaN(residual) {
			continue
		}
		sum, squares, n = sum+residual, squares+residual*residual, n+1
		weight += (count[l] - 2*after[l] - 1) / count[l] // the sum over levels of before x after / count
		after[l]++
		if weight >= leastWeight && sum*sum/weight > best {
			at, best = i, sum*sum/weight
		}
	}
	if best <= leastScore*(squares-best)/max(1, n-float64(levels)) {
		return 0, 0
	}
	return at, h.lastingSize(levels, logs, at)
}

// lastingSize returns the median difference across a step, or zero unless it
// shows in nearly every interval since, as an incident that has passed does not.
func (h *history) lastingSize(levels int, logs []float64, at int) float64 {
	count, before := h.levelMeans(levels, logs[:at])
	var differences []float64
	for i := at; i < len(logs); i++ {
		if l := h.intervals[i].level; count[l] > 0 && !math.IsNaN(logs[i]) {
			differences = append(differences, logs[i]-before[l])
		}
	}
	if quantile(differences, 0.2)*quantile(differences, 0.8) <= 0 {
		return 0
	}
	return quantile(differences, 0.5)
}

// levelMeans averages, by level, values for the first intervals.
func (h *history) levelMeans(levels int, values []float64) (count, mean []float64) {
	count, mean = make([]float64, levels), make([]float64, levels)
	for i, v := range values {
		if l := h.intervals[i].level; !math.IsNaN(v) {
			count[l]++
			mean[l] += (v - mean[l]) / count[l]
		}
	}
	return count, mean
}
