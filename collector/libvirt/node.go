package libvirt

import (
	"math"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"qosd/collector/source"
	"qosd/series"
)

// nodeFields is how many CPU or memory figures Linux hosts have. libvirt wants
// the exact number.
const nodeFields = 4

// nodeStats is one reading of the host.
type nodeStats struct {
	at           time.Time
	cpus, memory float64 // a count, and bytes
	busy, used   total   // ns, and bytes
}

// node follows the host's own figures.
type node struct {
	last  nodeStats
	sized time.Time // when cpus and memory were read, which is costly for the daemon
	watch source.Stopwatch
	busy  source.Counter
}

// readNode adds to s, whose size is read again if it is zero.
func readNode(l *virt.Libvirt, s nodeStats) (nodeStats, error) {
	if s.cpus == 0 {
		_, memory, cpus, _, _, _, _, _, err := l.NodeGetInfo()
		if err != nil {
			return s, err
		}
		s.cpus, s.memory = float64(cpus), float64(memory)*1024
	}
	const all = -1 // CPUs or NUMA cells
	times, _, _ := l.NodeGetCPUStats(all, nodeFields, 0)
	s.at = time.Now()
	for _, t := range times {
		if t.Field == "kernel" || t.Field == "user" {
			s.busy.add(float64(t.Value))
		}
	}
	if sizes, _, err := l.NodeGetMemoryStats(nodeFields, all, 0); err == nil && len(sizes) > 0 {
		kib := map[string]float64{}
		for _, size := range sizes {
			kib[size.Field] = float64(size.Value)
		}
		s.used.add((kib["total"] - kib["free"] - kib["buffers"] - kib["cached"]) * 1024)
	} else if free, err := l.NodeGetFreeMemory(); err == nil {
		s.used.add(s.memory - float64(free))
	}
	return s, nil
}

// size returns what readNode need not ask for again.
func (n *node) size() nodeStats {
	if time.Since(n.sized) > 10*time.Minute || n.last.cpus == 0 {
		n.sized = time.Now()
		return nodeStats{}
	}
	return nodeStats{cpus: n.last.cpus, memory: n.last.memory}
}

func (n *node) advance(s nodeStats, domains []Domain) source.Values {
	n.last = s
	cpu := n.busy.Rise(s.busy.value()) / 1e9 / n.watch.Lap(s.at)
	if s.busy.parts == 0 {
		cpu = domainsCPU(domains)
	}
	values := source.Values{}
	values.Set(series.CPU, cpu)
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
