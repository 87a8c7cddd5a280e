package render

import (
	"math"
	"strconv"
	"strings"

	"qosd/series"
)

// Unknown stands for a number that is NaN or infinite.
const Unknown = "-"

// Number prints about three significant digits.
func Number(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return Unknown
	case size >= 99.95 && size < 1e9:
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// Percent prints a ratio, so 0.123 is "12.3%".
func Percent(ratio float64) string { return withUnit(math.Round(ratio*1000)/10, "%") }

// Value prints a value of the named metric with its unit, such as "12.5 ms" or "40/s".
func Value(metric string, v float64) string {
	switch strings.TrimSuffix(metric, series.LimitSuffix) {
	case series.ResponseTime, series.QueueWait:
		if math.Abs(v) < 0.9995 {
			return withUnit(v*1000, " ms")
		}
		return withUnit(v, " s")
	case series.Throughput, series.Workload:
		return withUnit(v, "/s")
	case series.Availability:
		if Number(v) == Unknown {
			return Unknown
		}
		// Nines matter, so this keeps more digits than the rest.
		return strconv.FormatFloat(math.Round(v*1e4)/100, 'f', -1, 64) + "%"
	case series.Memory, series.RSS, series.Heap:
		return withUnit(v/(1<<20), " MiB")
	}
	return Number(v)
}

func withUnit(v float64, unit string) string {
	if text := Number(v); text != Unknown {
		return text + unit
	}
	return Unknown
}
