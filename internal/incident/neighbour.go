package incident

import (
	"fmt"
	"math"
	"slices"

	"qosd/series"
)

// A neighbour is blamed only through something that was measured: the victim's
// steal or a full host, the latency of its disk, or a host short of memory.

// neighbours returns the other VMs of this host, without their services measured.
func (g *guest) neighbours() (others []*guest) {
	if g.Remote {
		return nil
	}
	for _, name := range g.analysis.vms {
		if vm := g.analysis.describe(name); name != g.Name && !vm.Remote {
			others = append(others, &guest{VM: vm, analysis: g.analysis})
		}
	}
	return others
}

func (g *guest) host(metric string) change {
	return g.analysis.change(series.Join(series.Host, "", metric))
}

// beside measures a series against only those usual rows in which a wait was
// low, so that a neighbour that is often busy does not pass for always being so.
func (a *analysis) beside(wait change, name series.Name) change {
	r, waits := a.read(name), a.Window.Column(wait.name)
	calm := func(row int) bool { return !(waits.At(row) > wait.value/2) }
	if count(a.usual, calm) < leastRows {
		return a.change(name)
	}
	return a.measure(name, r.metric, func(row int) float64 {
		if row < a.during.from && !calm(row) {
			return math.NaN()
		}
		return r.at(row)
	})
}

// grewMost returns the series of some VMs that rose most along with a wait, if it clearly rose.
func grewMost(wait change, vms []*guest, metrics ...string) (most change) {
	for _, vm := range vms {
		for _, metric := range metrics {
			if c := vm.analysis.beside(wait, series.Join(vm.Name, "", metric)); c.rise() > most.rise() && (c.sure >= 0.2 || c.size >= 1) && c.metric.Matters(c.value, c.base()) {
				most = c
			}
		}
	}
	return most
}

// starvedOfCPU finds a VM that waited for the host's CPU, and who took it.
func (g *guest) starvedOfCPU() finding {
	wait, own := g.own(series.Steal), g.own(series.CPU)
	used, cores := g.host(series.CPU), g.host(series.CPULimit)
	f := finding{vm: g.Name, kind: CPU, share: 0.95 * g.waiting(wait), strength: wait.hardship(), evidence: []change{wait}}
	while := fmt.Sprintf("%s waited %s for the CPU", g.Name, wait)
	if !wait.measured() && !g.Remote && used.value >= 0.95*cores.value && used.size >= smallest {
		f.share, f.evidence = 0.8, []change{used}
		while = fmt.Sprintf("the host, which %s shares, used %s", g.Name, used.of(cores))
	}
	if f.share == 0 {
		return finding{}
	}
	group := g.own(series.PinGroup)
	rivals := slices.DeleteFunc(g.neighbours(), func(other *guest) bool {
		theirs := other.own(series.PinGroup)
		return group.measured() && theirs.measured() && theirs.value != group.value
	})
	taker := grewMost(wait, rivals, series.CPU)
	if taker.rise() < max(0.1, wait.rise()/4) {
		taker = movedIn(rivals, own)
	}
	outside := g.analysis.beside(wait, used.name).rise() // what the host used for no VM
	for _, vm := range append(g.neighbours(), g) {
		cpu := g.analysis.beside(wait, series.Join(vm.Name, "", series.CPU))
		outside -= or(cpu.value-cpu.base(), 0)
	}
	switch {
	case own.metric.Matters(own.value, own.usual) && own.rise() > max(taker.rise(), outside):
		return finding{} // it waits because it asks for more
	case taker.name != "" && taker.value > outside/2:
		f.vm, f.kind, f.evidence = taker.name.VM(), Neighbour, append([]change{taker}, f.evidence...)
		f.says, f.next = fmt.Sprintf("%s used %s while %s", f.vm, taker, while), fmt.Sprintf("Move or cap %s.", f.vm)
	case !g.Remote && used.measured() && outside >= max(0.2, wait.rise()/4):
		f.vm, f.kind, f.evidence = series.Host, Neighbour, append([]change{used}, f.evidence...)
		f.says = fmt.Sprintf("The host's own processes used %s more than usual while %s", used.show(outside), while)
		f.next = "Look at what runs on the host outside the VMs."
	case g.Remote:
		f.says, f.next = while+" of another host", "Ask qosd on that host what took it."
	default:
		f.says, f.next = while+", though no other VM used more", "Check its pinning, and how far the host is overcommitted."
	}
	return f
}

// movedIn returns the CPU of the busiest VM that began to wait at the same time
// as a smaller one, as happens when the two are put on the same cores.
func movedIn(rivals []*guest, victim change) (busiest change) {
	for _, other := range rivals {
		if cpu := other.own(series.CPU); cpu.value > max(0.3, busiest.value, 1.5*max(victim.value, victim.base())) && other.own(series.Steal).clear() {
			busiest = cpu
		}
	}
	return busiest
}

// diskNeighbour moves the blame for a slow disk to a VM that added more traffic than this one.
func (g *guest) diskNeighbour(f finding) finding {
	for _, metrics := range [][]string{{series.DiskRead, series.DiskWrite}, {series.DiskRequests}} {
		taker := grewMost(f.evidence[0], g.neighbours(), metrics...)
		if taker.size < 1 || taker.rise() < max(5*taker.metric.LeastChange, 2*grewMost(f.evidence[0], []*guest{g}, metrics...).rise()) {
			continue
		}
		// VMs that share a disk wait together.
		if theirs := g.analysis.change(taker.name.WithMetric(series.DiskLatency)); theirs.value < g.own(series.DiskLatency).value/10 {
			continue
		}
		f.vm, f.kind, f.evidence = taker.name.VM(), Neighbour, []change{taker, f.evidence[0]}
		f.says = fmt.Sprintf("The %s of %s rose to %s while %s waited for its disk: %s", taker.metric.Title, f.vm, taker, g.Name, f.evidence[1].clause())
		f.next = fmt.Sprintf("Limit the I/O of %s, or move its disk.", f.vm)
		return f
	}
	return g.sharedDisk(f)
}

// sharedDisk moves the blame for a slow disk to the host's storage, if other VMs began to wait too and none of them asked for more.
func (g *guest) sharedDisk(f finding) finding {
	var waiting []string
	for _, vm := range append(g.neighbours(), g) {
		busier := slices.ContainsFunc([]string{series.DiskRead, series.DiskWrite, series.DiskRequests}, func(metric string) bool {
			c := vm.own(metric)
			return c.clear() && c.size >= 1
		})
		if latency := vm.own(series.DiskLatency); latency.clear() && latency.size >= 1 && !busier {
			waiting = append(waiting, vm.Name)
		}
	}
	if len(waiting) < 2 || !slices.Contains(waiting, g.Name) {
		return f
	}
	slices.Sort(waiting)
	f.vm, f.says = series.Host, fmt.Sprintf("%s waited for their disks together, and used them no more than usual. In %s, %s", list(waiting), g.Name, f.evidence[0].clause())
	f.next = "Check the storage that they share."
	return f
}

// memoryNeighbour moves the blame for a shortage of the host's memory to the VM that grew most.
func (g *guest) memoryNeighbour(f finding) finding {
	used, size := g.host(series.Memory), g.host(series.MemoryLimit)
	waitsForHost := g.own(series.MemoryPressure).clear() || f.evidence[0].metric.Name != series.GCTime && used.value >= 0.95*size.value
	taker := grewMost(f.evidence[0], g.neighbours(), series.RSS, series.Memory)
	if !waitsForHost || taker.rise() <= 2*grewMost(f.evidence[0], []*guest{g}, series.RSS, series.Memory).rise() {
		return f
	}
	f.vm, f.kind, f.evidence = taker.name.VM(), Neighbour, []change{taker, f.evidence[0]}
	f.says = fmt.Sprintf("%s grew to %s and the host ran short of memory. In %s, %s", f.vm, taker, g.Name, f.evidence[1].clause())
	f.next = fmt.Sprintf("Move or shrink %s.", f.vm)
	return f
}
