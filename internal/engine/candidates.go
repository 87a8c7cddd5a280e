package engine

import (
	"slices"

	"qosd/selector"
	"qosd/series"
)

// candidates returns the series that may be a target's inputs: those of its own
// VM and of the VMs that it depends on, the host's, and its neighbours' CPU and I/O.
func (t *target) candidates(e *Engine) (columns []*series.Column) {
	depends := e.vms[t.guest.name].DependsOn
	for _, g := range e.guests {
		near := e.options.AllInputs || g == t.guest || g.name == series.Host || slices.Contains(depends, g.name)
		if !near && e.vms[g.name].Remote {
			continue
		}
		for _, c := range g.columns {
			if c == t.column || c.Age() > leastRows || (!near && !contends(c.Name)) {
				continue
			}
			switch e.options.Declared.Role(c.Name.Metric()) {
			case series.Derived:
			case series.QoS:
				// Its siblings' QoS share its causes, and only cost time.
				if e.options.AllInputs || g != t.guest || c.Name.Service() == t.service {
					columns = append(columns, c)
				}
			default:
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// contends reports whether a series is a VM's use of something that guests share.
func contends(name series.Name) bool {
	switch name.Metric() {
	case series.CPU, series.DiskRead, series.DiskWrite, series.NetRx, series.NetTx:
		return name.Service() == ""
	}
	return false
}

// leastLag is how fresh a value of a metric a question may read.
func (q *question) leastLag(role series.Role) int {
	if role == series.Control || role == series.Limit {
		return q.delay
	}
	return 1
}

// shelf holds the series that have been binned during one round of training, which targets share.
type shelf struct {
	binned map[shelfKey]*selector.Series
	spent  work
}

type shelfKey struct {
	column *series.Column
	rows   int
}

// get returns the last rows of a column, ready for selection.
func (s *shelf) get(c *series.Column, rows int) *selector.Series {
	key := shelfKey{c, rows}
	if s.binned[key] == nil {
		values := c.Values()
		s.binned[key] = selector.Prepare(values[len(values)-rows:])
		s.spent += 5 + work(rows)/30
	}
	return s.binned[key]
}

// resources returns the demands of the target's VM and service that queueing
// theory speaks of: whatever has a limit, the CPU, and requests in progress.
func (t *target) resources(e *Engine, delay, first int) (found []resource) {
	for _, c := range t.guest.columns {
		metric, service := c.Name.Metric(), c.Name.Service()
		if (service != "" && service != t.service) || e.options.Declared.Role(metric) != series.Control || c == t.column {
			continue
		}
		limit := e.window.Column(c.Name + series.LimitSuffix)
		if limit == nil && metric != series.CPU && metric != series.Steal && !holdsRequests(metric) {
			continue
		}
		var r resource
		var varies bool
		r.Use, varies = newInput(c, delay, first)
		if limit != nil {
			r.Limit, r.LimitVaries = newInput(limit, delay, first)
		}
		if varies || r.LimitVaries {
			found = append(found, r)
		}
	}
	const most = 12
	return found[:min(len(found), most)]
}
