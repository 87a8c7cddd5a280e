package series

import (
	"math"
	"runtime"
	"syscall"
	"unsafe"
)

// packed holds values in 16 bits each. Most codes are the leading bits of a
// float32, counted from a base that the first value sets. The others count
// millionths below 1, where an availability has the digits that matter.
type packed struct {
	codes []uint16 // in an arena
	base  int32
	based bool
	exact bool // no value may be rounded
}

const (
	droppedBits = 13 // of a float32's 23
	nearOneCode = 54 << 10
	zeroCode    = math.MaxUint16 - 1
	missingCode = math.MaxUint16
)

// add reports whether the value could be packed: it must not be negative, nor over 2^27 times larger or smaller than the first.
func (p *packed) add(v float32) bool {
	code := int32(zeroCode)
	switch {
	case math.IsNaN(float64(v)):
		code = missingCode
	case v < 0:
		return false
	case v > 0.99 && v < 1:
		code = nearOneCode + max(1, int32(math.Round(1e6*(1-float64(v)))))
	case v > 0:
		leading := int32((math.Float32bits(v) + 1<<(droppedBits-1)) >> droppedBits)
		if !p.based {
			p.base, p.based = leading-nearOneCode/2, true
		}
		if code = leading - p.base; code < 0 || code >= nearOneCode || v > math.MaxFloat32/2 {
			return false
		}
	}
	if p.exact && code != missingCode && p.value(uint16(code)) != v {
		return false
	}
	p.codes = append(p.codes, uint16(code))
	return true
}

func (p *packed) value(code uint16) float32 {
	switch {
	case code < nearOneCode:
		return math.Float32frombits(uint32(int32(code)+p.base) << droppedBits)
	case code < zeroCode:
		return float32(1 - float64(code-nearOneCode)/1e6)
	case code == zeroCode:
		return 0
	}
	return float32(math.NaN())
}

func (p *packed) appendValues(values []float32, from int) []float32 {
	for _, code := range p.codes[from:] {
		values = append(values, p.value(code))
	}
	return values
}

// arena hands out the memory of packed columns. It lies outside Go's heap,
// because the collector lets garbage grow to the size of all that is in there.
// It is unmapped once the arena is unreachable.
type arena struct {
	rows int
	free [][]uint16
}

func newArena(rows int) *arena { return &arena{rows: rows} }

// take returns room for a column, or nil if the arena is nil or there is none.
func (a *arena) take() []uint16 {
	if a == nil {
		return nil
	}
	if len(a.free) == 0 {
		const columns = 256
		memory, err := syscall.Mmap(-1, 0, 2*a.rows*columns, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil {
			return nil
		}
		runtime.AddCleanup(a, func(memory []byte) { _ = syscall.Munmap(memory) }, memory)
		codes := unsafe.Slice((*uint16)(unsafe.Pointer(&memory[0])), a.rows*columns)
		for i := columns - 1; i >= 0; i-- {
			a.give(codes[i*a.rows:][:0:a.rows])
		}
	}
	codes := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	return codes
}

func (a *arena) give(codes []uint16) {
	if codes != nil {
		a.free = append(a.free, codes[:0])
	}
}
