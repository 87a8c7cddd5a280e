package series

import (
	"strconv"
	"strings"
)

// Felt returns a QoS as users feel it, which is what an objective is judged by.
// No server's timer includes the wait for a thread, so it is added to the mean
// response time and to each percentile. An unknown wait counts as none.
func Felt(metric string, value, wait float64) float64 {
	if wait > 0 && isResponseTime(metric) {
		return value + wait
	}
	return value
}

func isResponseTime(metric string) bool {
	switch strings.TrimPrefix(metric, ResponseTime) {
	case "", "_p50", "_p90", "_p95", "_p99":
		return strings.HasPrefix(metric, ResponseTime)
	}
	return false
}

// Wait names the series that holds the wait for a thread in the same VM.
func (n Name) Wait() Name { return Join(n.VM(), "", QueueWait) }

// Felt returns the value of a QoS series as users felt it, or NaN if it is unknown.
func (s Sample) Felt(name Name) float64 {
	if !isResponseTime(name.Metric()) {
		return s.Value(name)
	}
	return Felt(name.Metric(), s.Value(name), s.Value(name.Wait()))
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

// SlowerThanPrefix begins the name of every metric that SlowerThan returns.
const SlowerThanPrefix = "slower_than_"

// SlowerThan names the metric that holds the share, from 0 to 1, of a service's
// completed requests that took longer than so many seconds: "slower_than_300ms".
// The name carries the threshold, so history stays true when an objective changes.
func SlowerThan(seconds float64) string {
	return SlowerThanPrefix + strconv.FormatFloat(seconds*1000, 'f', -1, 32) + "ms"
}
