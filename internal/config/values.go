package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"qosd/series"
)

// parseDuration takes Go's durations (1.5s) and Prometheus's (30d).
func parseDuration(text string) (time.Duration, error) {
	compact := strings.ReplaceAll(text, " ", "")
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	if d, err := model.ParseDuration(compact); err == nil {
		return time.Duration(d), nil
	}
	return 0, fmt.Errorf("%q is not a duration like 500ms, 30s, 24h or 30d", text)
}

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
	unit  string // "duration", "percentage" or empty
}

// UnmarshalText reads 0.5, 500ms or 99.9%.
func (t *Threshold) UnmarshalText(text []byte) error {
	number, unit := string(text), ""
	if percent, ok := strings.CutSuffix(number, "%"); ok {
		// Shifting the exponent gives 0.999 exactly, which 99.9/100 does not.
		number, unit = strings.TrimSpace(percent)+"e-2", "percentage"
	}
	if v, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(v) && !math.IsInf(v, 0) {
		*t = Threshold{v, unit}
	} else if d, err := parseDuration(number); err == nil {
		*t = Threshold{d.Seconds(), "duration"}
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

// Preset names a set of well-known Prometheus metrics. The empty preset takes
// whichever set the endpoint has.
type Preset string

// The presets.
const (
	Micrometer  Preset = "micrometer"
	JMXExporter Preset = "jmx_exporter"
	NoPreset    Preset = "none"
)

// UnmarshalText reads the name of a preset.
func (p *Preset) UnmarshalText(text []byte) error {
	switch *p = Preset(strings.ToLower(string(text))); *p {
	case Micrometer, JMXExporter, NoPreset:
		return nil
	}
	return fmt.Errorf("%q is not micrometer, jmx_exporter or none", text)
}

// Glob matches service names. A * stands for any text, slashes included.
type Glob string

// Match reports whether the whole of name fits.
func (g Glob) Match(name string) bool {
	part, pattern, wild := strings.Cut(string(g), "*")
	name, ok := strings.CutPrefix(name, part)
	if !wild {
		return ok && name == ""
	}
	for ok {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}
