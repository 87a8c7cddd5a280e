package capacity

import (
	"fmt"
	"slices"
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
		var rows int
		for i := range h.guests {
			rows += 1 + len(h.guests[i].services)
		}
		h.headroom = make([]Headroom, 0, rows)
		for i := range h.guests {
			h.headroom = append(h.headroom, h.guests[i].withAdvice(h.guests[i].headroom())...)
		}
	})
	return h.headroom
}

// withAdvice adds the weekly peak and the dates to a VM's rows.
func (g *guest) withAdvice(rows []Headroom) []Headroom {
	if g.advice == nil || g.Remote {
		return rows
	}
	shortages := g.advice.shortages()
	if len(rows) == 0 {
		if len(shortages) == 0 {
			return nil
		}
		return []Headroom{{VM: g.Name, RunsOut: shortages, Note: "It has no services."}}
	}
	whole := &rows[0]
	whole.RunsOut = shortages
	var total float64
	for i, limit := range g.advice.peaks() {
		peak := limit.PeakHeadroom
		if total += peak.Workload; peak.Limit == "" {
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
	v := g.viewOf(g.recent)
	rows := append([]Headroom{{}}, v.headroom()...)
	whole, total := &rows[0], floats.Sum(v.Workload)
	var notes []string
	switch {
	case slices.ContainsFunc(rows, func(r Headroom) bool { return r.Known }):
		notes = slices.Concat(v.mismatchNotes(), g.missingDependencyNotes(), g.declaredObjectiveNotes())
		if g.model.Capacity == queueing.Inferred {
			notes = append(notes, "The capacity is inferred from response times.")
		}
	case total == 0:
		notes = []string{"No recent traffic."}
	case g.model.Capacity == queueing.Unknown:
		notes = []string{g.model.whyCapacityIsUnknown() + "."}
	default:
		notes = []string{"The recent requests cost no CPU that could be measured."}
	}
	for i := range rows[1:] {
		r := &rows[1+i]
		r.VM, r.MaxWorkload = g.Name, r.Factor*r.Workload
		if r.Known && (r.Workload > 0 || v.measured[i].isDown()) && (!whole.Known || r.Factor < whole.Factor) {
			*whole = *r
		}
	}
	if load := g.model.Load(v.Workload) * whole.Factor; load > mostExtrapolation {
		notes = append(notes, fmt.Sprintf("That is %.0f times the highest load seen, so something that is not measured may well run out sooner.", load))
	}
	shared := strings.Join(notes, " ")
	for i := range rows {
		rows[i].Note = strings.TrimSpace(rows[i].Note + " " + shared)
	}
	whole.VM, whole.Service, whole.Workload, whole.MaxWorkload = g.Name, "", total, whole.Factor*total
	return rows
}

// headroom returns, for each service, the multiple of the situation's load at which it misses an objective or the VM saturates.
func (v *view) headroom() []Headroom {
	rows := make([]Headroom, len(v.model.Services))
	for i, s := range v.model.Services {
		rows[i].Service, rows[i].Workload = s.Name, v.Workload[i]
		if v.measured[i].isDown() {
			rows[i].Known, rows[i].Limit, rows[i].Note = true, series.Availability, "The service is down."
		}
	}
	if floats.Sum(v.Workload) == 0 {
		return rows
	}
	b := bisection{view: v, rows: rows, conditions: v.Scaled(1)}
	top := v.model.saturatingFactor(&v.Conditions)
	if top > 0 {
		b.solve(top)
		for i := range rows {
			b.record(objective{service: i, metric: Saturation}, top)
		}
	} else if load := v.model.Load(v.Workload); load > 0 {
		top = max(1, mostExtrapolation/load)
	}
	// More load does not lower throughput until the VM saturates.
	objectives := slices.DeleteFunc(v.objectives(), func(o objective) bool { return o.metric == series.Throughput })
	missed, _ := b.split(objectives, top)
	always, met := b.split(missed, 0)
	for _, o := range always {
		rows[o.service].Known, rows[o.service].Factor, rows[o.service].Limit = true, 0, o.metric
		rows[o.service].Resource, rows[o.service].Extrapolated, rows[o.service].Note = "", false, "The objective is missed at any load."
	}
	b.narrow(met, 0, top)
	return rows
}

// bisection finds where objectives come to be missed. They share each solution for as long as they can.
type bisection struct {
	*view
	rows       []Headroom
	conditions queueing.Conditions
	solution   queueing.Solution
}

func (b *bisection) solve(factor float64) {
	floats.ScaleTo(b.conditions.Workload, factor, b.Workload)
	b.model.Solve(&b.conditions, &b.solution)
}

// split reorders the objectives into those that are missed at a factor, and those that are met.
func (b *bisection) split(objectives []objective, factor float64) (missed, met []objective) {
	b.solve(factor)
	uncertainty := b.model.loadUncertainty(b.conditions.Workload)
	var n int
	for i, o := range objectives {
		if b.misses(&b.solution, uncertainty, o) {
			objectives[i], objectives[n] = objectives[n], o
			n++
		}
	}
	return objectives[:n], objectives[n:]
}

// narrow takes objectives that are met at low and missed at high.
func (b *bisection) narrow(objectives []objective, low, high float64) {
	const precision, least = 0.005, 1e-6
	if len(objectives) == 0 {
		return
	}
	middle := (low + high) / 2
	missed, met := b.split(objectives, middle)
	if high-low > precision*high+least {
		b.narrow(missed, low, middle)
		b.narrow(met, middle, high)
		return
	}
	for _, o := range objectives {
		b.record(o, low)
	}
}

// record keeps a limit that the present solution is at, if it is the service's lowest.
func (b *bisection) record(o objective, factor float64) {
	if r := &b.rows[o.service]; !r.Known || factor < r.Factor {
		r.Known, r.Factor, r.Limit, r.Resource = true, factor, o.metric, b.model.bottleneck(&b.solution, o.service)
		r.Extrapolated = b.distance(&b.conditions, b.solution.Utilisation) > 0
	}
}
