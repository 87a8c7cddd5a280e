package queueing

import "math"

// line is a weighted straight-line fit.
type line struct {
	n, weight  float64
	x, y       float64 // means
	xx, xy, yy float64 // centred sums
}

func (l *line) add(x, y, weight float64) {
	if weight > 0 {
		l.n++
		l.weight += weight
		dx, dy := x-l.x, y-l.y
		l.x += dx * weight / l.weight
		l.y += dy * weight / l.weight
		l.xx += weight * dx * (x - l.x)
		l.xy += weight * dx * (y - l.y)
		l.yy += weight * dy * (y - l.y)
	}
}

// slope returns the slope and its precision, which is zero if it cannot be known.
func (l *line) slope() (slope, precision float64) {
	if l.n < 4 || l.xx <= 1e-12*l.weight*l.y*l.y {
		return 0, 0
	}
	noise := max(0, l.yy-l.xy*l.xy/l.xx)/(l.n-2) + leastNoise*leastNoise
	return l.xy / l.xx, l.xx / noise
}

// commonSlope returns the precision-weighted mean of the lines' slopes, and its
// precision. The services share their queues, so their errors do not average out.
func commonSlope(lines []line) (slope, precision float64) {
	var total, largest float64
	for i := range lines {
		s, p := lines[i].slope()
		slope, total, largest = slope+s*p, total+p, max(largest, p)
	}
	if total == 0 {
		return 0, 0
	}
	return slope / total, math.Sqrt(total * largest)
}
