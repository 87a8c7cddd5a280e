// Package metrics turns a snapshot into Prometheus metric families.
//
// It builds the families itself, sharing label pairs among them, because a
// registry would hash, check and sort every series again at each scrape.
package metrics

import (
	"cmp"
	"math"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"qosd/internal/render"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
)

// Detail says how much is exported for each service.
type Detail string

// The levels of detail.
const (
	// Standard is at most 40 series for a service with the built-in QoS.
	Standard Detail = "standard"
	// Full treats every QoS as Standard treats response time, and adds the
	// records of every model and horizon.
	Full Detail = "full"
)

// Families returns the metrics of a snapshot, sorted by name. An unknown value has no series.
func Families(s *snapshot.Snapshot, detail Detail) []*dto.MetricFamily {
	b := &builder{
		snapshot: s, full: detail == Full, qos: qosFamilies(),
		families: map[family]*dto.MetricFamily{}, pairs: map[[2]string]*dto.LabelPair{},
	}
	for _, g := range api.Groups(s) {
		b.service(g)
	}
	b.primitives()
	b.guests()
	b.sources()
	b.training()
	out := make([]*dto.MetricFamily, 0, len(b.families))
	for _, f := range b.families {
		out = append(out, f)
	}
	slices.SortFunc(out, func(a, b *dto.MetricFamily) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return out
}

// family is the name of a metric, without "qosd_", and its help.
type family struct{ name, help string }

type labels []*dto.LabelPair

type builder struct {
	snapshot *snapshot.Snapshot
	full     bool
	qos      map[string]qos
	families map[family]*dto.MetricFamily
	pairs    map[[2]string]*dto.LabelPair
}

// with returns a copy of base with more labels, given as name, value, name, value.
// Values pass through render.Text, which keeps them valid and distinct.
func (b *builder) with(base labels, more ...string) labels {
	out := append(make(labels, 0, len(base)+len(more)/2), base...)
	for ; len(more) > 0; more = more[2:] {
		key := [2]string(more)
		pair := b.pairs[key]
		if pair == nil {
			pair = &dto.LabelPair{Name: new(key[0]), Value: new(render.Text(key[1]))}
			b.pairs[key] = pair
		}
		out = append(out, pair)
	}
	return out
}

func (b *builder) gauge(f family, l labels, v float64) {
	if !math.IsNaN(v) {
		// More digits than a float32 has are noise, and make a scrape slower and larger.
		b.add(f, dto.MetricType_GAUGE, &dto.Metric{Label: l, Gauge: &dto.Gauge{Value: new(api.Round(v, 7))}})
	}
}

func (b *builder) counter(f family, v int) {
	b.add(f, dto.MetricType_COUNTER, &dto.Metric{Counter: &dto.Counter{Value: new(float64(v))}})
}

func (b *builder) add(f family, kind dto.MetricType, m *dto.Metric) {
	to := b.families[f]
	if to == nil {
		to = &dto.MetricFamily{Name: new("qosd_" + f.name), Help: new(f.help), Type: new(kind)}
		b.families[f] = to
	}
	to.Metric = append(to.Metric, m)
}

// OneIf returns the value of a gauge that says yes or no.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
