package capacity

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"qosd/queueing"
	"qosd/series"
)

// situationIn returns the VM as it was in a regime.
func (g *guest) situationIn(r *regime) situation {
	s := situation{Conditions: g.recent.Scaled(1), measured: make([]measurement, len(g.model.Services))}
	s.Workload, s.Cost, s.Batch, s.CPU = g.workloads(r), 0, 0, r.mean(colCPU)
	s.CPULimit, s.Threads = cmp.Or(r.mean(colCPULimit), s.CPULimit), cmp.Or(r.mean(colThreadsLimit), s.Threads)
	s.Steal = queueing.StealShare(s.CPU, r.mean(colSteal), s.CPULimit)
	for i, d := range g.model.Dependencies {
		s.Dependencies[i] = queueing.Remote{Limit: s.Dependencies[i].Limit, Other: d.Other}
	}
	for i, service := range g.model.Services {
		m := &s.measured[i]
		m.requests, m.failed = float32(r.Seconds*s.Workload[i]), float32(math.NaN())
		if v := r.at(g.record.find(service.Name, series.ResponseTime)); v.Mean > 0 {
			m.mean, m.relativeError = v.Mean, float32(math.Sqrt(float64(v.Variance/v.Count)))/v.Mean
		}
		for k, t := range service.Tails {
			m.tails[k] = r.at(g.record.find(service.Name, t.Metric)).Mean
		}
		if v := r.at(g.record.find(service.Name, series.Availability)); v.Count > 0 {
			m.failed = 1 - v.Mean
		}
	}
	g.model.accountForCPU(&s)
	return s
}

// regimeAt returns the most common of the regimes that are like a peak, or nil.
func (r *record) regimeAt(p peak) *regime {
	var best *regime
	var most float64
	for _, g := range r.Regimes {
		const width = 0.1 // in logarithms
		apart := math.Log(g.mean(colRate) / p.Rate)
		if cores := g.mean(colOccupancy); p.Cores > 0 {
			apart = math.Hypot(apart, math.Log(max(cores, 1e-6)/p.Cores))
		}
		if score := math.Sqrt(g.Seconds) / (1 + math.Pow(apart/width, 4)); score > most {
			best, most = g, score
		}
	}
	return best
}

// resized returns a situation's conditions at another size.
func (v *view) resized(size Size) queueing.Conditions {
	c := v.Scaled(1)
	if c.Threads = cmp.Or(float64(size.Threads), c.Threads); v.model.countsVCPUs() {
		c.CPULimit = cmp.Or(size.VCPUs, c.CPULimit)
	}
	return c
}

// peakLimit is a service's headroom at a weekly peak.
type peakLimit struct {
	PeakHeadroom
	at peak
}

// peakLimits returns each service's headroom at the worse of the VM's weekly peaks, with its present size.
func (g *guest) peakLimits(o *trends) (limits []peakLimit) {
	if g.model == nil {
		return nil
	}
	for _, p := range o.weeklyPeaks() {
		r := g.record.regimeAt(p)
		if r == nil {
			continue
		}
		v := g.viewOf(g.situationIn(r))
		total := floats.Sum(v.Workload)
		if total == 0 {
			continue
		}
		v.Conditions = v.resized(g.record.Size)
		floats.Scale(p.Rate/total, v.Workload)
		rows := v.headroom()
		if limits == nil {
			limits = make([]peakLimit, len(rows))
		}
		for i, row := range rows {
			if l := &limits[i]; l.Limit == "" || row.Known && row.Factor < l.Factor {
				*l = peakLimit{PeakHeadroom{unixTime(p.Time), row.Workload, row.Factor, row.Limit, row.Resource}, p}
			}
		}
	}
	return limits
}

// objectiveShortage returns the date on which growth uses up the headroom of the first service to miss an objective.
func (g *guest) objectiveShortage(o *trends, limits []peakLimit) []Shortage {
	var all []Shortage
	for i, l := range limits {
		if l.Limit == "" || l.Limit == Saturation || l.Factor == 0 || l.Workload == 0 {
			continue
		}
		s, ok := o.rate.reaches(l.Factor * l.at.Rate)
		if l.Resource == string(series.Join(g.Name, "", series.CPU)) && o.cores != nil {
			// This also follows requests that grow costlier.
			idle := min(g.model.Idle, l.at.Cores)
			if byCPU, found := o.cores.reaches(idle + l.Factor*(l.at.Cores-idle)); found && (!ok || byCPU.Date.Before(s.Earliest)) {
				s, ok = byCPU, true
			}
		}
		if ok {
			s.VM, s.What, s.Service, s.Metric = g.Name, MissedObjective, g.model.Services[i].Name, l.Limit
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Shortage) int { return a.Date.Compare(b.Date) })
	return all[:min(1, len(all))]
}

// predictPeak gives each service's QoS in the busiest regime, before and after. Where the
// load is one that was not seen, the model may find that the size is not enough.
func (s *sizing) predictPeak(r *Recommendation) {
	if s.model == nil || len(s.all) == 0 {
		return
	}
	s.notes = append(s.notes, s.missingDependencyNotes()...)
	if !s.model.timed() {
		s.note("No response time was measured, so the size rests on use alone.")
	}
	v := s.viewOf(s.situationIn(s.typicalPeak()))
	at := func(size Size) *outcome {
		c := v.resized(size)
		c.Batch *= s.scaling.cores
		return v.solve(c.Scaled(r.WorkloadFactor))
	}
	if r.Feasible && r.WorkloadFactor > 1 {
		s.findOtherLimits(r, at(Size{mostVCPUs, queueing.MaxThreads, 0}))
	}
	before, after := at(r.Current), at(r.Recommended)
	for i, service := range s.model.Services {
		if service.Timed {
			r.Services = append(r.Services, Change{service.Name, s.meanObjective(i), before.predict(i), after.predict(i)})
		}
	}
}

// typicalPeak returns the longest of the regimes that used nearly as much CPU as the busiest,
// or of those that were saturated, if that hid the demand. Steal does not count.
func (s *sizing) typicalPeak() *regime {
	candidates := slices.DeleteFunc(slices.Clone(s.all), func(d demand) bool { return !d.saturated })
	if !s.atLeast || len(candidates) == 0 {
		candidates = s.all
	}
	cores := func(d demand) float64 { return cmp.Or(d.mean(colCPU), d.used) }
	best := slices.MaxFunc(candidates, func(a, b demand) int { return cmp.Compare(cores(a), cores(b)) })
	least := cores(best) - max(0.15*cores(best), series.Describe(series.CPU).LeastChange)
	for _, d := range candidates {
		if cores(d) > least && d.Seconds > best.Seconds && d.mean(colRate) > 0 {
			best = d
		}
	}
	return best.regime
}

// findOtherLimits says what is still missed with ample vCPUs and threads.
func (s *sizing) findOtherLimits(r *Recommendation, ample *outcome) {
	if u := ample.central.Utilisation; u >= saturation {
		s.note("No size of this VM is enough for that load: %s would be at %.0f%%.", s.model.Bottleneck(&ample.central), 100*u)
		r.Feasible = false
	}
	for _, v := range ample.verdicts() {
		if r.Feasible && !v.Met && series.Describe(v.Metric).Basis == series.TimeOfRequests {
			s.note("No size of this VM meets the objective of %s for %s (%.3g s) at that load: with any number of vCPUs and threads it takes %.3g s.",
				v.Service, series.Describe(v.Metric).Title, v.Threshold, v.Value)
			r.Feasible = false
		}
	}
	if !r.Feasible {
		r.Recommended.VCPUs, r.Recommended.Threads = r.Current.VCPUs, r.Current.Threads
	}
}
