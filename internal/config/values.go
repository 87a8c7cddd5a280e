package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"qosd/collector/settings"
	"qosd/series"
)

// Bytes is a size, written like 500MB or 2GiB.
type Bytes int64

var sizeText = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?$`)

// UnmarshalText reads a size. MB is 1000 kB, and MiB is 1024 KiB.
func (b *Bytes) UnmarshalText(text []byte) error {
	if m := sizeText.FindStringSubmatch(strings.ToUpper(string(text))); m != nil {
		size, err := strconv.ParseFloat(m[1], 64)
		base := 1000.0
		if m[3] != "" {
			base = 1024
		}
		if size *= math.Pow(base, float64(strings.Index(" KMGT", m[2]))); err == nil && size < 1<<62 {
			*b = Bytes(size)
			return nil
		}
	}
	return fmt.Errorf("%q is not a size like 500MB or 2GiB", text)
}

// Threshold is a number, a duration in seconds or a percentage as a share.
type Threshold struct {
	Value float64
	unit  unit // empty if it was not given
}

type unit string

const number, duration, percentage unit = "number", "duration", "percentage"

// UnmarshalText reads 0.5, 500ms or 99.9%.
func (t *Threshold) UnmarshalText(text []byte) error {
	digits, unit := string(text), number
	if percent, ok := strings.CutSuffix(digits, "%"); ok {
		// Shifting the exponent gives 0.999 exactly, which 99.9/100 does not.
		digits, unit = strings.TrimSpace(percent)+"e-2", percentage
	}
	var d settings.Duration
	if v, err := strconv.ParseFloat(digits, 64); err == nil && !math.IsNaN(v) && !math.IsInf(v, 0) {
		*t = Threshold{v, unit}
	} else if d.UnmarshalText(text) == nil {
		*t = Threshold{time.Duration(d).Seconds(), duration}
	} else {
		return fmt.Errorf("%q is not a number, a duration like 500ms or a percentage like 99.9%%", text)
	}
	return nil
}

// Direction says which way a declared QoS is worse.
type Direction series.Direction

// UnmarshalText reads higher_is_worse or lower_is_worse.
func (d *Direction) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "higher_is_worse":
		*d = Direction(series.HigherIsWorse)
	case "lower_is_worse":
		*d = Direction(series.LowerIsWorse)
	default:
		return fmt.Errorf("%q is neither higher_is_worse nor lower_is_worse", text)
	}
	return nil
}

// Percentile is the name of a percentile's series. It is written like p99.
type Percentile string

// UnmarshalText reads p99 or response_time_p99.
func (p *Percentile) UnmarshalText(text []byte) error {
	const prefix = series.ResponseTime + "_"
	name := prefix + strings.TrimPrefix(strings.ToLower(string(text)), prefix)
	if series.Describe(name).Quantile == 0 {
		return fmt.Errorf("%q is not p50, p90, p95 or p99", text)
	}
	*p = Percentile(name)
	return nil
}

// UnmarshalYAML reads the text.
func (b *Bytes) UnmarshalYAML(n *yaml.Node) error { return settings.FromText(n, b) }

// UnmarshalYAML reads the text.
func (t *Threshold) UnmarshalYAML(n *yaml.Node) error { return settings.FromText(n, t) }

// UnmarshalYAML reads the text.
func (d *Direction) UnmarshalYAML(n *yaml.Node) error { return settings.FromText(n, d) }

// UnmarshalYAML reads the text.
func (p *Percentile) UnmarshalYAML(n *yaml.Node) error { return settings.FromText(n, p) }
