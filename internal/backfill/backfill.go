// Package backfill reads a host's past from a Prometheus server.
package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"qosd/collector/source"
	"qosd/internal/config"
	"qosd/series"
)

const (
	pageSteps    = 240 // intervals in one request
	maxSeries    = 100_000
	maxIntervals = 5_000_000
	queryTimeout = 2 * time.Minute
)

// Options say what to read.
type Options struct {
	URL     string
	Client  *http.Client
	Presets []string
	// Queries map a metric to an expression. The label service_name of a result
	// names its service, if it has one.
	Queries map[string]string
	Match   string            // label matchers that the presets add to every selector
	VMLabel string            // names the VM of a result that has no label "domain"; a port is dropped
	VMs     map[string]string // gives VMs other names than their labels do
	Window  time.Duration     // how far back a rate looks for two scrapes

	From, To time.Time
	Step     time.Duration
}

// Reader reads one stretch of history.
type Reader struct {
	options Options
	api     promv1.API
	queries []query
}

// New checks the options. It contacts nothing.
func New(o Options) (*Reader, error) {
	client, err := api.NewClient(api.Config{Address: o.URL, Client: o.Client})
	if err != nil || !strings.HasPrefix(o.URL, "http://") && !strings.HasPrefix(o.URL, "https://") {
		return nil, errors.New("the server's URL must look like http://prometheus:9090") // it may hold a password
	}
	if o.To.Sub(o.From)/o.Step > maxIntervals {
		return nil, fmt.Errorf("the span is over the limit of %d intervals", maxIntervals)
	}
	r := &Reader{options: o, api: promv1.NewAPI(client)}
	for _, name := range o.Presets {
		r.queries = append(r.queries, presets()[name]...)
	}
	for _, metric := range slices.Sorted(maps.Keys(o.Queries)) {
		if err := config.CheckMetricName(metric); err != nil {
			return nil, err
		}
		r.queries = append(r.queries, query{metric, o.Queries[metric], func(m model.Metric) (string, bool) {
			return source.ServiceName(string(m["service_name"])), true
		}})
	}
	if len(r.queries) == 0 {
		return nil, fmt.Errorf("nothing to read: give a query, or a preset (%s)", strings.Join(Presets(), ", "))
	}
	return r, nil
}

// Samples yields the intervals that have any value, oldest first and on
// multiples of the step, as the daemon's are. An error ends them.
func (r *Reader) Samples(ctx context.Context) iter.Seq2[series.Sample, error] {
	return func(yield func(series.Sample, error) bool) {
		step := r.options.Step
		for start := r.options.From.Add(step - 1).Truncate(step); !start.After(r.options.To); start = start.Add(pageSteps * step) {
			samples, err := r.page(ctx, start)
			if err != nil {
				yield(series.Sample{}, err)
				return
			}
			for _, s := range samples {
				if len(s.Values) > 0 && !yield(s, nil) {
					return
				}
			}
		}
	}
}

func (r *Reader) page(ctx context.Context, start time.Time) ([]series.Sample, error) {
	step := r.options.Step
	samples := make([]series.Sample, min(pageSteps, r.options.To.Sub(start)/step+1))
	for i := range samples {
		samples[i] = series.Sample{Time: start.Add(time.Duration(i) * step), Values: map[series.Name]float64{}}
	}
	total := 0
	for _, q := range r.queries {
		streams, err := r.run(ctx, q, promv1.Range{Start: start, End: samples[len(samples)-1].Time, Step: step})
		if err != nil {
			return nil, fmt.Errorf("the query for %s: %w", q.metric, err)
		}
		if total += len(streams); total > maxSeries {
			return nil, fmt.Errorf("the queries give more than the limit of %d series; match one host's only", maxSeries)
		}
		for name, points := range streams {
			for _, p := range points {
				i, v := int(p.Timestamp.Time().Sub(start).Round(step)/step), float64(p.Value)
				if i >= 0 && i < len(samples) && !math.IsNaN(v) && !math.IsInf(v, 0) {
					samples[i].Values[name] = v
				}
			}
		}
	}
	return samples, nil
}

func (r *Reader) run(ctx context.Context, q query, span promv1.Range) (map[series.Name][]model.SamplePair, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	o := r.options
	expression := strings.NewReplacer("$vm", o.VMLabel, "$match", o.Match, "$window", model.Duration(o.Window).String()).Replace(q.expression)
	result, _, _, err := r.api.QueryRange(ctx, expression, span)
	if err != nil {
		return nil, err
	}
	matrix, _ := result.(model.Matrix)
	streams := make(map[series.Name][]model.SamplePair, len(matrix))
	for _, stream := range matrix {
		service, wanted := "", true
		if q.service != nil {
			service, wanted = q.service(stream.Metric)
		}
		vm := r.vm(stream.Metric)
		name := series.Join(vm, service, q.metric)
		switch {
		case !wanted:
		case vm == "":
			return nil, fmt.Errorf("a result has neither the label domain nor %s to name its VM", o.VMLabel)
		case overlap(streams[name], stream.Values):
			return nil, fmt.Errorf("several results are %s at one time; match one of them, or add them up in a query", name)
		default:
			streams[name] = append(streams[name], stream.Values...)
		}
	}
	return streams, nil
}

func (r *Reader) vm(labels model.Metric) string {
	domain, label := string(labels["domain"]), string(labels[model.LabelName(r.options.VMLabel)])
	host, _, err := net.SplitHostPort(label)
	if err != nil {
		host = label
	}
	given := r.options.VMs
	return source.VMName(cmp.Or(given[domain], given[label], given[host], domain, host))
}

// overlap lets one series follow another whose labels changed, as after a migration.
func overlap(a, b []model.SamplePair) bool {
	taken := make(map[model.Time]bool, len(a))
	for _, p := range a {
		taken[p.Timestamp] = true
	}
	return slices.ContainsFunc(b, func(p model.SamplePair) bool { return taken[p.Timestamp] })
}
