package libvirt

import (
	"cmp"
	"math"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"qosd/collector/host"
	"qosd/collector/source"
	"qosd/series"
)

// wholeHost stands for all CPUs, or all NUMA cells.
const wholeHost = -1

// nodeSize is what seldom changes about the host.
type nodeSize struct {
	cpus, memory float64 // a count, and bytes
	// How many figures this libvirt has. It wants to be asked for the exact number.
	cpuFields, memoryFields int32
}

// nodeStats is one reading of the host.
type nodeStats struct {
	nodeSize
	at         time.Time
	busy, used total // ns, and bytes
}

// node follows the host's own figures.
type node struct {
	last                           nodeSize
	sized                          time.Time // when that was read, which is costly for the daemon
	watch                          source.Stopwatch
	busy                           source.Counter
	cpuStall, memoryStall, ioStall source.Counter
}

func readSize(l *virt.Libvirt) (nodeSize, error) {
	_, memory, cpus, _, _, _, _, _, err := l.NodeGetInfo()
	if err != nil {
		return nodeSize{}, err
	}
	_, cpuFields, cpuErr := l.NodeGetCPUStats(wholeHost, 0, 0)
	_, memoryFields, memoryErr := l.NodeGetMemoryStats(0, wholeHost, 0)
	if err := cmp.Or(cpuErr, memoryErr); err != nil && !refused(err) {
		return nodeSize{}, err
	}
	return nodeSize{float64(cpus), float64(memory) * 1024, cpuFields, memoryFields}, nil
}

// readNode reads the size too if it is zero. It does not ask for figures that
// the driver lacks, since the daemon logs each refusal.
func readNode(l *virt.Libvirt, size nodeSize) (s nodeStats, err error) {
	if s.nodeSize = size; s.cpus == 0 {
		if s.nodeSize, err = readSize(l); err != nil {
			return s, err
		}
	}
	if s.cpuFields > 0 {
		times, _, _ := l.NodeGetCPUStats(wholeHost, s.cpuFields, 0)
		for _, t := range times {
			if t.Field == "kernel" || t.Field == "user" {
				s.busy.add(float64(t.Value))
			}
		}
	}
	s.at = time.Now()
	if s.memoryFields == 0 {
		if free, err := l.NodeGetFreeMemory(); err == nil {
			s.used.add(s.memory - float64(free))
		}
	} else if sizes, _, err := l.NodeGetMemoryStats(s.memoryFields, wholeHost, 0); err == nil {
		kib := map[string]float64{}
		for _, size := range sizes {
			kib[size.Field] = float64(size.Value)
		}
		s.used.add((kib["total"] - kib["free"] - kib["buffers"] - kib["cached"]) * 1024)
	}
	return s, nil
}

// size returns what readNode need not ask for again.
func (n *node) size() nodeSize {
	if time.Since(n.sized) > 10*time.Minute || n.last.cpus == 0 {
		n.sized = time.Now()
		return nodeSize{}
	}
	return n.last
}

func (n *node) advance(s nodeStats, stalls host.Stalls, domains []Domain) source.Values {
	n.last = s.nodeSize
	span, values := n.watch.Lap(s.at), source.Values{}
	if busy := n.busy.Rise(s.busy.value()); s.busy.parts > 0 {
		values.Set(series.CPU, busy/1e9/span)
		values.Set(series.CPUPressure, min(n.cpuStall.Rise(stalls.CPU)/span, 1))
		values.Set(series.MemoryPressure, min(n.memoryStall.Rise(stalls.Memory)/span, 1))
		values.Set(series.IOPressure, min(n.ioStall.Rise(stalls.IO)/span, 1))
	} else { // under Xen, this kernel knows only Dom0
		values.Set(series.CPU, domainsCPU(domains))
	}
	values.Set(series.CPULimit, s.cpus)
	values.Set(series.Memory, s.used.value())
	values.Set(series.MemoryLimit, s.memory)
	return values
}

// domainsCPU stands for the host's CPU under Xen, where Dom0 is a domain too.
func domainsCPU(domains []Domain) float64 {
	var sum total
	for _, d := range domains {
		cpu, ok := d.Values[series.CPU]
		if d.State == Running && !ok {
			return math.NaN()
		}
		sum.add(cpu)
	}
	return sum.value()
}
