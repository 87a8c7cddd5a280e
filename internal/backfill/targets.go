package backfill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"qosd/collector/convention"
)

// target is something that Prometheus scrapes, and one kind of metrics that it has.
type target struct {
	exporter  *exporter // nil for a guest's request and JVM metrics
	labels    labels    // those that all its series share
	keyMetric string    // one of its metrics

	described []labels // the series of its exporter's key metrics and identities

	catalog convention.Catalog

	first, last time.Time // it has no samples outside these
	scrape      time.Duration
}

func (t *target) instance() string { return t.labels["instance"] }

func (t *target) address() string { return withoutPort(t.instance()) }

func withoutPort(instance string) string {
	if host, _, err := net.SplitHostPort(instance); err == nil {
		return host
	}
	return instance
}

// add takes note of one of the target's series.
func (t *target) add(l labels) {
	if t.labels == nil {
		t.labels, t.keyMetric = maps.Clone(l), l["__name__"]
	}
	job := t.labels["job"]
	maps.DeleteFunc(t.labels, func(name, value string) bool { return l[name] != value })
	t.labels["job"] = min(job, l["job"])
}

// guestLabels tell one guest's series from another's.
func (f *Fleet) guestLabels() []string {
	return []string{"instance", "domain", "vm", "vm_name", f.options.VMLabel}
}

// keyLabels identify the target that a series of some exporter belongs to.
func (f *Fleet) keyLabels(e *exporter) []string {
	if e != nil && e.seesVMs {
		return []string{"instance"}
	}
	return f.guestLabels()
}

// findTargets lists the targets of every exporter that is wanted, in a fixed order.
func (f *Fleet) findTargets(ctx context.Context) (all []*target, err error) {
	for _, e := range f.exporters {
		if !f.options.wants(e.name) {
			continue
		}
		found := map[string]*target{}
		for _, name := range slices.Concat(e.keyMetrics, e.identities) {
			b := f.builder()
			if name == "node_cpu_seconds_total" {
				b = b.with(`mode="idle"`, `cpu=~"0|"`)
			}
			err := f.eachSeries(ctx, b.selector(name), func(l labels) {
				key := l.keyOf(f.keyLabels(e))
				if found[key] == nil && slices.Contains(e.keyMetrics, name) {
					found[key] = &target{exporter: e}
				}
				if t := found[key]; t != nil {
					t.add(l)
					t.described = append(t.described, l)
				}
			})
			if err != nil {
				return nil, err
			}
		}
		all = append(all, sortedValues(found)...)
	}
	endpoints, err := f.findEndpoints(ctx)
	return append(all, endpoints...), err
}

func sortedValues[T any](m map[string]T) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (f *Fleet) eachSeries(ctx context.Context, selector string, each func(labels)) error {
	if selector == "" {
		return nil
	}
	if err := f.server.series(ctx, selector, f.from(), f.options.To, each); err != nil {
		return fmt.Errorf("listing %s: %w", selector, err)
	}
	return nil
}

// ofMachines matches the metrics of which a fleet has most, and which are not worth listing.
var ofMachines = regexp.MustCompile("^(qosd|node|libvirt|container|kube|scrape|process|go)_")

func mayDescribeRequests(name string) bool {
	return convention.IsCandidate(name) && (!ofMachines.MatchString(name) || strings.Contains(name, "_http_"))
}

// findEndpoints lists the targets that have request or JVM metrics.
func (f *Fleet) findEndpoints(ctx context.Context) ([]*target, error) {
	if len(f.conventions()) == 0 {
		return nil, nil
	}
	found := map[string]*target{}
	for _, name := range slices.Sorted(maps.Keys(f.names)) {
		// A histogram's sum has the labels of its count, and each of its series has one last bucket.
		stem, isSum := strings.CutSuffix(name, "_sum")
		if !mayDescribeRequests(name) || isSum && f.names[stem+"_count"] {
			continue
		}
		if err := f.addToCatalogs(ctx, found, name); err != nil {
			return nil, err
		}
	}
	if err := f.dropTargetLabels(ctx, found); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(sortedValues(found), func(t *target) bool {
		inputs := f.plan(nil, t).Inputs
		if len(inputs) > 0 {
			t.keyMetric = inputs[0].Metric
			if histogram, _, ok := f.nativePart(t.keyMetric); ok {
				t.keyMetric = histogram
			}
		}
		return len(inputs) == 0
	}), nil
}

// addToCatalogs lists a metric, with its labels, for each target that has it.
func (f *Fleet) addToCatalogs(ctx context.Context, found map[string]*target, name string) (err error) {
	if f.native[name], err = f.isNative(ctx, name); err != nil {
		return fmt.Errorf("looking at %s: %w", name, err)
	}
	b, entries := f.builder(), []string{name}
	switch stem, isCount := strings.CutSuffix(name, "_count"); {
	case f.native[name]:
		entries = []string{name + "_count", name + "_sum", name + "_bucket"}
	case isCount && f.names[stem+"_sum"]:
		entries = append(entries, stem+"_sum")
	case strings.HasSuffix(name, "_bucket"):
		b = b.with(`le="+Inf"`)
	}
	return f.eachSeries(ctx, b.selector(name), func(l labels) {
		key := f.keyOf(l)
		if found[key] == nil {
			found[key] = &target{catalog: convention.Catalog{}}
		}
		t := found[key]
		t.add(l)
		for _, entry := range entries {
			for label := range l {
				if !slices.Contains(t.catalog[entry], label) {
					t.catalog[entry] = append(t.catalog[entry], label)
				}
			}
		}
	})
}

// dropTargetLabels leaves in each catalog only the labels that the program itself
// gives. Those that Prometheus adds, which its series "up" has too, may look like a route.
func (f *Fleet) dropTargetLabels(ctx context.Context, found map[string]*target) error {
	if len(found) == 0 {
		return nil
	}
	added := map[string][]string{} // by instance
	err := f.eachSeries(ctx, f.builder().selector("up"), func(l labels) {
		added[l["instance"]] = slices.AppendSeq(added[l["instance"]], maps.Keys(l))
	})
	for _, t := range found {
		drop := slices.Concat(added[t.instance()], f.guestLabels(), []string{"__name__", "job"})
		for name, all := range t.catalog {
			t.catalog[name] = slices.DeleteFunc(all, func(label string) bool { return slices.Contains(drop, label) })
			slices.Sort(t.catalog[name])
		}
	}
	return err
}

// timeTargets finds when and how often each target was scraped, and drops those that never were.
func (f *Fleet) timeTargets(ctx context.Context, all []*target) ([]*target, error) {
	const chunks = 336
	step := max(time.Minute, (f.options.To.Sub(f.from()) / chunks).Round(time.Minute))
	g := newGrid(f.from(), f.options.To.Add(step-1), step)
	for _, group := range groupBy(all, func(t *target) string { return t.keyMetric }) {
		b := f.builder().with(instances(group)).keeping("instance")
		if strings.HasSuffix(group[0].keyMetric, "_bucket") {
			b = b.with(`le="+Inf"`)
		}
		counts, err := f.server.evaluate(ctx, b.aggregate("max", over("count_over_time", b.selector(group[0].keyMetric), step)), g)
		if err != nil {
			return nil, fmt.Errorf("looking for %s: %w", group[0].keyMetric, err)
		}
		byInstance := map[string][]float64{}
		for _, s := range counts {
			byInstance[s.labels["instance"]] = s.values
		}
		for _, t := range group {
			if first, last := extent(byInstance[t.instance()]); first >= 0 {
				t.first, t.last = g.time(first-1), g.time(last)
			}
		}
	}
	all = slices.DeleteFunc(all, func(t *target) bool { return t.last.IsZero() })
	for _, job := range groupBy(all, func(t *target) string { return t.labels["job"] }) {
		scrape, err := f.scrapeInterval(ctx, slices.MaxFunc(job, func(a, b *target) int { return a.last.Compare(b.last) }), step)
		if err != nil {
			return nil, err
		}
		for _, t := range job {
			t.scrape = scrape
		}
	}
	return all, nil
}

// scrapeInterval returns the usual time between a target's last scrapes, which lie within some time of its end.
func (f *Fleet) scrapeInterval(ctx context.Context, t *target, within time.Duration) (time.Duration, error) {
	selector := f.builder().with(oneOf("instance", t.instance())).selector(t.keyMetric)
	for _, length := range []time.Duration{10 * time.Minute, 3 * time.Hour} {
		times, err := f.server.scrapeTimes(ctx, selector, within+length, t.last)
		if err != nil {
			return 0, fmt.Errorf("reading %s: %w", t.keyMetric, err)
		}
		if len(times) > 2 {
			gaps := make([]float64, len(times)-1)
			for i := range gaps {
				gaps[i] = times[i+1] - times[i]
			}
			slices.Sort(gaps)
			return max(time.Second, time.Duration(gaps[len(gaps)/2]*float64(time.Second)).Round(time.Second)), nil
		}
	}
	return time.Minute, nil // Prometheus's default
}

// groupBy returns the items that share a key, in the order of the keys.
func groupBy[T any, K cmp.Ordered](items []T, key func(T) K) (groups [][]T) {
	byKey := map[K][]T{}
	for _, item := range items {
		byKey[key(item)] = append(byKey[key(item)], item)
	}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[k])
	}
	return groups
}

// instances matches the series of some targets.
func instances(targets []*target) string {
	values := make([]string, len(targets))
	for i, t := range targets {
		values[i] = t.instance()
	}
	return oneOf("instance", values...)
}
