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

// stats is one reading of a domain, in libvirt's units. Every part is optional.
type stats struct {
	at                                       time.Time
	state, reason                            total
	cpu, delay                               total // ns
	vcpus, capPercent                        total
	granted, rss, available, usable, updated total // KiB, and Unix seconds
	unused, caches                           total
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

// readInfo reads the little that every driver has, and that never blocks.
func readInfo(l *virt.Libvirt, d virt.Domain) (stats, error) {
	state, _, memory, vcpus, cpu, err := l.DomainGetInfo(d)
	if err != nil {
		return stats{}, err
	}
	s := stats{at: time.Now()}
	s.state.add(float64(state))
	s.granted.add(float64(memory))
	s.vcpus.add(float64(vcpus))
	s.cpu.add(float64(cpu))
	if virt.DomainState(state) == virt.DomainPaused {
		if _, reason, err := l.DomainGetState(d, 0); err == nil {
			s.reason.add(float64(reason))
		}
	}
	return s, nil
}

// readSingly serves drivers without bulk statistics, such as Xen's. Only the
// first call must succeed: a driver may lack any of the others.
func readSingly(l *virt.Libvirt, d virt.Domain, def definition) (stats, error) {
	s, err := readInfo(l, d)
	if err != nil {
		return s, err
	}
	memoryStats, _ := l.DomainMemoryStats(d, uint32(virt.DomainMemoryStatNr), 0)
	tags := map[virt.DomainMemoryStatTags]*total{
		virt.DomainMemoryStatRss: &s.rss, virt.DomainMemoryStatAvailable: &s.available,
		virt.DomainMemoryStatUsable: &s.usable, virt.DomainMemoryStatUnused: &s.unused,
		virt.DomainMemoryStatDiskCaches: &s.caches, virt.DomainMemoryStatLastUpdate: &s.updated,
	}
	for _, m := range memoryStats {
		if t := tags[virt.DomainMemoryStatTags(m.Tag)]; t != nil {
			t.add(float64(m.Val))
		}
	}
	scheduler, _ := l.DomainGetSchedulerParameters(d, 2) // Xen's are weight and cap
	for _, p := range scheduler {
		if p.Field == "cap" {
			s.capPercent.add(number(p.Value))
		}
	}
	s.readDevices(l, d, def)
	return s, nil
}

func (s *stats) readDevices(l *virt.Libvirt, d virt.Domain, def definition) {
	for _, disk := range def.Disks {
		if _, read, _, written, _, err := l.DomainBlockStats(d, disk.Name); err == nil {
			s.diskRead.add(float64(read))
			s.diskWrite.add(float64(written))
		}
	}
	for _, nic := range def.Interfaces {
		if rx, _, _, _, tx, _, _, _, err := l.DomainInterfaceStats(d, nic.Name); err == nil {
			s.netRx.add(float64(rx))
			s.netTx.add(float64(tx))
		}
	}
}
