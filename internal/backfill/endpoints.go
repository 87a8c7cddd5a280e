package backfill

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"qosd/collector/convention"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

// conventions returns the presets by which request metrics are to be read. The empty one finds them by itself.
func (f *Fleet) conventions() []string {
	if f.options.wants(requestMetrics) {
		return []string{""}
	}
	return slices.DeleteFunc([]string{"micrometer", "jmx_exporter"}, func(preset string) bool { return !f.options.wants(preset) })
}

// plan chooses what to read from some targets that run the same program.
func (f *Fleet) plan(rules []settings.Requests, targets ...*target) (best *convention.Plan) {
	catalog := convention.Catalog{}
	for _, t := range targets {
		for name, labels := range t.catalog {
			catalog[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(catalog[name], labels))))
		}
	}
	for _, preset := range f.conventions() {
		plan := convention.Find(catalog, convention.Options{Preset: preset, Requests: rules, Address: targets[0].instance()})
		if best == nil || len(plan.Inputs) > len(best.Inputs) {
			best = plan
		}
	}
	return best
}

// program is the targets of one job in one VM. Their requests are added up.
type program struct {
	guest   *guest
	prefix  string // of its services' names
	targets []*target
	plan    *convention.Plan
	meter   *convention.Meter

	slots map[string]*convention.Slot // by input and labels
	lines []line                      // of the page in hand
	own   columns                     // what it says of the VM
}

// line is one result of a query, and where its values go.
type line struct {
	slot      *convention.Slot
	values    []float64
	scale     float64
	low, high float64 // of a native histogram's bucket; NaN for any other line
}

func (r *reading) programs() (all []*program) {
	for _, g := range r.guests {
		endpoints := slices.DeleteFunc(slices.Clone(g.targets), func(t *target) bool { return t.exporter != nil })
		configured := r.options.Config.Guest(g.Name, g.UUID, nil)
		var rules []settings.Requests
		for _, e := range configured.Prometheus {
			rules = append(rules, e.Requests...)
		}
		var serving []*program
		for _, job := range groupBy(endpoints, func(t *target) string { return t.labels["job"] }) {
			p := &program{guest: g, targets: job, slots: map[string]*convention.Slot{}, own: columns{}}
			if p.plan = r.plan(rules, job...); !p.plan.HasRequests() {
				p.plan = r.plan(nil, job...) // the rules are for another of the VM's programs
			}
			p.meter = p.plan.NewMeter(convention.Wanted{Interval: r.grid.step, Percentiles: configured.Percentiles, Objectives: g.Objectives})
			if all = append(all, p); p.plan.HasRequests() {
				serving = append(serving, p)
			}
		}
		for _, p := range serving {
			if len(serving) > 1 {
				p.prefix = source.ServiceName(p.targets[0].labels["job"]) + "/"
			}
		}
	}
	return all
}

// readEndpoints reads the guests' request and JVM metrics. Histograms have many
// series, so it takes as many rows at a time as keep their values few.
func (r *reading) readEndpoints(ctx context.Context) error {
	const firstPage, pageValues = 64, 4 << 20
	programs := r.programs()
	if len(programs) == 0 {
		return nil
	}
	// Where a daemon measured a VM's services, it may have named them otherwise, and requests must not count twice.
	measured := map[*guest][]float64{}
	for _, g := range r.guests {
		measured[g] = r.grid.unknown()
		for _, c := range g.services {
			fillGaps(measured[g], c[series.Throughput])
		}
	}
	for first, rows := 0, firstPage; first < r.grid.rows; {
		page := r.grid.slice(first, min(r.grid.rows, first+rows))
		lines, err := r.readPage(ctx, programs, page)
		if err != nil {
			return err
		}
		for _, p := range programs {
			for row := range page.rows {
				if reading := p.measure(row, page.step); reading != nil {
					p.keep(reading, r.grid, first+row, !known(measured[p.guest][first+row]))
				}
			}
		}
		first, rows = first+page.rows, min(max(leastRows, pageValues/max(lines, 1)), 32*rows)
	}
	r.addUp(programs)
	return r.readAnswered(ctx)
}

// readPage asks once for each input that some programs share, and returns the number of results.
func (r *reading) readPage(ctx context.Context, programs []*program, page grid) (lines int, err error) {
	type use struct {
		*program
		*target
		input int
	}
	var uses []use
	for _, p := range programs {
		p.lines = nil
		for _, t := range p.targets {
			for i := range p.plan.Inputs {
				uses = append(uses, use{p, t, i})
			}
		}
	}
	for _, shared := range groupBy(uses, func(u use) string {
		in := u.plan.Inputs[u.input]
		return strings.Join(append([]string{in.Metric, u.scrape.String()}, in.By...), "\x00")
	}) {
		var targets []*target
		byKey := map[string]use{}
		for _, u := range shared {
			targets, byKey[r.keyOf(u.labels)] = append(targets, u.target), u
		}
		in := shared[0].plan.Inputs[shared[0].input]
		b := r.builderFor(targets).keeping(r.guestLabels()...).keeping(in.By...)
		expression, scale := b.mean(in.Metric), 1.0
		if histogram, part, ok := r.nativePart(in.Metric); ok {
			expression, scale = b.nativeRate(histogram, part), page.step.Seconds()
		} else if in.Counter {
			expression, scale = b.rate(in.Metric), page.step.Seconds()
		}
		streams, err := r.evaluate(ctx, queryFor(in.Metric, expression), page)
		if err != nil {
			return 0, err
		}
		lines += len(streams)
		for _, s := range streams {
			if u, ok := byKey[r.keyOf(s.labels)]; ok {
				u.program.add(u.input, s, scale)
			}
		}
	}
	return lines, nil
}

func (p *program) add(input int, s stream, scale float64) {
	key := p.plan.Inputs[input].Metric + "\x00" + s.labels.key()
	slot, seen := p.slots[key]
	if !seen {
		slot = p.meter.Slot(input, func(label string) string { return s.labels[label] })
		p.slots[key] = slot
	}
	if slot != nil {
		p.lines = append(p.lines, line{slot, s.values, scale, number(s.labels[bucketLow]), number(s.labels[bucketHigh])})
	}
}

func number(text string) float64 {
	if v, err := strconv.ParseFloat(text, 64); err == nil {
		return v
	}
	return unknown()
}

// measure returns what one row of the page says, or nil if the program was not scraped then.
func (p *program) measure(row int, step time.Duration) *source.Reading {
	scraped := false
	for _, l := range p.lines {
		switch v := l.values[row] * l.scale; {
		case !known(v):
			continue
		case known(l.high):
			l.slot.AddBucket(l.low, l.high, v)
		default:
			l.slot.Add(v)
		}
		scraped = true
	}
	if !scraped {
		return nil
	}
	reading := source.NewReading()
	p.meter.Report(reading, step.Seconds())
	return reading
}

func (p *program) keep(reading *source.Reading, g grid, row int, withServices bool) {
	put := func(into columns, values source.Values) {
		for metric, v := range values {
			if into[metric] == nil {
				into[metric] = g.unknown()
			}
			into[metric][row] = v
		}
	}
	if put(p.own, reading.VM); !withServices {
		return
	}
	var waiting []string
	for service, values := range reading.Services {
		if p.guest.serviceFilter.admitted[p.prefix+service] {
			put(p.guest.of(p.prefix+service), values)
		} else if values[series.Workload] > 0 && !p.guest.serviceFilter.refused[p.prefix+service] {
			waiting = append(waiting, service)
		}
	}
	slices.SortFunc(waiting, func(a, b string) int {
		return cmp.Or(cmp.Compare(reading.Services[b][series.Workload], reading.Services[a][series.Workload]), strings.Compare(a, b))
	})
	for _, service := range waiting {
		if into := p.guest.of(p.prefix + service); into != nil {
			put(into, reading.Services[service])
		}
	}
}

// addUp gives each VM the sum of its programs' threads, heaps and so on.
func (r *reading) addUp(programs []*program) {
	sums := map[*guest]columns{}
	for _, p := range programs {
		if sums[p.guest] == nil {
			sums[p.guest] = columns{}
		}
		for metric, values := range p.own {
			for row, earlier := range sums[p.guest][metric] {
				if known(earlier) && known(values[row]) {
					sums[p.guest][metric][row] += values[row]
				}
			}
			sums[p.guest].fill(metric, values)
		}
	}
	for g, c := range sums {
		for _, metric := range slices.Sorted(maps.Keys(c)) {
			g.own.fill(metric, c[metric])
		}
	}
}

// readAnswered finds the rows in which every scrape of an endpoint failed.
func (r *reading) readAnswered(ctx context.Context) error {
	targets, byKey := r.guestTargets(nil)
	for _, group := range byScrape(targets, nil) {
		b := r.builderFor(group).keeping(r.guestLabels()...)
		up := b.aggregate("max", over("max_over_time", b.selector("up"), max(b.step, b.scrape*3/2)))
		err := r.run(ctx, []query{queryFor(answered, up)}, func(_ string, s stream) {
			if g := byKey[r.keyOf(s.labels)]; g != nil {
				g.own.fill(answered, s.values)
				for row, v := range s.values {
					if v == 0 {
						g.own[answered][row] = 0
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
