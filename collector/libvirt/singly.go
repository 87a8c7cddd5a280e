package libvirt

import (
	"slices"
	"time"

	virt "github.com/digitalocean/go-libvirt"
)

// readInfo reads the little that every driver has, and that never blocks.
func readInfo(l *virt.Libvirt, d virt.Domain) (stats, error) {
	state, _, memory, vcpus, cpu, err := l.DomainGetInfo(d)
	if err != nil {
		return stats{}, err
	}
	s := stats{at: time.Now(), cpuOfProcess: true}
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
// first call must succeed: a driver may lack any of the others. Xen is not asked
// for what it lacks, since such a call waits for any job on the domain and is then logged as an error.
func readSingly(l *virt.Libvirt, d virt.Domain, def definition, xen bool) (stats, error) {
	s, err := readInfo(l, d)
	if err != nil {
		return s, err
	}
	disks := slices.DeleteFunc(slices.Clone(def.Disks), disk.removable)
	if s.xen = xen; xen {
		s.readCap(l, d)
	} else {
		s.readMemory(l, d)
	}
	if !xen || !slices.ContainsFunc(disks, func(d disk) bool { return !d.countedByXen() }) {
		s.readDisks(l, d, disks)
	}
	s.readInterfaces(l, d, def.Interfaces)
	return s, nil
}

func (s *stats) readMemory(l *virt.Libvirt, d virt.Domain) {
	memoryStats, _ := l.DomainMemoryStats(d, uint32(virt.DomainMemoryStatNr), 0)
	tags := map[virt.DomainMemoryStatTags]*total{
		virt.DomainMemoryStatRss: &s.rss, virt.DomainMemoryStatAvailable: &s.available,
		virt.DomainMemoryStatUsable: &s.usable, virt.DomainMemoryStatUnused: &s.unused,
		virt.DomainMemoryStatDiskCaches: &s.caches, virt.DomainMemoryStatLastUpdate: &s.updated,
		virt.DomainMemoryStatSwapIn: &s.swapIn, virt.DomainMemoryStatSwapOut: &s.swapOut,
		virt.DomainMemoryStatMajorFault: &s.majorFaults,
	}
	for _, m := range memoryStats {
		if t := tags[virt.DomainMemoryStatTags(m.Tag)]; t != nil {
			t.add(float64(m.Val))
		}
	}
}

func (s *stats) readCap(l *virt.Libvirt, d virt.Domain) {
	scheduler, _ := l.DomainGetSchedulerParameters(d, 2) // weight and cap
	for _, p := range scheduler {
		if p.Field == "cap" {
			s.capPercent.add(number(p.Value))
		}
	}
}

// readDisks gives figures only if every disk has them, as a part would pass for the whole.
func (s *stats) readDisks(l *virt.Libvirt, d virt.Domain, disks []disk) {
	for _, disk := range disks {
		reads, read, writes, written, _, err := l.DomainBlockStats(d, disk.Target.Name)
		if err != nil {
			s.diskRead, s.diskWrite, s.diskRequests = total{}, total{}, total{}
			return
		}
		s.diskRead.add(float64(read))
		s.diskWrite.add(float64(written))
		s.diskRequests.add(float64(reads))
		s.diskRequests.add(float64(writes))
	}
}

// readInterfaces is all or nothing too.
func (s *stats) readInterfaces(l *virt.Libvirt, d virt.Domain, interfaces []device) {
	for _, nic := range interfaces {
		rx, _, _, _, tx, _, _, _, err := l.DomainInterfaceStats(d, nic.Name)
		if err != nil {
			s.netRx, s.netTx = total{}, total{}
			return
		}
		s.netRx.add(float64(rx))
		s.netTx.add(float64(tx))
	}
}
