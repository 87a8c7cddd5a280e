package capacity

import (
	"cmp"
	"math"
)

const (
	mebibyte = 1 << 20

	memoryRoom  = 1.25 // the advised memory over the most in use
	memoryTight = 0.9  // the share in use from which memory is advised to grow
	leastMemory = 512 * mebibyte

	shortTolerated = 300 // seconds a day of swapping, or of a full heap
	shortGrowth    = 1.5 // of a limit that was too low by an unknown amount
	// diskReader is the mean rate of reads, in bytes a second, from which a VM is taken to gain by its page cache.
	diskReader = mebibyte / 2
)

// memoryUse is what the days of a history say of a VM's memory, in bytes.
type memoryUse struct {
	peak, need float64 // the most in use, and the same had the heap grown to its limit
	swing      float64 // from the usual day's least to its most
	swapLimit  float64 // the most memory with which the guest swapped
	fullHeap   float64 // the heap's present limit, if that proved too low
	readsDisks bool
}

func (s *sizing) memoryUse() (u memoryUse) {
	var read, seconds, heapLimit float64
	var swings []float64
	for _, d := range s.record.daysSince(s.from) {
		u.peak, u.need, read, seconds = max(u.peak, d.Memory), max(u.need, d.MemoryNeed), read+d.DiskRead, seconds+d.Seconds
		swings, heapLimit = append(swings, d.Memory-d.MemoryLeast), cmp.Or(d.HeapLimit, heapLimit)
		if d.Swapping > shortTolerated*s.days {
			u.swapLimit = max(u.swapLimit, d.SwapLimit)
		}
		if d.Collecting > shortTolerated*s.days {
			u.fullHeap = max(u.fullHeap, d.FullHeap)
		}
	}
	if heapLimit > 1.01*u.fullHeap {
		u.fullHeap = 0
	}
	u.swing, u.readsDisks = median(swings), read > diskReader*seconds
	return u
}

// sizeMemory keeps the present size if the guest does not report its memory in use. A guest that is short
// of memory keeps its vCPUs too, since it may use more of them once it has enough.
func (s *sizing) sizeMemory(r *Recommendation) {
	u, now := s.memoryUse(), s.current.Memory
	r.Basis.PeakMemory = u.peak
	if extra := s.scaling.workload - 1; extra > 0 && u.peak > 0 {
		s.note("Memory grows with the load only by what rises and falls in a day. It shrinks only if all of it could grow.")
		u.peak, u.need = u.peak+extra*u.swing, max(u.need+extra*u.swing, min(now/memoryRoom, s.scaling.workload*u.need))
	}
	swapping := u.swapLimit > 0 && u.swapLimit > 0.99*now
	if !swapping && u.fullHeap == 0 {
		if u.peak > 0 {
			r.Recommended.Memory = s.memoryFor(u)
		}
		return
	}
	if u.fullHeap > 0 {
		s.note("The heap was full, and garbage collection took much of the time. Raise the heap's limit by half: the memory has room for that.")
		u.need = cmp.Or(u.need, now) + (shortGrowth-1)*u.fullHeap
	}
	need := memoryRoom * u.need
	if swapping {
		s.note("The guest was swapping. That hides how much memory it needs, so more may be needed.")
		need = max(need, shortGrowth*u.swapLimit)
	}
	s.atLeast = true
	r.Recommended.VCPUs, r.Recommended.Memory = max(r.Recommended.VCPUs, s.current.VCPUs), max(now, roundMemory(need*s.scaling.memory))
}

// memoryFor returns the bytes for a guest that was not short of them.
func (s *sizing) memoryFor(u memoryUse) float64 {
	now, need, used := s.current.Memory, u.need*s.scaling.memory, u.peak*s.scaling.memory
	advised := roundMemory(max(memoryRoom*need, memoryRoom*u.swapLimit, leastMemory))
	if u.readsDisks && advised < now/2 {
		advised = roundMemory(now / 2)
		s.note("The guest reads from its disks, and spare memory is its page cache, so memory is no more than halved at a time.")
	}
	switch {
	case now == 0:
	case advised > now && used < memoryTight*now && need < now, advised <= now && advised > now/memoryRoom:
		return now // too small a change to be worth a restart
	case advised > now && used < memoryTight*now:
		s.note("The heap may grow beyond the VM's memory. Add memory, or lower the heap's limit.")
	}
	return advised
}

// roundMemory rounds up to a size that people would choose: a quarter of a power of two, and at least 128 MiB.
func roundMemory(bytes float64) float64 {
	step := max(128*mebibyte, math.Exp2(math.Floor(math.Log2(bytes)))/4)
	return math.Ceil(bytes/step) * step
}
