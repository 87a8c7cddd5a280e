package incident

import (
	"fmt"
	"math"
	"slices"

	"qosd/series"
)

// A neighbour is blamed only through something that was measured: the victim's
// steal or a full host, the latency of its disk, or a host short of memory.

// excludedRows marks the baseline rows that a comparison leaves out, counted from the first.
type excludedRows [baselineLength]bool

// rowsWithWait returns the baseline rows in which a wait was already high. Leaving them out
// keeps a neighbour that is often busy from looking as if it always were.
func (a *analysis) rowsWithWait(wait change) (high excludedRows) {
	waits, low := a.Window.Column(wait.name), 0
	for row := a.baselineRows.from; row < a.baselineRows.to; row++ {
		if waits.At(row) > wait.value/2 {
			high[row-a.baselineRows.from] = row < a.during.from
		} else {
			low++
		}
	}
	if low < leastRows {
		return excludedRows{}
	}
	return high
}

// changeWithout is like change, with some rows left out of the baseline.
func (a *analysis) changeWithout(excluded excludedRows, name series.Name) change {
	if excluded == (excludedRows{}) {
		return a.change(name)
	}
	r := a.read(name)
	return a.measureDerived(name, *r.metric, func(row int) float64 {
		if i := row - a.baselineRows.from; i >= 0 && i < len(excluded) && excluded[i] {
			return math.NaN()
		}
		return r.at(row)
	})
}

type hostWideKey struct {
	metric   string
	excluded excludedRows
}

// sharingHost returns the change in a metric for this VM and every other on its host. Of a remote VM's
// host only that VM is known. The VMs of a host mostly wait at the same times, and then share the result.
func (g *guest) sharingHost(metric string, excluded excludedRows) []change {
	a, key := g.analysis, hostWideKey{metric, excluded}
	if g.Remote {
		return []change{a.changeWithout(excluded, series.Join(g.Name, "", metric))}
	}
	if a.byVM[key] == nil {
		changes := make([]change, 0, len(a.vms))
		for _, vm := range a.vms {
			if !a.describe(vm).Remote {
				changes = append(changes, a.changeWithout(excluded, series.Join(vm, "", metric)))
			}
		}
		a.byVM[key] = changes
	}
	return a.byVM[key]
}

func (g *guest) host(metric string) change { return g.analysis.ofVM(series.Host, metric) }

func (g *guest) is(vm string) bool { return vm == g.Name }

func (g *guest) isNot(vm string) bool { return vm != g.Name }

// sharesCores reports whether another VM may run on this one's cores.
func (g *guest) sharesCores(vm string) bool {
	mine, theirs := g.own(series.PinGroup), g.analysis.ofVM(vm, series.PinGroup)
	return vm != g.Name && (!mine.measured() || !theirs.measured() || mine.value == theirs.value)
}

// grewMost returns the series that rose most while this VM waited, among some
// metrics of some VMs on its host. It is zero if none clearly rose.
func (g *guest) grewMost(wait change, among func(vm string) bool, metrics ...string) (most change) {
	excluded := g.analysis.rowsWithWait(wait)
	for _, metric := range metrics {
		for _, c := range g.sharingHost(metric, excluded) {
			if (c.confidence >= 0.2 || c.size >= 1) && c.rise() > most.rise() && c.metric.Matters(c.value, c.usualOrZero()) && among(c.name.VM()) {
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
	f := finding{vm: g.Name, kind: CPU, share: 0.95 * g.shareOfWait(wait), strength: wait.waitStrength(), evidence: []change{wait}}
	while := fmt.Sprintf("%s waited %s for the CPU", g.Name, wait)
	if !wait.measured() && !g.Remote && used.value >= 0.95*cores.value && used.size >= leastChange {
		f.share, f.evidence = 0.8, []change{used}
		while = fmt.Sprintf("the host, which %s shares, used %s", g.Name, used.outOf(cores))
	}
	if f.share == 0 {
		return finding{}
	}
	taker := g.grewMost(wait, g.sharesCores, series.CPU)
	if taker.rise() < max(0.1, wait.rise()/4) {
		taker = g.newOnSameCores()
	}
	excluded := g.analysis.rowsWithWait(wait)
	outside := g.analysis.changeWithout(excluded, used.name).rise() // the rise in the host's CPU that no VM accounts for
	for _, cpu := range g.sharingHost(series.CPU, excluded) {
		outside -= ifNaN(cpu.value-cpu.usualOrZero(), 0)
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

// newOnSameCores returns the CPU of the busiest VM that began to wait at the same time as
// this one and is clearly larger, as happens when the two are put on the same cores.
func (g *guest) newOnSameCores() (busiest change) {
	own := g.own(series.CPU)
	least := max(0.3, 1.5*max(own.value, own.usualOrZero()))
	for _, cpu := range g.sharingHost(series.CPU, excludedRows{}) {
		if vm := cpu.name.VM(); cpu.value > max(least, busiest.value) && g.sharesCores(vm) && g.analysis.ofVM(vm, series.Steal).significant() {
			busiest = cpu
		}
	}
	return busiest
}

// diskNeighbour moves the blame for a slow disk to a VM that added more traffic than this one.
func (g *guest) diskNeighbour(f finding) finding {
	for _, metrics := range [][]string{{series.DiskRead, series.DiskWrite}, {series.DiskRequests}} {
		taker := g.grewMost(f.evidence[0], g.isNot, metrics...)
		if taker.size < 1 || taker.rise() < max(5*taker.metric.LeastChange, 2*g.grewMost(f.evidence[0], g.is, metrics...).rise()) {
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
	multiplied := func(c change) bool { return c.size >= 1 && c.significant() }
	of := func(metric string) []change { return g.sharingHost(metric, excludedRows{}) }
	reads, writes, requests := of(series.DiskRead), of(series.DiskWrite), of(series.DiskRequests)
	var waiting []string
	for i, latency := range of(series.DiskLatency) {
		if multiplied(latency) && !multiplied(reads[i]) && !multiplied(writes[i]) && !multiplied(requests[i]) {
			waiting = append(waiting, latency.name.VM())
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
	waitsForHost := g.own(series.MemoryPressure).significant() || f.evidence[0].metric.Name != series.GCTime && used.value >= 0.95*size.value
	taker := g.grewMost(f.evidence[0], g.isNot, series.RSS, series.Memory)
	if !waitsForHost || taker.rise() <= 2*g.grewMost(f.evidence[0], g.is, series.RSS, series.Memory).rise() {
		return f
	}
	f.vm, f.kind, f.evidence = taker.name.VM(), Neighbour, []change{taker, f.evidence[0]}
	f.says = fmt.Sprintf("%s grew to %s and the host ran short of memory. In %s, %s", f.vm, taker, g.Name, f.evidence[1].clause())
	f.next = fmt.Sprintf("Move or shrink %s.", f.vm)
	return f
}
