package prometheus

import (
	"math"
	"strings"

	"qosd/collector/source"
	"qosd/internal/config"
	"qosd/series"
)

// rule makes a series, or one for each value of a label, from a metric.
type rule struct {
	config.Metric
	from    []string // spellings, of which the first on the page is used
	builtIn bool
	means   map[string]*source.Mean // of a gauge, by service
}

func newRule(m config.Metric) *rule {
	m.Per = strings.ToLower(m.Per)
	return &rule{Metric: m, from: []string{strings.ToLower(m.From)}}
}

func (r *rule) gauge() bool { return !r.Counter && r.Per == "" }

// sums adds up a number of the matching lines, by service.
func (r *rule) sums(lines []line, number func(line) float64) map[string]float64 {
	least := math.Inf(-1)
	if r.builtIn { // -1 stands for no limit, or no such pool
		if least = 0; strings.HasSuffix(r.Metric.Metric, series.LimitSuffix) {
			least = 1
		}
	}
	sums := map[string]float64{}
	for _, l := range lines {
		if l.value < least || !l.has(r.Labels) {
			continue
		}
		if r.ServiceLabel == "" {
			sums[r.Service] += number(l)
		} else if label := l.labels[strings.ToLower(r.ServiceLabel)]; label != "" {
			sums[source.PathName(label)] += number(l)
		}
	}
	return sums
}

// observe counts one reading of a gauge.
func (r *rule) observe(p page) {
	if !r.gauge() {
		return
	}
	if r.means == nil {
		r.means = map[string]*source.Mean{}
	}
	for service, v := range r.level(p) {
		if r.means[service] == nil && len(r.means) < source.MaxServices {
			r.means[service] = &source.Mean{}
		}
		if mean := r.means[service]; mean != nil {
			mean.Add(v)
		}
	}
}

// level returns a gauge's present values, by service.
func (r *rule) level(p page) map[string]float64 {
	sums := r.sums(p.first(r.from...), func(l line) float64 { return l.value })
	if busy, ok := sums[""]; ok && r.builtIn && r.from[0] == springThreads && p[springThreads] != nil {
		sums[""] = max(0, busy-1)
	}
	return sums
}

// report writes the interval's values, and says whether the page had the metric.
func (r *rule) report(reading *source.Reading, p page, span float64) bool {
	rise := func(l line) float64 { return l.rise }
	values, per := r.sums(p.first(r.from...), rise), r.sums(p[r.Per], rise)
	for service, v := range values {
		switch mean := r.means[service]; {
		case r.gauge() && mean != nil:
			v = mean.Take()
		case r.gauge() || math.IsNaN(span):
			v = math.NaN()
		case r.Per != "":
			v /= per[service]
		default:
			v /= span
		}
		reading.Of(service).Set(r.Metric.Metric, r.Scaled(v))
	}
	r.means = nil
	return len(values) > 0 && (r.Per == "" || len(per) > 0)
}
