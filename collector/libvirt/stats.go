package libvirt

import (
	"math"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"
)

// total is a figure, perhaps added up over devices or vCPUs. Two totals can be
// compared only if they have the same number of parts.
type total struct {
	sum   float64
	parts int
}

func (t *total) add(v float64) {
	if v >= 0 { // libvirt says -1 for what a driver does not have
		t.sum, t.parts = t.sum+v, t.parts+1
	}
}

func (t total) value() float64 {
	if t.parts == 0 {
		return math.NaN()
	}
	return t.sum
}

// since returns the rise of a counter, or NaN if it was reset or its parts changed.
func (t total) since(before total) float64 {
	if t.parts != before.parts || t.sum < before.sum {
		return math.NaN()
	}
	return t.value() - before.value()
}

// stats is one reading of a domain, in libvirt's units. Every part is optional.
type stats struct {
	at            time.Time
	state, reason total
	cpu, delay    total // ns
	// The bulk call takes CPU time from the VM's cgroup, and the call for one domain from its process.
	cpuOfProcess                             bool
	xen                                      bool
	vcpus, capPercent                        total
	granted, rss, available, usable, updated total // KiB, and Unix seconds
	unused, caches, swapIn, swapOut          total // KiB
	majorFaults, diskRequests                total
	diskTime                                 total // ns
	diskRead, diskWrite, netRx, netTx        total // bytes
}

const (
	bulkGroups = virt.DomainStatsState | virt.DomainStatsCPUTotal | virt.DomainStatsBalloon |
		virt.DomainStatsVCPU | virt.DomainStatsInterface | virt.DomainStatsBlock
	bulkFlags = virt.ConnectGetAllDomainsStatsActive | virt.ConnectGetAllDomainsStatsNowait
)

// readBulk reads the named domains, or every active one if there are none.
func readBulk(l *virt.Libvirt, domains ...virt.Domain) (map[virt.UUID]stats, error) {
	records, err := l.ConnectGetAllDomainStats(domains, uint32(bulkGroups), uint32(bulkFlags))
	if refused(err) && strings.Contains(err.Error(), "unsupported flags") { // before libvirt 4.5
		err = virt.ErrUnsupported
	}
	now, all := time.Now(), make(map[virt.UUID]stats, len(records))
	for _, record := range records {
		s := stats{at: now}
		for _, p := range record.Params {
			if t := s.field(p.Field); t != nil {
				t.add(number(p.Value))
			}
		}
		all[record.Dom.UUID] = s
	}
	return all, err
}

// field returns where a bulk parameter belongs, or nil.
func (s *stats) field(name string) *total {
	switch name {
	case "state.state":
		return &s.state
	case "state.reason":
		return &s.reason
	case "cpu.time":
		return &s.cpu
	case "vcpu.current":
		return &s.vcpus
	case "balloon.current":
		return &s.granted
	case "balloon.rss":
		return &s.rss
	case "balloon.available":
		return &s.available
	case "balloon.usable":
		return &s.usable
	case "balloon.unused":
		return &s.unused
	case "balloon.disk_caches":
		return &s.caches
	case "balloon.swap_in":
		return &s.swapIn
	case "balloon.swap_out":
		return &s.swapOut
	case "balloon.major_fault":
		return &s.majorFaults
	case "balloon.last-update":
		return &s.updated
	}
	group, rest, _ := strings.Cut(name, ".")
	_, field, _ := strings.Cut(rest, ".") // after the device's number
	switch [2]string{group, field} {
	case [2]string{"vcpu", "delay"}:
		return &s.delay
	case [2]string{"block", "rd.bytes"}:
		return &s.diskRead
	case [2]string{"block", "wr.bytes"}:
		return &s.diskWrite
	case [2]string{"block", "rd.reqs"}, [2]string{"block", "wr.reqs"}, [2]string{"block", "fl.reqs"}:
		return &s.diskRequests
	case [2]string{"block", "rd.times"}, [2]string{"block", "wr.times"}, [2]string{"block", "fl.times"}:
		return &s.diskTime
	case [2]string{"net", "rx.bytes"}:
		return &s.netRx
	case [2]string{"net", "tx.bytes"}:
		return &s.netTx
	}
	return nil
}

func number(v virt.TypedParamValue) float64 {
	switch n := v.I.(type) {
	case int32:
		return float64(n)
	case uint32:
		return float64(n)
	case int64:
		return float64(n)
	case uint64:
		return float64(n)
	}
	return math.NaN()
}
