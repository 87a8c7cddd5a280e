package api

import (
	"qosd/internal/snapshot"
	"qosd/series"
)

// Descriptors say how to show each metric, by its name.
type Descriptors map[string]Descriptor

// Descriptor is the part of a series.Descriptor that showing a metric needs.
type Descriptor struct {
	Title        string      `json:"title"` // in lower case, to fit into a sentence
	Unit         series.Unit `json:"unit"`
	QoS          bool        `json:"qos"`
	LowerIsWorse bool        `json:"lower_is_worse"`
	Linear       bool        `json:"linear"`             // its changes compare as differences, and not as ratios
	Quantile     float64     `json:"quantile,omitempty"` // of a percentile
}

// NewDescriptors describes the metrics that are built in, declared, or measured in a snapshot.
func NewDescriptors(s *snapshot.Snapshot) Descriptors {
	all := Descriptors{}
	add := func(metric string) {
		if _, ok := all[metric]; !ok {
			m := s.Declared.Describe(metric)
			all[metric] = Descriptor{m.Title, m.Unit, m.Role == series.QoS, m.Direction == series.LowerIsWorse, m.Scale == series.Linear, m.Quantile}
		}
	}
	for _, m := range series.BuiltIn() {
		add(m.Name)
	}
	for metric := range s.Declared {
		add(metric)
	}
	for name := range s.Sample.Values {
		add(name.Metric())
	}
	return all
}
