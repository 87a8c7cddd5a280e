package engine

import (
	"slices"

	"qosd/internal/model"
	"qosd/series"
)

// near reports whether all of a VM's series may bear on a target.
func (t *target) near(e *Engine, g *guest) bool {
	return e.options.AllInputs || g == t.guest || slices.Contains(e.describe(t.guest.name).DependsOn, g.name)
}

// candidate is a series that may be an input.
type candidate struct {
	*series.Column
	neighbour bool // its VM only shares the host
}

// candidates appends the series that may be a target's inputs: those of its own
// VM and of the VMs that it depends on, the host's, and its neighbours' CPU and I/O.
func (t *target) candidates(e *Engine, found []candidate) []candidate {
	for _, g := range e.guests {
		columns, neighbour := g.columns, !t.near(e, g) && g.name != series.Host
		if neighbour {
			if columns = g.contending; e.vms[g.name].Remote {
				continue
			}
		}
		for _, c := range columns {
			role := e.options.Declared.Role(c.Name.Metric())
			// The QoS of other services in its VM share its causes, and only cost time.
			sibling := role == series.QoS && g == t.guest && c.Name.Service() != t.service
			if c != t.column && c.Age() <= leastRows && role != series.Derived && !sibling {
				found = append(found, candidate{c, neighbour})
			}
		}
	}
	return found
}

// contends reports whether a series is a VM's use of something that guests share.
func contends(name series.Name) bool {
	switch name.Metric() {
	case series.CPU, series.DiskRead, series.DiskWrite, series.NetRx, series.NetTx:
		return name.Service() == ""
	}
	return false
}

// explanations returns the series that may explain a fault if it recurs with them. A
// symptom is none, and neither is a neighbour, which would show as a wait in the VM itself.
func (t *target) explanations(e *Engine) (columns []*series.Column) {
	for _, g := range e.guests {
		if g.name == series.Host || !t.near(e, g) {
			continue
		}
		for _, c := range g.columns {
			if m := e.options.Declared.Describe(c.Name.Metric()); m.Role != series.QoS && m.Role != series.Derived && !m.Symptom && c != t.column {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// resources returns the demands of the target's VM and service that queueing
// theory speaks of: whatever has a limit, the CPU, and requests in progress.
func (t *target) resources(e *Engine, lag, first int) []model.Resource {
	const most = 12
	found := make([]model.Resource, 0, most)
	for _, c := range t.guest.columns {
		if service := c.Name.Service(); (service != "" && service != t.service) || c == t.column {
			continue
		}
		m, limit := e.options.Declared.Describe(c.Name.Metric()), e.window.Column(c.Name+series.LimitSuffix)
		if m.Role != series.Control || (limit == nil && m.Unit != series.Cores && !m.Symptom) {
			continue
		}
		r := model.Resource{HoldsRequests: m.Symptom, Caches: m.Resource == series.MemoryResource}
		var varies bool
		r.Use, varies = model.NewInput(c, lag, first, e.window.Len())
		if limit != nil {
			r.Limit, r.LimitVaries = model.NewInput(limit, lag, first, e.window.Len())
		}
		if varies || r.LimitVaries {
			found = append(found, r)
		}
	}
	return slices.Clone(found[:min(len(found), most)]) // without the room to grow
}
