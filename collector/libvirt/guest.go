package libvirt

import (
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
func (g *guest) advance(s stats) Domain {
	last := g.last
	g.last, g.state = s, classify(s.state.sum, s.reason.sum)
	g.hadRSS = g.hadRSS || s.rss.parts > 0
	d, span := g.describe(), g.watch.Lap(s.at)
	if g.state != Running { // a domain that is shut off reports a false CPU time
		g.last = stats{}
		return d
	}
	rate := func(now, before total) float64 {
		if now.parts != before.parts || now.sum < before.sum {
			return math.NaN()
		}
		return (now.value() - before.value()) / span
	}
	limit := g.def.cpuLimit(s.vcpus.value())
	if s.capPercent.sum > 0 {
		limit = min(limit, s.capPercent.sum/100)
	}
	d.Values = source.Values{}
	d.Values.Set(series.CPU, rate(s.cpu, last.cpu)/1e9)
	d.Values.Set(series.CPULimit, limit)
	d.Values.Set(series.Steal, rate(s.delay, last.delay)/1e9)
	d.Values.Set(series.MemoryLimit, s.granted.value()*1024)
	d.Values.Set(series.RSS, s.rss.value()*1024)
	d.Values.Set(series.DiskRead, rate(s.diskRead, last.diskRead))
	d.Values.Set(series.DiskWrite, rate(s.diskWrite, last.diskWrite))
	d.Values.Set(series.NetRx, rate(s.netRx, last.netRx))
	d.Values.Set(series.NetTx, rate(s.netTx, last.netTx))
	used, warning := g.memory(s, last)
	d.Values.Set(series.Memory, used)
	d.Warning = warning
	return d
}

// memory returns the bytes in use by the guest's own account.
func (g *guest) memory(s, last stats) (float64, error) {
	free := s.usable.value()
	if math.IsNaN(free) { // older drivers, and some for Windows
		free = s.unused.value() + s.caches.sum
	}
	// The guest chooses these numbers. QEMU stamps them with the host's clock.
	used := source.Within(s.available.value()-free, 0, 2*s.granted.value()) * 1024
	age := s.at.Sub(time.Unix(int64(s.updated.sum), 0)).Abs().Seconds()
	renewed := last.updated.parts > 0 && s.updated != last.updated
	enable := fmt.Sprintf("virsh dommemstat --period 10 --live --config %s", g.describe().UUID)
	switch {
	case !math.IsNaN(used) && (s.updated.parts == 0 || renewed || age <= 2*g.def.Balloon.Period+2):
		return used, nil
	case s.rss.parts == 0 && g.hadRSS:
		return math.NaN(), &source.Fault{Problem: "its memory and disks could not be read: it is frozen, or another job holds it", Advice: stuckAdvice}
	case !math.IsNaN(used) && g.def.Balloon.Period == 0:
		return math.NaN(), &source.Fault{
			Problem: "memory in use is unknown: the balloon has no statistics period", Advice: "Set one: " + enable,
		}
	}
	return math.NaN(), &source.Fault{
		Problem: "memory in use is unknown: the guest does not report it",
		Advice:  "Under QEMU, give the VM a virtio balloon, load its driver in the guest, and set a statistics period: " + enable,
	}
}

const stuckAdvice = "A migration, backup or shutdown ends by itself. Otherwise see `virsh domcontrol`, and check the VM's storage."
