package incident

import (
	"math"

	"qosd/series"
)

// fewRequests is the fewest that an interval needs before it counts as an outage that all of them failed or were absent.
const fewRequests = 5

// shortInterval is the length in seconds below which one bad interval never opens an incident by itself.
const shortInterval = 25

// An anomaly that is less than mildFactor times its baseline must last longer on a host with many series.
const mildFactor = 2.5

// Verdict is what the engine says of a QoS in an interval. The zero value is that it is healthy.
type Verdict struct {
	Anomaly  bool
	Job      bool    // a recurring job is running, and may slow it
	Learning bool    // it cannot be judged
	Baseline float64 // of an anomaly
}

// Verdicts are those on one interval.
type Verdicts map[series.Name]Verdict

// watchedVM holds the watches of one VM.
type watchedVM struct {
	name       string
	callees    []*watchedVM
	qos, waits []*watch
	services   [][]*watch // qos by service, with the response time first
	presence   presence
	cpu        watch

	cpuLimit, diskRequests, queueWait *series.Column

	// In this interval:
	inJob    bool // a recurring job runs that slows its services, or those of a caller
	shortage shortage
}

// detector finds the series that are bad in an interval.
type detector struct {
	window  *series.Window
	version int
	vms     []*watchedVM
	byName  map[string]*watchedVM
	watches map[series.Name]*watch
	bad     []*watch // in this interval
}

// sync gives each QoS and wait of the host a watch, and brings objectives and dependencies up to date.
func (d *detector) sync(h Host) {
	if d.window != h.Window || d.version != h.Window.Version() {
		old := d.watches
		*d = detector{window: h.Window, version: h.Window.Version(), byName: map[string]*watchedVM{}, watches: map[series.Name]*watch{}}
		for _, name := range h.vmNames() {
			d.byName[name] = d.watchVM(h, name, old)
			d.vms = append(d.vms, d.byName[name])
		}
	}
	// The more series there are, the more often chance makes one of them mildly bad for a while.
	patience := max(1, math.Log10(float64(len(d.watches)))-0.8)
	for _, vm := range d.vms {
		described := h.describe(vm.name)
		vm.callees = vm.callees[:0]
		for _, name := range described.DependsOn {
			if callee := d.byName[name]; callee != nil {
				vm.callees = append(vm.callees, callee)
			}
		}
		for _, w := range vm.qos {
			w.mildDiscount = patience
			var ok bool
			if w.objective, ok = described.Objective(w.name.Service(), w.metric.Name); !ok {
				w.objective = math.NaN()
			}
		}
	}
}

func (d *detector) watchVM(h Host, name string, old map[series.Name]*watch) *watchedVM {
	column := func(metric string) *series.Column { return h.Window.Column(series.Join(name, "", metric)) }
	vm := &watchedVM{
		name: name, presence: h.presenceOf(name),
		cpuLimit: column(series.CPULimit), diskRequests: column(series.DiskRequests), queueWait: column(series.QueueWait),
	}
	vm.cpu.reading = h.read(series.Join(name, "", series.CPU))
	add := func(s series.Name) *watch {
		w := old[s]
		if w == nil {
			w = &watch{objective: math.NaN()}
		}
		w.reading, w.arrivals, d.watches[s] = h.read(s), h.arrivals(s), w
		return w
	}
	for _, s := range h.seriesOf(name) {
		if h.Declared.Role(s.Metric()) == series.QoS {
			vm.qos = append(vm.qos, add(s))
		}
	}
	vm.services = byService(vm.qos)
	for _, s := range starvationThresholds() {
		if column(s.metric) != nil {
			w := add(series.Join(name, "", s.metric))
			w.thresholds, vm.waits = &s, append(vm.waits, w)
		}
	}
	return vm
}

// judge returns the watches that are bad in a row. Sources is nil for a trace or for stored history.
func (d *detector) judge(h Host, row int, verdicts Verdicts, sources []series.Source) []*watch {
	d.bad = d.bad[:0]
	t := h.Window.Time(row).UTC()
	note := func(w *watch, reason Reason, value, weight float64) {
		if weight == 0 {
			w.fade(!math.IsNaN(value))
			return
		}
		w.baselineAt(h, row)
		w.addBad(t, reason, value, weight)
		d.bad = append(d.bad, w)
	}
	d.findJobs(verdicts)
	for _, vm := range d.vms {
		vm.shortage = vm.ownShortage(h, row)
		for _, w := range vm.waits {
			value := w.at(row)
			weight := vm.waitWeight(h, w, row, value)
			if note(w, Starved, value, weight); weight > 0 {
				vm.shortage = newShortage
			}
		}
	}
	seconds, down := h.seconds(row), endpointsDown(sources)
	for _, vm := range d.vms {
		short := vm.shortage
		for _, callee := range vm.callees {
			short = max(short, callee.shortage)
		}
		named, isDown := down[vm.name]
		silent := vm.silent(h, row, isDown || sources == nil, named)
		for _, w := range vm.qos {
			if value := w.at(row); !math.IsNaN(value) {
				reason, weight := w.judge(h, row, value, w.arrivals.At(row)*seconds, short, verdicts[w.name])
				if seconds < shortInterval {
					weight = min(weight, strongWeight)
				}
				note(w, reason, value, weight)
			} else if silent[w] {
				note(w, Silent, value, strongWeight)
			} else {
				note(w, "", value, 0)
			}
		}
	}
	return d.bad
}

// judge returns why a value of a QoS is bad and the weight of that, which is 0 if it is not.
func (w *watch) judge(h Host, row int, value, requests float64, short shortage, verdict Verdict) (reason Reason, weight float64) {
	m := w.metric
	surprise := func(than float64) float64 { return w.weigh(w.baselineAt(h, row), value, than, requests) }
	if m.Basis == series.ShareOfRequests && value == 0 && w.baselineAt(h, row).usual != 0 {
		switch {
		case !(requests > 0): // nothing even arrives
			return Down, strongWeight
		case requests >= fewRequests:
			return Down, surprise(ifNaN(w.baseline.usual, 1))
		}
	}
	if (value-w.objective)*m.Direction.Sign() > 0 && h.Declared.Misses(m.Name, value, w.objective) {
		reason, weight = Missed, surprise(w.objective)
	}
	switch {
	case verdict.Anomaly:
		// After a slow drift or other faults, the engine knows better what is usual than the latest rows do.
		if !m.Matters(value, w.baselineAt(h, row).usual) && !w.frozen && w.weight == 0 {
			w.baseline.usual = ifNaN(verdict.Baseline, w.baseline.usual)
		}
		anomalous := max(moderateWeight, surprise(verdict.Baseline))
		if worseBy(*m, value, verdict.Baseline) < math.Log(mildFactor) {
			anomalous /= w.mildDiscount
		}
		return moreSevere(Anomaly, reason), max(weight, anomalous)
	case m.Basis == series.RateOfRequests || m.Basis == series.ShareOfRequests && value == 1:
	case short == usualShortage && !verdict.Learning && w.exceeds(h, row, value, 2):
		return moreSevere(Starved, reason), max(weight, slightWeight)
	case short == newShortage && w.exceeds(h, row, value, 2): // no anomaly, since the shortage explains it, but users still suffer
		return moreSevere(Starved, reason), max(weight, moderateWeight, surprise(w.baseline.usual))
	case verdict.Learning && w.exceeds(h, row, value, 3):
		return moreSevere(Anomaly, reason), max(weight, min(strongWeight, surprise(w.baseline.usual)))
	}
	return reason, weight
}

// exceeds reports whether a value is so many times worse than usual, and well outside the usual spread.
func (w *watch) exceeds(h Host, row int, value, times float64) bool {
	// Most values are ordinary, and an older baseline is enough to tell.
	if h.rowNumber(row)-w.takenAt < 8*baselineLife && !math.IsNaN(w.baseline.usual) && w.takenAt > 0 && !w.metric.Matters(value, w.baseline.usual) {
		return false
	}
	b := w.baselineAt(h, row)
	return w.metric.Matters(value, b.usual) && worseBy(*w.metric, value, b.usual) >= max(math.Log(times), 3*b.spread)
}
