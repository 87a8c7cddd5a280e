package series

import (
	"math"
	"strconv"
)

// Felt returns a QoS as users feel it, which is what an objective is judged by.
// No server's timer includes the wait for a thread, so it is added to the mean
// response time and to each percentile. An unknown wait counts as none.
func Felt(metric string, value, wait float64) float64 {
	if wait > 0 && Describe(metric).Basis == TimeOfRequests {
		return value + wait
	}
	return value
}

// Wait names the series that holds the wait for a thread in the same VM.
func (n Name) Wait() Name { return Join(n.VM(), "", QueueWait) }

// Felt returns the value of a QoS series as users felt it, or NaN if it is
// unknown. A percentile past its histogram's top bucket is taken to be just above that bucket.
func (s Sample) Felt(name Name) float64 {
	m, value := Describe(name.Metric()), s.Value(name)
	if m.Basis != TimeOfRequests {
		return value
	}
	if m.Quantile > 0 && math.IsNaN(value) {
		value = s.Value(name.WithMetric(AtLeast(m.Name))) * (1 + 1e-6)
	}
	return Felt(m.Name, value, s.Value(name.Wait()))
}

// Misses reports whether a value, as Felt gives it, is worse than an objective's
// threshold. To meet it exactly is no miss, even after the value was kept as a
// float32. Nor is it a miss if either number is unknown.
func (d Declared) Misses(metric string, felt, threshold float64) bool {
	if d.Direction(metric) == LowerIsWorse {
		return float32(felt) < float32(threshold)
	}
	return float32(felt) > float32(threshold)
}

// slowerThanPrefix begins the name of every metric that SlowerThan returns.
const slowerThanPrefix = "slower_than_"

// SlowerThan names the metric that holds the share, from 0 to 1, of a service's
// completed requests that took longer than so many seconds: "slower_than_300ms".
// The name carries the threshold, so history stays true when an objective changes.
func SlowerThan(seconds float64) string {
	return slowerThanPrefix + strconv.FormatFloat(seconds*1000, 'f', -1, 32) + "ms"
}
