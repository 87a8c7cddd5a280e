package convention

import (
	"maps"
	"slices"
	"strings"
)

// Catalog lists the metrics of one endpoint with the names of their labels. A
// histogram, native or not, is listed as NAME_count, NAME_sum and NAME_bucket.
// The labels of NAME_count are taken to be those of the other two as well.
type Catalog map[string][]string

// Normal returns the form in which names of metrics and labels are compared.
// jmx_exporter writes them in either case, and OpenTelemetry with dots or without.
func Normal(name string) string { return strings.ReplaceAll(strings.ToLower(name), ".", "_") }

// metric is an entry of a catalog. The nil metric has no labels.
type metric struct {
	name   string            // as the catalog spells it
	labels map[string]string // from the normal form to the catalog's
}

// index holds a catalog's metrics by the normal forms of their names.
type index map[string]*metric

func newIndex(c Catalog) index {
	x := make(index, len(c))
	for _, name := range slices.Sorted(maps.Keys(c)) {
		m := &metric{name: name, labels: map[string]string{}}
		for _, label := range c[name] {
			m.labels[Normal(label)] = label
		}
		x[Normal(name)] = m
	}
	return x
}

// first returns the first of the metrics that exists, or nil.
func (x index) first(names ...string) *metric {
	for _, name := range names {
		if m := x[name]; m != nil {
			return m
		}
	}
	return nil
}

func (x index) names() []string { return slices.Sorted(maps.Keys(x)) }

// has reports whether the metric has all the labels.
func (m *metric) has(labels ...string) bool {
	return m != nil && !slices.ContainsFunc(labels, func(label string) bool { return m.labels[Normal(label)] == "" })
}

// status returns the label that tells how the metric's requests ended, if there is one.
func (m *metric) status() string {
	if i := slices.IndexFunc(statusLabels, func(label string) bool { return m.has(label) }); i >= 0 {
		return statusLabels[i]
	}
	return ""
}

// shared returns the first set of labels that all the metrics have.
func shared(sets [][]string, metrics ...*metric) []string {
	for _, set := range sets {
		if !slices.ContainsFunc(metrics, func(m *metric) bool { return m != nil && !m.has(set...) }) {
			return set
		}
	}
	return nil
}
