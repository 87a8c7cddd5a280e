package incident

import "qosd/series"

// shortage says how far a lack of resources can be why a service is slow.
type shortage int

const (
	noShortage    shortage = iota
	usualShortage          // the VM is as busy as ever, so its queues come and go by chance
	newShortage
)

// findJobs marks the VMs whose services a recurring job slows, and those that they call.
func (d *detector) findJobs(verdicts Verdicts) {
	for _, vm := range d.vms {
		vm.inJob = false
	}
	for name, verdict := range verdicts {
		if vm := d.byName[name.VM()]; verdict.Job && vm != nil {
			vm.inJob = true
			for _, callee := range vm.callees {
				callee.inJob = true
			}
		}
	}
}

// ownShortage returns the shortage that the VM's own work makes.
func (vm *watchedVM) ownShortage(h Host, row int) shortage {
	const busy, exhausted = 0.6, 0.98 // from the first on, queues for one or two cores can double a response time
	cpu, limit := vm.cpu.at(row), vm.cpuLimit.At(row)
	switch {
	case vm.inJob:
		return noShortage
	case vm.queueWait.At(row) >= 0.01 || cpu >= exhausted*limit:
		return newShortage
	case !(cpu >= busy*limit):
		return noShortage
	case cpu < 1.3*vm.cpu.baselineAt(h, row).usual:
		return usualShortage
	}
	return newShortage
}

// waitWeight returns the weight of an interval in which the VM waited for a resource.
func (vm *watchedVM) waitWeight(h Host, w *watch, row int, value float64) float64 {
	switch {
	case !(value >= w.thresholds.least),
		vm.inJob && w.metric.Resource == series.DiskResource && value < w.thresholds.severe, // as in a nightly backup
		w.metric.Unit == series.Cores && value < vm.presence.cpu.At(row)/4,                  // a large VM hardly feels it
		w.metric.Name == series.DiskLatency && vm.diskRequests.At(row) < 1,                  // a few slow requests
		!w.thresholds.holds(value, w.baselineAt(h, row).usual):
		return 0
	case value >= 2*w.thresholds.least:
		return strongWeight
	}
	return moderateWeight
}
