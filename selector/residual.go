package selector

import "slices"

// residual is what the inputs chosen so far leave unexplained of a target.
type residual struct {
	values []float32
	marks  marks
	total  float64 // the sum of squares before any input was chosen
	left   float64 // and now
}

// newMarkedResidual also bins the target.
func newMarkedResidual(target []float32, old marks) *residual {
	r, b := newResidual(target), bin(target)
	r.marks = newMarks(&b, len(target), old)
	return r
}

// newResidual centres a target and pulls in its most extreme values, so that
// one spike does not decide which input explains most.
func newResidual(target []float32) *residual {
	r := &residual{values: slices.Clone(target)}
	known := slices.DeleteFunc(slices.Clone(target), func(v float32) bool { return v != v })
	if len(known) == 0 {
		return r
	}
	slices.Sort(known)
	trim := len(known) / 100
	if known[trim] == known[len(known)-1-trim] {
		trim = 0
	}
	low, high, mean := known[trim], known[len(known)-1-trim], 0.0
	for _, v := range known {
		mean += float64(min(max(v, low), high)) / float64(len(known))
	}
	for i, v := range r.values {
		if v == v {
			d := float64(min(max(v, low), high)) - mean
			r.values[i] = float32(d)
			r.total += d * d
		}
	}
	r.left = r.total
	return r
}

// curve is the mean of a residual in each fine bin of an input.
type curve struct {
	means     [fineCells]float64
	explained float64 // sum of squares
	gain      float64 // the share of the residual explained, beyond what so many bins explain by chance
}

func (r *residual) fit(x *binned, lag int) curve {
	var c curve
	rows, used := 0.0, 0.0
	for k := range fineCells {
		sum, n := 0.0, 0.0
		for _, i := range x.fine(k) {
			if at := int(i) + lag; at < len(r.values) && r.values[at] == r.values[at] {
				sum, n = sum+float64(r.values[at]), n+1
			}
		}
		if n > 0 {
			c.means[k] = sum / n
			c.explained += n * c.means[k] * c.means[k]
			rows, used = rows+n, used+1
		}
	}
	if rows > used && r.left > 0 {
		c.gain = max(0, 1-(1-c.explained/r.left)*(rows-1)/(rows-used))
	}
	return c
}

// remove takes out what an input explains, and returns that as a share of the whole target.
func (r *residual) remove(x *binned, lag int) float64 {
	c := r.fit(x, lag)
	if c.gain == 0 {
		return 0
	}
	for k, mean := range c.means {
		for _, i := range x.fine(k) {
			if at := int(i) + lag; at < len(r.values) {
				r.values[at] -= float32(mean)
			}
		}
	}
	share := c.gain * r.left / r.total
	r.left -= c.explained
	b := bin(r.values)
	r.marks.set(&b)
	return share
}
