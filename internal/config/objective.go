package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qosd/collector/settings"
	"qosd/series"
)

// Bounds on the window of an error budget.
const minWindow, maxWindow = 24 * time.Hour, 365 * 24 * time.Hour

// ErrorBudget holds the defaults of every objective's error budget.
type ErrorBudget struct {
	Window settings.Duration `yaml:"window"`
}

// Objective is the worst acceptable value of a QoS, and its error budget.
type Objective struct {
	Threshold Threshold         `yaml:"threshold"`
	Share     Threshold         `yaml:"share"` // of requests that must meet it
	Window    settings.Duration `yaml:"window"`
}

// UnmarshalYAML reads the settings, or a threshold alone.
func (o *Objective) UnmarshalYAML(decode func(any) error) error {
	type long Objective
	return settings.ShortOrLong(decode, &o.Threshold, (*long)(o))
}

// Objectives are keyed by "metric" or "service/metric".
type Objectives map[string]Objective

func splitObjective(key string) (service, metric string) {
	slash := strings.LastIndexByte(key, '/')
	return key[:max(0, slash)], key[slash+1:]
}

// objectives lays each set over those before it.
func (c *Config) objectives(layers ...Objectives) (all []series.Objective) {
	merged := Objectives{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		service, metric := splitObjective(key)
		o := merged[key]
		all = append(all, series.Objective{
			Service: service, Metric: metric, Threshold: o.Threshold.Value,
			Share: o.Share.Value, Window: time.Duration(cmp.Or(o.Window, c.ErrorBudget.Window)),
		})
	}
	return all
}

func (c *Config) validateObjectives(at place, objectives Objectives) error {
	if len(objectives) > maxObjectives {
		return at.errorf("more than the limit of %d", maxObjectives)
	}
	return entries(at, objectives, func(at place, key string, o Objective) error { return at.wrap(c.checkObjective(key, o)) })
}

func (c *Config) checkObjective(key string, o Objective) error {
	_, metric := splitObjective(key)
	d := c.Declared().Describe(metric)
	if d.Role != series.QoS {
		var names []string
		for _, builtIn := range series.BuiltInQoS() {
			names = append(names, builtIn.Name)
		}
		return fmt.Errorf("%q is not %s or a metric listed under qos", metric, strings.Join(names, ", "))
	}
	return cmp.Or(checkThreshold(d, o.Threshold), checkShare(d, o.Share), checkWindow(o.Window))
}

func checkThreshold(d series.Descriptor, t Threshold) error {
	switch {
	case t.unit == "":
		return errors.New("the threshold is missing")
	case d.Unit == series.Ratio && (t.Value <= 0 || t.Value > 1 || t.unit == duration):
		return errors.New("expected a share like 0.999 or 99.9%")
	case d.Unit == series.Seconds && (t.Value <= 0 || t.unit == percentage):
		return errors.New("expected a duration like 500ms")
	case d.Unit == series.Seconds && t.Value >= 30 && t.unit == number:
		return fmt.Errorf("write %gms or %gs", t.Value, t.Value)
	case d.Unit == series.PerSecond && (t.Value <= 0 || t.unit != number):
		return errors.New("expected a number of requests a second")
	}
	return nil
}

func checkShare(d series.Descriptor, share Threshold) error {
	switch {
	case share.unit == "":
	case d.Quantile > 0 || d.Basis == series.ShareOfRequests:
		return fmt.Errorf("share: an objective for %s already says what share of requests must be good", d.Name)
	case share.Value <= 0 || share.Value >= 1 || share.unit == duration:
		return errors.New("share: expected a share below 100%, like 0.995 or 99.5%")
	}
	return nil
}

func checkWindow(w settings.Duration) error {
	if window := time.Duration(w); window != 0 && (window < minWindow || window > maxWindow) {
		return errors.New("the window must be between 1d and 365d")
	}
	return nil
}
