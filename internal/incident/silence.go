package incident

import (
	"math"
	"slices"

	"qosd/series"
)

// byService groups the watches of a VM's QoS. In each group the response time
// comes first, since it is the chart that people look at when a service stops answering.
func byService(qos []*watch) (groups [][]*watch) {
	index := map[string]int{}
	for _, w := range qos {
		i, seen := index[w.name.Owner()]
		switch {
		case !seen:
			index[w.name.Owner()], groups = len(groups), append(groups, []*watch{w})
		case w.metric.Name == series.ResponseTime:
			groups[i] = slices.Insert(groups[i], 0, w)
		default:
			groups[i] = append(groups[i], w)
		}
	}
	return groups
}

// endpointsDown has a key for each VM with an endpoint that could not be read, and lists the services behind it, if they are known.
func endpointsDown(sources []series.Source) map[string][]string {
	down := map[string][]string{}
	for _, s := range sources {
		if !s.Up && s.Kind != "libvirt" {
			down[s.VM] = append(down[s.VM], s.Services...)
		}
	}
	return down
}

// silent returns one watch for each service that did not answer while the VM ran: those that an endpoint
// which is down names and, if one may be down and the VM has no value for any service, all that answered before.
func (vm *watchedVM) silent(h Host, row int, mayBeDown bool, named []string) map[*watch]bool {
	all := mayBeDown && len(vm.qos) > 0 && vm.presence.silent(row)
	if !all && len(named) == 0 {
		return nil
	}
	silent := map[*watch]bool{}
	for _, service := range vm.services {
		silent[service[0]] = slices.Contains(named, service[0].name.Service()) || all && vm.wasAnswering(h, service, row)
	}
	return silent
}

// wasAnswering reports whether a service had values until its VM fell silent. If the history
// has had such gaps before, it may leave out idle intervals, so only a busy service counts.
func (vm *watchedVM) wasAnswering(h Host, service []*watch, row int) bool {
	if slices.ContainsFunc(service, func(w *watch) bool { return w.frozen || w.weight > 0 && w.reason.severity() >= Silent.severity() }) {
		return true
	}
	arrivals, recent := service[0].arrivals, rows{max(0, row-4*leastRows), row}
	answers := count(recent, func(row int) bool { return !math.IsNaN(arrivals.At(row)) })
	return !math.IsNaN(arrivals.At(row-1)) && answers >= leastRows &&
		(median(arrivals.At, recent)*h.seconds(row) >= fewRequests || count(baselineBefore(row), vm.presence.silent) == 0)
}
