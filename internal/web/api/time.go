package api

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
)

// ParseTime reads a time as the API and the commands take it: RFC 3339, a date
// in UTC, Unix seconds, or an age such as 2h, which counts back from now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	const lastSecond = 253402300799 // of the year 9999
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(seconds) <= lastSecond {
		return time.UnixMicro(int64(math.Round(seconds * 1e6))), nil
	}
	age, err := model.ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not an age such as 24h, a time such as 2026-01-31T12:00:00Z, a date or Unix seconds", text)
	}
	return now.Add(-time.Duration(age)), nil
}
