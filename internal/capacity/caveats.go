package capacity

import (
	"fmt"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

// noteList gathers the sentences that go with an answer.
type noteList struct{ notes []string }

func (l *noteList) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func learningNote() string {
	return fmt.Sprintf("Still learning: it needs %d intervals with traffic.", queueing.MinRows)
}

// highMisfit is the relative error from which an answer warns that the model explains little.
const highMisfit = 0.5

// countsVCPUs reports whether the model can tell what a number of vCPUs is worth.
func (m *model) countsVCPUs() bool {
	return m.Fit.HasLimit && m.Capacity != queueing.Unknown || m.Fit.HasCPU && m.Scale == 1
}

// caveats says what the model had to do without.
func (g *guest) caveats() []string {
	m := g.model
	var l noteList
	switch {
	case m.Capacity == queueing.Unknown:
		l.note("%s, so the data cannot say where the CPU saturates. The answer holds only if it does not.", m.whyCapacityIsUnknown())
	case m.Capacity == queueing.Inferred && m.Fit.HasCPU && m.Fit.HasLimit:
		l.note("Response times show that the VM fills up at %.0f%% of its CPU limit, and the answer follows them.", 100/m.Scale)
	case m.Capacity == queueing.Inferred:
		l.note("There is no %s series, so the capacity is inferred from how response time rose with load.", m.missingCPUSeries())
	}
	if slices.ContainsFunc(m.Services, func(s queueing.Service) bool { return s.Unexplained.Misfit > highMisfit }) {
		l.note("Response times scatter widely at any one load, so something other than load and limits decides much of them.")
	}
	if m.Outside > 0 {
		l.note("Requests use more CPU than their response times cover. They queue before the server's timer starts, so users wait longer than this shows as the CPU fills.")
	}
	for _, d := range m.Dependencies {
		if d.Inferred {
			l.note("%s is taken to depend on %s, whose CPU follows its workload.", m.Name, d.Name.VM())
		}
		if d.Limit == 0 {
			l.note("There is no %s series, so the data cannot say when %s saturates.", d.Name+series.LimitSuffix, d.Name.VM())
		}
	}
	l.notes = slices.Concat(l.notes, g.missingDependencyNotes(), g.declaredObjectiveNotes())
	if m.Fit.Changed {
		l.note("The VM's behaviour changed, so the model rests on the %d intervals since.", m.Fit.Rows)
	}
	return l.notes
}

// missingCPUSeries names the series that would give the CPU's capacity.
func (m *model) missingCPUSeries() series.Name {
	if m.Fit.HasCPU {
		return series.Join(m.Name, "", series.CPULimit)
	}
	return series.Join(m.Name, "", series.CPU)
}

func (m *model) whyCapacityIsUnknown() string {
	if !m.timed() {
		return fmt.Sprintf("There is no %s series and no response time was measured", m.missingCPUSeries())
	}
	return fmt.Sprintf("There is no %s series", m.missingCPUSeries())
}

func (m *model) timed() bool {
	return slices.ContainsFunc(m.Services, func(s queueing.Service) bool { return s.Timed })
}

// station returns the position of a resource in Dependencies, or -1.
func (m *model) station(vm, metric string) int {
	return slices.IndexFunc(m.Dependencies, func(d queueing.Dependency) bool { return d.Name == series.Join(vm, "", metric) })
}

// dependency returns the position of a VM's CPU in Dependencies, or -1.
func (m *model) dependency(vm string) int { return m.station(vm, series.CPU) }

// mismatchNotes says where the measurements differ from what the model alone would give.
func (v *view) mismatchNotes() (notes []string) {
	var names []string
	for i, a := range v.adjustments {
		if a.worseThanModel {
			names = append(names, v.model.Services[i].Name)
		}
	}
	if len(names) > 0 {
		notes = append(notes, fmt.Sprintf("At present, load and limits do not explain how badly %s is doing. The answer takes that to last.", list(names)))
	}
	if v.hidesDemand() {
		notes = append(notes, fmt.Sprintf("%s is full at present, which hides the demand: with more capacity, more load may come.", v.model.Bottleneck(&v.start)))
	}
	return notes
}

// limitNotes says what limits a prediction for a workload, and how sure that is.
func (v *view) limitNotes(p Prediction, workload []float64) []string {
	m := v.model
	switch {
	case p.Saturated && p.Utilisation < m.loadUncertainty(workload):
		return []string{fmt.Sprintf("The load needs about %.0f%% of %s. The data cannot say whether that is an overload, so plan by the top of the band.", 100*p.Utilisation, p.Bottleneck)}
	case p.Saturated:
		return []string{fmt.Sprintf("The load needs %.0f%% of the capacity, and %s runs out first. "+
			"Queues would grow until clients give up, so the response time is only an order of magnitude.", 100*p.Utilisation, p.Bottleneck)}
	case p.Bottleneck == Unmeasured:
		return []string{"Response time rises with load while every measured resource has room. The limit is elsewhere, such as a lock or a backend, so more vCPUs will not lift it."}
	case m.Fit.Utilisation < busyEnough && m.Load(workload) > 1.2:
		return []string{"No measured resource has been busy, so the first limit may be one that is not measured. The top of the band allows for that."}
	}
	return nil
}

// missingDependencyNotes has a note for each declared dependency that the model lacks.
func (g *guest) missingDependencyNotes() []string {
	var notes []string
	for _, vm := range g.DependsOn {
		if g.model.dependency(vm) < 0 {
			notes = append(notes, fmt.Sprintf("The dependency on %s is left out, since %s has too few readings or none.", vm, series.Join(vm, "", series.CPU)))
		}
	}
	return notes
}

// declaredObjectiveNotes has a note for the objectives for declared QoS, which only sizing covers.
func (g *guest) declaredObjectiveNotes() []string {
	var metrics []string
	for _, o := range g.Objectives {
		if _, ok := g.declared[o.Metric]; ok && g.record != nil &&
			slices.ContainsFunc(g.record.Columns, func(c column) bool { return c.Metric == o.Metric }) {
			metrics = append(metrics, o.Metric)
		}
	}
	if len(metrics) == 0 {
		return nil
	}
	slices.Sort(metrics)
	return []string{fmt.Sprintf("The objectives for %s are left out, since a declared QoS is not predicted. They may be missed sooner.", list(slices.Compact(metrics)))}
}
