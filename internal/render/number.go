package render

import (
	"math"
	"strconv"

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
	switch m := series.Describe(metric); m.Unit {
	case series.Seconds:
		if math.Abs(v) < 0.9995 {
			return withUnit(v*1000, " ms")
		}
		return withUnit(v, " s")
	case series.PerSecond:
		return withUnit(v, "/s")
	case series.Ratio:
		if m.Basis != series.ShareOfRequests || Number(v) == Unknown {
			return Percent(v)
		}
		// Nines matter, so this keeps two decimals, and four where two would round to all or nothing.
		scale := 100.0
		if min(v, 1-v) < 1e-4 {
			scale = 1e4
		}
		return strconv.FormatFloat(math.Round(v*100*scale)/scale, 'f', -1, 64) + "%"
	case series.Bytes:
		return withUnit(v/(1<<20), " MiB")
	case series.BytesPerSecond:
		if math.Abs(v) < 1<<20 {
			return withUnit(math.Round(v/(1<<10)), " KiB/s")
		}
		return withUnit(v/(1<<20), " MiB/s")
	}
	return Number(v)
}

func withUnit(v float64, unit string) string {
	if text := Number(v); text != Unknown {
		return text + unit
	}
	return Unknown
}
