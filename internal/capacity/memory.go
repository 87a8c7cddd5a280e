package capacity

import "math"

const (
	mebibyte = 1 << 20

	memoryRoom  = 1.25 // the advised memory over the most in use
	memoryTight = 0.9  // the share in use from which memory is advised to grow
	leastMemory = 512 * mebibyte

	swapTolerated = 300 // seconds a day
	// diskReader is the mean rate of reads, in bytes a second, from which a VM is taken to gain by its page cache.
	diskReader = mebibyte / 2
)

// memory returns the bytes that the VM should have, and the most that it had in
// use. The first is the present size if the guest does not say what it uses.
func (s *sizing) memory() (advised, peak float64) {
	var need, swapLimit, read, seconds float64
	for _, d := range s.record.daysSince(s.from) {
		peak, need, read, seconds = max(peak, d.Memory), max(need, d.MemoryNeed), read+d.DiskRead, seconds+d.Seconds
		if d.Swapping > swapTolerated*s.days {
			swapLimit = max(swapLimit, d.SwapLimit)
		}
	}
	now := s.current.Memory
	if swapLimit > 0 && swapLimit > 0.99*now {
		s.atLeast = true
		s.note("The guest was swapping. That hides how much memory it needs, so more may be needed.")
		return roundMemory(max(1.5*swapLimit, memoryRoom*need) * s.scaling.memory), peak
	}
	if peak == 0 {
		return now, 0
	}
	need, used := need*s.scaling.memory, peak*s.scaling.memory
	advised = roundMemory(max(memoryRoom*need, memoryRoom*swapLimit, leastMemory))
	if read > diskReader*seconds && advised < now/2 {
		advised = roundMemory(now / 2)
		s.note("The guest reads from its disks, and spare memory is its page cache, so memory is no more than halved at a time.")
	}
	switch {
	case now == 0:
	case advised > now && used < memoryTight*now && need < now, advised <= now && advised > now/memoryRoom:
		return now, peak // too small a change to be worth a restart
	case advised > now && used < memoryTight*now:
		s.note("The heap may grow beyond the VM's memory. Add memory, or lower the heap's limit.")
	}
	return advised, peak
}

// roundMemory rounds up to a size that people would choose: a quarter of a power of two, and at least 128 MiB.
func roundMemory(bytes float64) float64 {
	step := max(128*mebibyte, math.Exp2(math.Floor(math.Log2(bytes)))/4)
	return math.Ceil(bytes/step) * step
}
