package ensemble

import "math"

// Band turns the errors of past answers into a 90% band round the next one.
//
// It is adaptive conformal prediction by quantile tracking. Errors are divided
// by their recent size, and each quantile of them moves out when it is passed
// and creeps in when it is not, so in the long run it is passed as often as it
// should be, whatever the errors' distribution and however that drifts. Its
// fields are exported so that it can be stored; the zero value has no record.
type Band struct {
	Count     int
	Size      float32    // of recent errors
	Quantiles [5]float32 // of error over Size, at the levels of bandLevel
	Overlap   int        // further answers that await their outcome at any time, and so err alike
	Debt      float32    // misses that one side owes the other
}

const (
	// Coverage is the share of outcomes that a band should hold.
	Coverage = 0.9

	tail      = (1 - Coverage) / 2
	leastSize = 1e-4
	firstSize = 0.3 // assumed before any error is known
)

func bandLevel(k int) float64 { return [...]float64{tail, 0.25, 0.5, 0.75, 1 - tail}[k] }

func (b *Band) quantile(k int) float64 {
	if b.Count == 0 {
		return [...]float64{-2.4, -0.8, 0, 0.8, 2.6}[k]
	}
	return float64(b.Quantiles[k])
}

// unit is the expected size of the next error. It is generous while few are known.
func (b *Band) unit() float64 {
	n := float64(b.Count)
	return max(leastSize, float64(b.Size)*(1+2/(n+1))+firstSize/(1+n*n))
}

// Margins are what to add to an answer to get the edges of its band.
type Margins struct {
	Low, High float32
	unit      float32
}

// Margins returns the band for an answer that is given now.
func (b *Band) Margins() Margins {
	unit := b.unit()
	return Margins{float32(b.quantile(0) * unit), float32(b.quantile(4) * unit), float32(unit)}
}

// Narrow brings in the edge on the side of margin, if it lies further out.
func (m *Margins) Narrow(margin float64) {
	if margin > 0 {
		m.High = min(m.High, float32(margin))
	} else {
		m.Low = max(m.Low, float32(margin))
	}
}

// Hold reports whether an outcome, less its answer, is inside the band.
func (m Margins) Hold(e float64) bool { return m.Low <= float32(e) && float32(e) <= m.High }

// Observe records an outcome less its answer. It needs the margins that the
// answer was given with, since the band has moved on if the outcome comes late.
func (b *Band) Observe(e float64, given Margins) {
	// Where ties mean that one side is never passed, the other may take its misses.
	b.Debt = max(-1, min(b.Debt+float32(0.02*(oneIf(given.Hold(e))-Coverage)), 1))
	spare := 0.8 * tail * float64(b.Debt)
	// One surprise comes back once for each overlapping answer, and must not count as many.
	damping := 1 / math.Sqrt(float64(b.Overlap+1))
	pace := damping * max(0.05, 1/math.Sqrt(float64(b.Count)+4))
	for k := range b.Quantiles {
		q, level := b.quantile(k), bandLevel(k)
		edge := float32(q) * given.unit
		switch k {
		case 0:
			level, edge = level+spare, given.Low
		case 4:
			level, edge = level-spare, given.High
		}
		b.Quantiles[k] = float32(q + pace*(0.5+math.Abs(q))*(level-oneIf(float32(e) <= edge)))
	}
	b.Quantiles[0], b.Quantiles[4] = min(b.Quantiles[0], -0.05), max(b.Quantiles[4], 0.05)
	b.Size += float32(max(0.05*damping*damping, 1/float64(b.Count+1)) * (min(math.Abs(e), 6*b.unit()) - float64(b.Size)))
	b.Count++
}

// Above returns the probability that an outcome exceeds its answer by more than
// offset. The log-odds are linear between the tracked quantiles, and beyond them.
func (b *Band) Above(offset float64) float64 {
	score, from, to := offset/b.unit(), b.quantile(0), 0.0
	k := 1
	for ; ; k++ {
		if to = max(b.quantile(k), from+0.01); k == len(b.Quantiles)-1 || score <= to {
			break
		}
		from = to
	}
	odds := func(k int) float64 { return math.Log(bandLevel(k) / (1 - bandLevel(k))) }
	return 1 / (1 + math.Exp(odds(k-1)+(odds(k)-odds(k-1))*(score-from)/(to-from)))
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
