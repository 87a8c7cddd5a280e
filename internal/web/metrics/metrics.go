// Package metrics turns a snapshot into Prometheus metrics.
//
// It hands families straight to expfmt, sharing label pairs among them. A
// client_golang registry would hash, check and sort every series, at three times the cost.
package metrics

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"qosd/internal/render"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// Detail says how much is exported for each service.
type Detail string

// The levels of detail.
const (
	// Standard is at most MaxSeries for a service with the built-in QoS.
	Standard Detail = "standard"
	// Full treats every QoS as Standard treats response time, and adds the
	// records of every model and horizon.
	Full Detail = "full"
)

// Write writes the metrics of a snapshot in the text format, sorted by name. An unknown value has no series.
func Write(w io.Writer, s *snapshot.Snapshot, detail Detail) error {
	b := &builder{
		snapshot: s, full: detail == Full,
		qos: qosFamilies(), ofService: measuredFamilies(OfService), percentile: series.Percentiles(),
		families: map[string]*samples{}, pairs: map[[2]string]*dto.LabelPair{}, durations: map[time.Duration]string{},
	}
	for _, service := range b.services() {
		b.service(service)
	}
	b.incidents()
	b.headroom()
	b.sizes()
	b.shortages()
	b.primitives()
	b.guests()
	b.sources()
	b.training()
	return b.encode(w)
}

const prefix = "qosd_"

// family is the name of a metric, without its prefix, and its help. It is a counter if the name ends in "_total".
type family struct{ name, help string }

// labels is the last label of a series. Series share the labels before it, as those of a service do.
type labels *label

type label struct {
	pair   *dto.LabelPair
	before labels
}

func appendPairs(dst []*dto.LabelPair, l labels) []*dto.LabelPair {
	if l == nil {
		return dst
	}
	return append(appendPairs(dst, l.before), l.pair)
}

// batch is how many series of a family are kept and encoded together. One growing list would leave several times its size as garbage.
const batch = 256

// samples are the series of one family.
type samples struct {
	help    string
	kind    dto.MetricType
	batches [][]sample
}

type sample struct {
	labels labels
	value  float64
}

type builder struct {
	snapshot *snapshot.Snapshot
	full     bool

	qos        map[string]*qos
	ofService  map[string]family
	percentile []series.Descriptor

	offers    []offer // of the service in hand
	families  map[string]*samples
	pairs     map[[2]string]*dto.LabelPair
	durations map[time.Duration]string
}

// with returns base with more labels, given as name, value, name, value.
// Values pass through render.Text, which keeps them valid and distinct.
func (b *builder) with(base labels, more ...string) labels {
	for ; len(more) > 0; more = more[2:] {
		key := [2]string(more)
		pair := b.pairs[key]
		if pair == nil {
			pair = &dto.LabelPair{Name: new(key[0]), Value: new(render.Text(key[1]))}
			b.pairs[key] = pair
		}
		base = &label{pair, base}
	}
	return base
}

// add exports a series, unless its value is unknown.
func (b *builder) add(f family, l labels, v float64) {
	if math.IsNaN(v) {
		return
	}
	to := b.families[f.name]
	if to == nil {
		to = &samples{help: f.help, kind: dto.MetricType_GAUGE, batches: [][]sample{nil}}
		if strings.HasSuffix(f.name, "_total") {
			to.kind = dto.MetricType_COUNTER
		}
		b.families[f.name] = to
	}
	if len(to.batches[len(to.batches)-1]) == batch {
		to.batches = append(to.batches, make([]sample, 0, batch))
	}
	last := &to.batches[len(to.batches)-1]
	// More digits than a float32 has are noise, and make a scrape slower and larger. Whole numbers stay exact.
	*last = append(*last, sample{l, api.Round(v, 7)})
}

// encode hands the encoder every family in the same few messages, a batch of series
// at a time. A message is twenty times the size of a sample.
func (b *builder) encode(w io.Writer) error {
	messages := make([]*dto.Metric, batch)
	for i := range messages {
		messages[i] = &dto.Metric{Gauge: &dto.Gauge{}, Counter: &dto.Counter{}}
	}
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(b.families)) {
		f := b.families[name]
		message := &dto.MetricFamily{Name: new(prefix + name), Help: &f.help, Type: &f.kind}
		for _, list := range f.batches {
			for i := range list {
				m, s := messages[i], &list[i]
				m.Label, m.Gauge.Value, m.Counter.Value = appendPairs(m.Label[:0], s.labels), &s.value, &s.value
			}
			message.Metric = messages[:len(list)]
			if _, err := expfmt.MetricFamilyToText(&text, message); err != nil {
				return fmt.Errorf("encoding %s: %w", message.GetName(), err)
			}
			if message.Help == nil { // a later batch, which must not repeat the line with the type
				text.Next(bytes.IndexByte(text.Bytes(), '\n') + 1)
			}
			if _, err := text.WriteTo(w); err != nil {
				return err
			}
			message.Help = nil
		}
	}
	return nil
}

// OneIf returns the value of a gauge that says yes or no.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func knownIf(known bool, v float64) float64 {
	if known {
		return v
	}
	return math.NaN()
}

func timestamp(t time.Time) float64 { return knownIf(!t.IsZero(), float64(t.Unix())) }
