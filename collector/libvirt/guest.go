package libvirt

import (
	"cmp"
	"fmt"
	"math"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"qosd/collector/source"
	"qosd/series"
)

// State says what a domain's services can be expected to do.
type State uint8

// The states.
const (
	Running State = iota // or not known to be otherwise
	Stopped              // shut off, crashed, paused or suspended: an outage
	Away                 // migrating or migrated, so another host answers for it
)

// Domain is one interval of one VM.
type Domain struct {
	Name, UUID, Title string
	Metadata          string // the children of its qosd element
	State             State
	Values            source.Values
	Err               error // why there are no values
	Warning           error // why some are missing

	pinned cpuSet
}

// guest is what is remembered of a domain between readings.
type guest struct {
	readings int
	domain   virt.Domain
	xml      string // parsed again only when it changes
	def      definition
	state    State
	last     stats
	hadRSS   bool
	watch    source.Stopwatch
	cgroup   cgroup
}

func (g *guest) describe() Domain {
	u := g.domain.UUID
	return Domain{
		Name: source.VMName(g.domain.Name), UUID: fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:]),
		Title: source.Excerpt(g.def.title()), Metadata: g.def.Metadata.QoSD.Children, State: g.state,
	}
}

func (g *guest) active() bool { return g.domain.ID >= 0 }

func classify(state, reason float64) State {
	switch state {
	case float64(virt.DomainPaused):
		switch virt.DomainPausedReason(reason) {
		case virt.DomainPausedMigration, virt.DomainPausedPostcopy, virt.DomainPausedStartingUp:
			return Away
		}
		return Stopped
	case float64(virt.DomainShutoff):
		if virt.DomainShutoffReason(reason) == virt.DomainShutoffMigrated {
			return Away
		}
		return Stopped
	case float64(virt.DomainCrashed), float64(virt.DomainPmsuspended):
		return Stopped
	}
	return Running
}

// advance turns a new reading into an interval's values.
func (g *guest) advance(s stats, w waits) Domain {
	last := g.last
	g.last, g.state = s, classify(s.state.sum, s.reason.sum)
	g.hadRSS = g.hadRSS || s.rss.parts > 0
	d, span := g.describe(), g.watch.Lap(s.at)
	if g.state != Running { // a domain that is shut off reports a false CPU time
		g.last = stats{}
		return d
	}
	d.Values, d.pinned = source.Values{}, g.def.pinned
	set := d.Values.Set
	if s.cpuOfProcess == last.cpuOfProcess {
		set(series.CPU, s.cpu.since(last.cpu)/1e9/span)
	}
	limit := g.def.cpuLimit(s.vcpus.value())
	if s.capPercent.sum > 0 {
		limit = min(limit, s.capPercent.sum/100)
	}
	set(series.CPULimit, limit)
	steal, throttled := splitDelay(s.delay.since(last.delay)/1e9, w.throttled, limit < s.vcpus.sum)
	set(series.Steal, steal/span)
	set(series.Throttled, throttled/span)

	set(series.MemoryLimit, s.granted.value()*1024)
	set(series.RSS, s.rss.value()*1024)
	set(series.MemoryPressure, min(w.memory/span, 1))

	requests := s.diskRequests.since(last.diskRequests)
	set(series.DiskRead, s.diskRead.since(last.diskRead)/span)
	set(series.DiskWrite, s.diskWrite.since(last.diskWrite)/span)
	set(series.DiskRequests, requests/span)
	if span > 0 {
		set(series.DiskLatency, s.diskTime.since(last.diskTime)/1e9/requests)
	}
	set(series.IOPressure, min(w.io/span, 1))
	set(series.NetRx, s.netRx.since(last.netRx)/span)
	set(series.NetTx, s.netTx.since(last.netTx)/span)

	if !s.xen { // whose guests never report their memory, whatever the operator does
		d.Warning = g.setMemory(d.Values, s, last, span)
	}
	if s.delay.parts > 0 && limit < s.vcpus.sum && !g.cgroup.Found() {
		d.Warning = cmp.Or(d.Warning, error(&source.Fault{
			Problem: "steal is unknown: the VM has a CPU quota, and its cgroup cannot be read",
			Advice:  "Let qosd read /sys/fs/cgroup. In a container, mount the host's there, read-only.",
		}))
	}
	return d
}

// splitDelay divides the time that vCPUs waited to run, which the kernel counts
// as one, between other work on the host and the VM's own quota.
func splitDelay(delay, throttled float64, capped bool) (steal, _ float64) {
	if math.IsNaN(throttled) && !capped {
		return delay, throttled
	}
	if throttled > delay { // a quota on the whole VM also holds back threads that are no vCPUs
		return 0, delay
	}
	return delay - throttled, throttled
}

// setMemory sets the memory figures that the guest reports, or says why there is none.
func (g *guest) setMemory(values source.Values, s, last stats, span float64) error {
	free := s.usable.value()
	if math.IsNaN(free) { // older drivers, and some for Windows
		free = s.unused.value() + s.caches.sum
	}
	// The guest chooses these numbers. QEMU stamps them with the host's clock.
	used := source.Within(s.available.value()-free, 0, 2*s.granted.value()) * 1024
	age := s.at.Sub(time.Unix(int64(s.updated.sum), 0)).Abs().Seconds()
	renewed := last.updated.parts > 0 && s.updated != last.updated
	slack := 2*g.def.Balloon.Period + 2

	// Its counters move only when it reports, so their rates are over the time between reports.
	between := source.Within(s.updated.since(last.updated), 1, span+slack)
	values.Set(series.SwapIn, s.swapIn.since(last.swapIn)*1024/between)
	values.Set(series.SwapOut, s.swapOut.since(last.swapOut)*1024/between)
	values.Set(series.MajorFaults, s.majorFaults.since(last.majorFaults)/between)

	enable := "virsh dommemstat --period 10 --live --config " + g.describe().UUID
	switch {
	case !math.IsNaN(used) && (s.updated.parts == 0 || renewed || age <= slack):
		values.Set(series.Memory, used)
		return nil
	case s.rss.parts == 0 && g.hadRSS:
		return &source.Fault{Problem: "its memory and disks could not be read: it is frozen, or another job holds it", Advice: stuckAdvice}
	case !math.IsNaN(used) && g.def.Balloon.Period == 0:
		return &source.Fault{Problem: "memory in use is unknown: the balloon has no statistics period", Advice: "Set one: " + enable}
	}
	return &source.Fault{
		Problem: "memory in use is unknown: the guest does not report it",
		Advice:  "Give the VM a virtio balloon, load its driver in the guest, and set a statistics period: " + enable,
	}
}

const stuckAdvice = "A migration, backup or shutdown ends by itself. Otherwise see `virsh domcontrol`, and check the VM's storage."
