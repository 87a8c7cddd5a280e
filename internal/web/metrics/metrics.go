// Package metrics turns a snapshot into Prometheus metrics.
//
// It builds the families itself, sharing label pairs among them, because a
// registry would hash, check and sort every series again at each scrape.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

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

// Text returns the metrics of a snapshot in the text format, sorted by name. An unknown value has no series.
func Text(s *snapshot.Snapshot, detail Detail) ([]byte, error) {
	b := &builder{
		snapshot: s, full: detail == Full, qos: qosFamilies(),
		families: map[string]*samples{}, pairs: map[[2]string]*dto.LabelPair{}, horizons: map[time.Duration]string{},
	}
	for _, g := range api.Groups(s) {
		b.service(g)
	}
	b.primitives()
	b.guests()
	b.sources()
	b.training()
	return b.encode()
}

// family is the name of a metric, without "qosd_", and its help.
type family struct{ name, help string }

type labels []*dto.LabelPair

// samples are the series of one family.
type samples struct {
	help string
	kind dto.MetricType
	list []sample
}

type sample struct {
	labels labels
	value  float64
}

type builder struct {
	snapshot *snapshot.Snapshot
	full     bool
	qos      map[string]qos
	families map[string]*samples
	pairs    map[[2]string]*dto.LabelPair
	horizons map[time.Duration]string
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
		b.add(f, dto.MetricType_GAUGE, sample{l, api.Round(v, 7)})
	}
}

func (b *builder) counter(f family, v int) {
	b.add(f, dto.MetricType_COUNTER, sample{value: float64(v)})
}

func (b *builder) add(f family, kind dto.MetricType, s sample) {
	to := b.families[f.name]
	if to == nil {
		to = &samples{help: f.help, kind: kind}
		b.families[f.name] = to
	}
	to.list = append(to.list, s)
}

// encode hands the encoder each family in the same few messages. A message is
// six times the size of a sample, and one for each series would set off the garbage collector.
func (b *builder) encode() ([]byte, error) {
	const usualLine = 128
	lines, longest := 0, 0
	for _, f := range b.families {
		lines, longest = lines+len(f.list)+2, max(longest, len(f.list))
	}
	messages := make([]*dto.Metric, longest)
	for i := range messages {
		messages[i] = &dto.Metric{Gauge: &dto.Gauge{}, Counter: &dto.Counter{}}
	}
	text := bytes.NewBuffer(make([]byte, 0, lines*usualLine))
	for _, name := range slices.Sorted(maps.Keys(b.families)) {
		f := b.families[name]
		for i := range f.list {
			m, s := messages[i], &f.list[i]
			m.Label, m.Gauge.Value, m.Counter.Value = s.labels, &s.value, &s.value
		}
		message := &dto.MetricFamily{Name: new("qosd_" + name), Help: &f.help, Type: &f.kind, Metric: messages[:len(f.list)]}
		if _, err := expfmt.MetricFamilyToText(text, message); err != nil {
			return nil, fmt.Errorf("encoding %s: %w", message.GetName(), err)
		}
	}
	return text.Bytes(), nil
}

// OneIf returns the value of a gauge that says yes or no.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
