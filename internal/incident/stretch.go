package incident

import (
	"math"
	"slices"

	"qosd/series"
)

// noAnswerTrouble is how bad it counts that a VM does not answer: like being twenty times slower.
const noAnswerTrouble = 3

// worstStretch returns the rows of a window that hold most of some VMs' trouble,
// so that a short fault in a long window is not averaged away, and only what
// changed at the same time can be its cause. Without trouble it is the whole window.
func worstStretch(byVM map[string][]float64, vms []string, window rows) rows {
	badness := make([]float64, window.len())
	for _, vm := range vms {
		for i, b := range byVM[vm] {
			badness[i] = max(badness[i], b)
		}
	}
	threshold := slices.Max(badness) / 3
	if threshold == 0 {
		return window
	}
	const longestPause = 2
	best, most, start, last, sum := window, 0.0, 0, -longestPause-2, 0.0
	for i, b := range badness {
		if b < threshold {
			continue
		}
		if i-last > longestPause+1 {
			start, sum = i, 0
		}
		if last, sum = i, sum+b; sum > most {
			best, most = rows{window.from + start, window.from + i + 1}, sum
		}
	}
	return best
}

// troubleByRow returns for each VM in question how bad its worst series is in each row of a window.
func (s *scope) troubleByRow(window rows) map[string][]float64 {
	byVM := map[string][]float64{}
	for _, vm := range s.inQuestion {
		byVM[vm] = make([]float64, window.len())
		s.addTroubleByRow(byVM[vm], vm, window)
	}
	return byVM
}

// looksTwiceAsBad reports whether some QoS or wait in a window looks twice as bad as
// its baseline. It samples a few rows, to spare a whole analysis.
func (s *scope) looksTwiceAsBad(window rows) bool {
	const looks = 9
	few := func(r *reading, in rows) float64 {
		n := min(looks, in.len())
		s.buffer = collect(s.buffer[:0], func(i int) float64 { return r.at(in.from + i*in.len()/n) }, rows{0, n})
		return quantile(s.buffer, 0.5, r.metric.Direction)
	}
	for _, vm := range s.inQuestion {
		for _, name := range s.seriesOf(vm) {
			if s.indicatesTrouble(name) {
				if r := s.read(name); worseBy(*r.metric, few(&r, window), few(&r, s.baselineRows)) >= math.Ln2 {
					return true
				}
			}
		}
	}
	return false
}

// indicatesTrouble reports whether a series shows trouble by itself. Throughput does not, since it follows the load.
func (s *scope) indicatesTrouble(name series.Name) bool {
	m := s.Declared.Describe(name.Metric())
	return m.Wait || m.Role == series.QoS && m.Basis != series.RateOfRequests && !s.leavesOut(name)
}

func (s *scope) addTroubleByRow(badness []float64, vm string, window rows) {
	for _, name := range s.seriesOf(vm) {
		if !s.indicatesTrouble(name) {
			continue
		}
		r, arrivals := s.read(name), s.arrivals(name)
		m := *r.metric
		b, seconds := s.baselineOf(name, m, r.at), s.seconds(window.from)
		weight := s.trafficWeight(vm)
		if m.Wait {
			weight *= waitWeight
		}
		for i := range badness {
			if v := r.at(window.from + i); m.Matters(v, b.usual) {
				size, requests := worseBy(m, v, b.usual), arrivals.At(window.from+i)*seconds
				badness[i] = max(badness[i], weight*size*b.withSamplingError(m, requests).confidence(size, 1)*failureConfidence(m, v, b.usual, requests))
			}
		}
	}
	if p := s.presenceOf(vm); p.answered(s.baselineRows) {
		for i := range badness {
			if p.silent(window.from + i) {
				badness[i] = max(badness[i], noAnswerTrouble*s.trafficWeight(vm))
			}
		}
	}
}

// countRequests finds how busy the VMs in question are in a window. Where no request is counted, as in an outage, the usual ones are.
func (s *scope) countRequests(window rows) {
	s.rates = map[string]float64{}
	for _, vm := range s.inQuestion {
		for _, column := range s.loadsOf(vm) {
			rate := median(column.At, window)
			if !(rate > 0) {
				rate = s.baselineOf(column.Name, series.Describe(column.Name.Metric()), column.At).usual
			}
			s.rates[vm] += max(0, ifNaN(rate, 0))
		}
		s.highestRate = max(s.highestRate, s.rates[vm])
	}
}

// trafficWeight returns from 0 to 1 how much a VM's trouble counts, by its traffic. A quiet service matters
// too, so a VM with a thousandth of the busiest one's requests still counts a tenth.
func (s *scope) trafficWeight(vm string) float64 {
	rate, counted := s.rates[vm]
	if !counted || s.highestRate == 0 {
		return 1
	}
	return max(0.05, math.Cbrt(rate/s.highestRate))
}

// failureConfidence returns from 0 to 1 whether enough requests failed for a fall in
// availability to be more than chance. It is 1 for any other metric.
func failureConfidence(m series.Descriptor, value, usual, requests float64) float64 {
	if m.Basis != series.ShareOfRequests || !(requests > 0) { // not counted, or none got through
		return 1
	}
	failures := requests * max(0, usual-value)
	return failures / (failures + 3)
}

// presence tells whether a VM is measured from outside, and whether its services answer.
type presence struct {
	cpu      *series.Column
	services []*series.Column // of load and QoS; an idle service still has a load, of zero
}

func (h Host) presenceOf(vm string) presence {
	p := presence{cpu: h.Window.Column(series.Join(vm, "", series.CPU))}
	counted := false
	for _, name := range h.seriesOf(vm) {
		if m := h.Declared.Describe(name.Metric()); m.Role == series.QoS || m.Role == series.Load {
			p.services, counted = append(p.services, h.Window.Column(name)), counted || m.Basis == series.RateOfRequests
		}
	}
	if !counted {
		p.services = nil // silence cannot be told from idleness
	}
	return p
}

func (p presence) answers(row int) bool {
	return slices.ContainsFunc(p.services, func(c *series.Column) bool { return !math.IsNaN(c.At(row)) })
}

// runs reports whether anything shows that the VM ran in an interval. The services
// of a stopped VM have values too, but only zeros.
func (p presence) runs(row int) bool {
	if p.cpu == nil {
		return p.answers(row)
	}
	return p.cpu.At(row) > 0 || slices.ContainsFunc(p.services, func(c *series.Column) bool { return c.At(row) > 0 })
}

// silent reports whether the VM ran in an interval and none of its services has a value.
func (p presence) silent(row int) bool { return p.cpu.At(row) > 0 && !p.answers(row) }

// answered reports whether the VM's services had values in most of the rows in which it ran.
func (p presence) answered(in rows) bool {
	answers := count(in, p.answers)
	return answers >= leastRows && answers > 2*count(in, p.silent)
}

func count(in rows, holds func(row int) bool) (n int) {
	for row := in.from; row < in.to; row++ {
		if holds(row) {
			n++
		}
	}
	return n
}
