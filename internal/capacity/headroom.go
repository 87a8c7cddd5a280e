package capacity

import (
	"cmp"
	"strings"

	"gonum.org/v1/gonum/floats"

	"qosd/queueing"
	"qosd/series"
)

// Headroom lists each VM, followed by its services, in order of name. It is
// worked out on the first call. The caller must not change the result.
func (h *Host) Headroom() []Headroom {
	if h == nil {
		return nil
	}
	h.once.Do(func() {
		h.headroom = []Headroom{}
		for i := range h.guests {
			h.headroom = append(h.headroom, h.guests[i].withPlan(h.guests[i].headroom())...)
		}
	})
	return h.headroom
}

// withPlan adds the weekly peak and the dates to a VM's rows.
func (g *guest) withPlan(rows []Headroom) []Headroom {
	if g.plan == nil || g.Remote {
		return rows
	}
	shortages := g.plan.shortages()
	if len(rows) == 0 {
		if len(shortages) == 0 {
			return nil
		}
		return []Headroom{{VM: g.Name, RunsOut: shortages, Note: "It has no services."}}
	}
	whole := &rows[0]
	whole.RunsOut = shortages
	var total float64
	for i, peak := range g.plan.peak() {
		if total += peak.Workload; peak.Limit == "" || 1+i >= len(rows) {
			continue
		}
		rows[1+i].Peak = &peak
		if whole.Peak == nil || peak.Factor < whole.Peak.Factor {
			whole.Peak = new(peak)
		}
	}
	if whole.Peak != nil {
		whole.Peak.Workload = total
	}
	return rows
}

func (g *guest) headroom() []Headroom {
	if len(g.services) == 0 {
		return nil
	}
	if g.model == nil {
		return []Headroom{{VM: g.Name, Note: learningNote()}}
	}
	rows := make([]Headroom, 1+len(g.model.Services))
	whole, services := &rows[0], rows[1:]
	total := floats.Sum(g.recent.Workload)
	top := g.model.saturatingFactor(&g.recent)
	var note string
	switch {
	case total == 0:
		note = "No recent traffic."
	case g.model.Capacity == queueing.Unknown:
		note = g.model.blindness() + "."
	case g.model.erratic:
		note = erraticNote
	case top == 0:
		note = "The recent requests cost no CPU that could be measured."
	default:
		g.findLimits(services, top)
		notes := g.unmeasured()
		if g.model.Capacity == queueing.Inferred {
			notes = append(notes, "The capacity is inferred from response times.")
		}
		note = strings.Join(notes, " ")
	}
	*whole = Headroom{Note: note}
	for i := range services {
		r := &services[i]
		r.VM, r.Service, r.Workload = g.Name, g.model.Services[i].Name, g.recent.Workload[i]
		r.MaxWorkload = r.Factor * r.Workload
		r.Note = cmp.Or(r.Note, note)
		if r.Known && r.Workload > 0 && (!whole.Known || r.Factor < whole.Factor) {
			*whole = *r
		}
	}
	whole.VM, whole.Service, whole.Workload, whole.MaxWorkload = g.Name, "", total, whole.Factor*total
	return rows
}

// target is what one service must meet. A zero asks for nothing.
type target struct {
	service                    int
	responseTime, availability float64
}

func (g *guest) targets() []target {
	targets := make([]target, len(g.model.Services))
	for i, s := range g.model.Services {
		targets[i].service = i
		targets[i].availability, _ = g.Objective(s.Name, series.Availability)
		if s.Timed {
			targets[i].responseTime = g.objective(i)
		}
	}
	return targets
}

func (m *model) tooSlow(s *queueing.Solution, t target) bool {
	return t.responseTime > 0 && m.responseTime(s, t.service) > t.responseTime
}

// findLimits fills in the factor at which each service misses an objective, at most top, where the VM saturates.
func (g *guest) findLimits(rows []Headroom, top float64) {
	b := bisection{guest: g, rows: rows, conditions: g.recent.Scaled(1)}
	b.solve(top)
	var slow []target
	for _, t := range g.targets() {
		switch {
		case g.model.Services[t.service].Availability < t.availability:
			rows[t.service] = missedAnyway(series.Availability)
		case g.model.tooSlow(&b.solution, t):
			slow = append(slow, t)
		default:
			b.record(t, top, Saturation)
		}
	}
	missed, met := b.split(slow, 0)
	for _, t := range missed {
		rows[t.service] = missedAnyway(series.ResponseTime)
	}
	b.narrow(met, 0, top)
}

func missedAnyway(metric string) Headroom {
	return Headroom{Known: true, Limit: metric, Note: "The objective is missed at any load."}
}

// bisection finds where services become too slow. They share each solution for as long as they can.
type bisection struct {
	*guest
	rows       []Headroom
	conditions queueing.Conditions
	solution   queueing.Solution
}

func (b *bisection) solve(factor float64) {
	floats.ScaleTo(b.conditions.Workload, factor, b.recent.Workload)
	b.model.Solve(&b.conditions, &b.solution)
}

// split reorders the targets into those that are missed at a factor, and those that are met.
func (b *bisection) split(targets []target, factor float64) (missed, met []target) {
	b.solve(factor)
	var n int
	for i, t := range targets {
		if b.model.tooSlow(&b.solution, t) {
			targets[i], targets[n] = targets[n], t
			n++
		}
	}
	return targets[:n], targets[n:]
}

// narrow takes targets that are met at low and missed at high.
func (b *bisection) narrow(targets []target, low, high float64) {
	const precision, least = 0.005, 1e-6
	if len(targets) == 0 {
		return
	}
	middle := (low + high) / 2
	missed, met := b.split(targets, middle)
	if high-low > precision*high+least {
		b.narrow(missed, low, middle)
		b.narrow(met, middle, high)
		return
	}
	for _, t := range targets {
		b.record(t, low, series.ResponseTime)
	}
}

func (b *bisection) record(t target, factor float64, limit string) {
	b.rows[t.service] = Headroom{
		Known: true, Factor: factor, Limit: limit, Resource: b.model.bottleneck(&b.solution),
		Extrapolated: b.distance(&b.conditions, b.solution.Utilisation) > 0,
	}
}
