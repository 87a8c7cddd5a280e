package series

import (
	"runtime"
	"syscall"
	"unsafe"
)

// arena hands out the memory of packed columns. It lies outside Go's heap,
// because the collector lets garbage grow to the size of all that is in there.
// It is unmapped once the arena is unreachable.
type arena struct {
	groups int // for each column
	free   []packed
}

func newArena(rows int) *arena { return &arena{groups: rows/groupRows + 1} }

// take returns an empty column. It has no memory if the arena is nil or the system has none.
func (a *arena) take() packed {
	if a == nil {
		return packed{}
	}
	if len(a.free) == 0 {
		const columns, latestBytes = 256, 4 * latestRoom
		size := latestBytes + a.groups*int(unsafe.Sizeof(group{}))
		memory, err := syscall.Mmap(-1, 0, size*columns, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil {
			return packed{}
		}
		runtime.AddCleanup(a, func(memory []byte) { _ = syscall.Munmap(memory) }, memory)
		for start := len(memory) - size; start >= 0; start -= size {
			a.give(packed{
				latest: unsafe.Slice((*float32)(unsafe.Pointer(&memory[start])), latestRoom),
				groups: unsafe.Slice((*group)(unsafe.Pointer(&memory[start+latestBytes])), a.groups),
			})
		}
	}
	p := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	return p
}

func (a *arena) give(p packed) {
	if p.latest != nil {
		a.free = append(a.free, packed{groups: p.groups[:0], latest: p.latest[:0]})
	}
}
