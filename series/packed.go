package series

import (
	"cmp"
	"math"
	"math/bits"
)

const (
	groupRows = 35 // so that a group takes 40 bytes
	// A packed column keeps at least so many of its latest values exact.
	exactRows  = 2 * groupRows
	latestRoom = exactRows + groupRows

	zeroCode, missingCode = 254, 255
)

// packed holds values that are not negative: the latest as they are, and the others in a byte each. Its memory is an arena's.
type packed struct {
	groups  []group
	latest  []float32
	expired int // rows at the start of the first group

	exact bool // no value may be rounded, so it takes only one besides zero
	only  float32
}

// group holds consecutive values as steps from the least of them. The steps are of a float32's
// bits, so they grow with the value, and 253 of them span the group. A constant stays exact.
type group struct {
	least uint32
	shift uint8 // a step is two to this power
	codes [groupRows]uint8
}

func newGroup(values []float32) (g group) {
	least, most := uint32(math.MaxUint32), uint32(0)
	for _, v := range values {
		if v > 0 {
			least, most = min(least, math.Float32bits(v)), max(most, math.Float32bits(v))
		}
	}
	if most > 0 {
		// Rounding may add a step at either end.
		g.shift = uint8(bits.Len32((most - least) / (zeroCode - 2)))
		g.least = least >> g.shift << g.shift
	}
	for i, v := range values {
		switch {
		case v > 0:
			g.codes[i] = uint8((math.Float32bits(v) - g.least + 1<<g.shift>>1) >> g.shift)
		case v == 0:
			g.codes[i] = zeroCode
		default:
			g.codes[i] = missingCode
		}
	}
	return g
}

func (g *group) at(i int) float32 {
	switch code := g.codes[i]; code {
	case zeroCode:
		return 0
	case missingCode:
		return float32(math.NaN())
	default:
		return math.Float32frombits(g.least + uint32(code)<<g.shift)
	}
}

// takes reports whether a value may be added. The very largest could be rounded to infinity.
func (p *packed) takes(v float32) bool {
	if p.exact && v > 0 {
		p.only = cmp.Or(p.only, v)
		return v == p.only
	}
	return !(v < 0 || v > math.MaxFloat32/2)
}

func (p *packed) len() int { return groupRows*len(p.groups) + len(p.latest) - p.expired }

func (p *packed) add(v float32) {
	if len(p.latest) == latestRoom {
		p.groups = append(p.groups, newGroup(p.latest[:groupRows]))
		p.latest = p.latest[:copy(p.latest, p.latest[groupRows:])]
	}
	p.latest = append(p.latest, v)
}

// at returns NaN past the last row.
func (p *packed) at(row int) float32 {
	row += p.expired
	if i := row / groupRows; i < len(p.groups) {
		return p.groups[i].at(row % groupRows)
	}
	if row -= groupRows * len(p.groups); row < len(p.latest) {
		return p.latest[row]
	}
	return float32(math.NaN())
}

// expire drops the oldest rows.
func (p *packed) expire(rows int) {
	p.expired += min(rows, p.len())
	whole := min(p.expired/groupRows, len(p.groups))
	p.groups, p.expired = p.groups[:copy(p.groups, p.groups[whole:])], p.expired-whole*groupRows
	if len(p.groups) == 0 {
		p.latest, p.expired = p.latest[:copy(p.latest, p.latest[p.expired:])], 0
	}
}

func (p *packed) appendValues(values []float32, from int) []float32 {
	for row := from; row < p.len(); row++ {
		values = append(values, p.at(row))
	}
	return values
}
