package capacity

import (
	"fmt"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

const erraticNote = "Response times often differ from the model's by a factor of two or more, so something other than CPUs and threads decides them."

func learningNote() string {
	return fmt.Sprintf("Still learning: it needs %d intervals with traffic.", queueing.MinRows)
}

// countsVCPUs reports whether the model can tell what a number of vCPUs is worth.
func (m *model) countsVCPUs() bool {
	return m.Fit.HasLimit && m.Capacity != queueing.Unknown || m.Fit.HasCPU && m.Scale == 1
}

// caveats says what the model had to do without.
func (g *guest) caveats() []string {
	m := g.model
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case m.Capacity == queueing.Unknown:
		note("%s, so the data cannot say where the CPU saturates. The answer holds only if it does not.", m.blindness())
	case m.Capacity == queueing.Inferred && m.Fit.HasCPU && m.Fit.HasLimit:
		note("Response times show that the VM fills up at %.0f%% of its CPU limit, and the answer follows them.", 100/m.Scale)
	case m.Capacity == queueing.Inferred:
		note("There is no %s series, so the capacity is inferred from how response time rose with load.", m.missing())
	}
	if m.erratic {
		notes = append(notes, erraticNote)
	}
	for _, d := range m.Dependencies {
		if d.Inferred {
			note("%s is taken to depend on %s, whose CPU follows its workload.", m.Name, d.Name)
		}
		if d.CPULimit == 0 {
			note("There is no %s series, so the data cannot say when %s saturates.", series.Join(d.Name, "", series.CPULimit), d.Name)
		}
	}
	notes = append(notes, g.unmeasured()...)
	if m.Fit.Changed {
		note("The VM's behaviour changed, so the model rests on the %d intervals since.", m.Fit.Rows)
	}
	return notes
}

// missing names the series that would give the CPU's capacity.
func (m *model) missing() series.Name {
	if m.Fit.HasCPU {
		return series.Join(m.Name, "", series.CPULimit)
	}
	return series.Join(m.Name, "", series.CPU)
}

func (m *model) blindness() string {
	if !m.timed() {
		return fmt.Sprintf("There is no %s series and no response time was measured", m.missing())
	}
	return fmt.Sprintf("There is no %s series and response time did not rise with load", m.missing())
}

func (m *model) timed() bool {
	return slices.ContainsFunc(m.Services, func(s queueing.Service) bool { return s.Timed })
}

// dependency returns the position of a VM in Dependencies, or -1.
func (m *model) dependency(vm string) int {
	return slices.IndexFunc(m.Dependencies, func(d queueing.Dependency) bool { return d.Name == vm })
}

// unmeasured has a note for each declared dependency that the model lacks.
func (g *guest) unmeasured() []string {
	var notes []string
	for _, vm := range g.DependsOn {
		if g.model.dependency(vm) < 0 {
			notes = append(notes, fmt.Sprintf("The dependency on %s is left out, since %s has too few readings or none.", vm, series.Join(vm, "", series.CPU)))
		}
	}
	return notes
}
