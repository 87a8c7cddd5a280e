// Package api holds the JSON documents that the daemon serves under /api/v1/,
// and makes them from a snapshot. The page, the report and the commands all
// read these, so they agree with each other.
package api

import (
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"qosd/internal/snapshot"
)

// Prefix begins the path of every endpoint.
const Prefix = "/api/v1/"

// Error is the body of a reply whose status is not 200.
type Error struct {
	Error string `json:"error"`
}

// Number is a float that is NaN in Go where it is null in JSON.
type Number float64

// MarshalJSON keeps seven significant digits, as many as the history has.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(make([]byte, 0, 16), float64(n), 'g', 7, 64), nil
}

// UnmarshalJSON reads null as NaN.
func (n *Number) UnmarshalJSON(text []byte) error {
	*n = Number(math.NaN())
	return json.Unmarshal(text, (*float64)(n))
}

// Known reports whether n is finite.
func (n Number) Known() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// Round rounds the fraction of v to leave the given number of significant digits.
func Round(v float64, digits int) float64 {
	const longest = 22 // the largest power of ten that a float64 holds exactly
	decimals := float64(digits) - 1 - math.Floor(math.Log10(math.Abs(v)))
	if !(decimals <= longest) {
		return v
	}
	scale := math.Pow10(int(max(0, decimals)))
	return math.Round(v*scale) / scale
}

// Estimate is a value with its 90% band.
type Estimate struct {
	Value Number `json:"value"`
	Low   Number `json:"low"`
	High  Number `json:"high"`
}

func newEstimate(e snapshot.Estimate) Estimate {
	return Estimate{Number(e.Value), Number(e.Low), Number(e.High)}
}

// Horizon names how far a forecast looks: "next" for the next interval, and otherwise as in "5m".
func Horizon(d time.Duration) string {
	if d == 0 {
		return "next"
	}
	return model.Duration(d).String()
}

// each converts a list. The result is never nil, so that JSON has [] and not null.
func each[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
