package capacity

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxRegimes   = 80
	regimeMemory = 1000 // intervals, after which a regime's means begin to forget

	// fullCPU is the utilisation from which measured CPU no longer shows the demand.
	fullCPU = 0.97
	// queuedShare is the share of the response time from which the wait for a thread matters.
	queuedShare = 0.1
)

// regime is all the intervals in which a VM was about as busy, with requests that
// cost about as much and took about as long, under the same limits. A burst, a
// batch job or a slow dependency is a regime of its own however short it was.
type regime struct {
	Key    regimeKey
	Values []moments // by column

	Peak        peak    // its busiest interval
	Last        int64   // its latest
	Seconds     float64 // in all
	Today, Most float64 // seconds on the day of Last, and on the day that had most
	generation  int
}

// regimeKey holds the numbers of logarithmic bins.
type regimeKey struct {
	Load, Cost, Felt int16
	VCPUs, Threads   int16
	Scale            loadScale
	Full, Queued     bool // the CPU was full; requests waited for threads
}

// loadScale says what the load of a regimeKey counts.
type loadScale uint8

const (
	byRate    loadScale = iota // there was no reading of the CPU
	nearPeak                   // cores in steps of a tenth, since sizing depends on these
	belowPeak                  // cores in wide steps
)

// moments describe the values of one series.
type moments struct{ Count, Mean, Variance float32 }

func (m *moments) add(v float32) {
	m.Count = min(m.Count+1, regimeMemory)
	step, weight := v-m.Mean, 1/m.Count
	m.Mean += step * weight
	m.Variance += (step*(v-m.Mean) - m.Variance) * weight
}

// at returns the moments of a column, which are zero if it had no value.
func (g *regime) at(column int) moments {
	if column < 0 || column >= len(g.Values) {
		return moments{}
	}
	return g.Values[column]
}

func (g *regime) mean(column int) float64 { return float64(g.at(column).Mean) }

// bin returns the number of the step, of so many to each doubling, that holds v.
func bin(v, perDoubling float64) int16 {
	if !(v > 0) {
		return math.MinInt16
	}
	return int16(math.Floor(math.Log2(v) * perDoubling))
}

// keyOf sorts a row by how it compares with the most cores that the VM has needed.
func keyOf(row []float64, most float64) regimeKey {
	cores := row[colOccupancy]
	k := regimeKey{
		Cost: bin(min(cores/row[colRate], row[colResponseTime]), 1), Felt: bin(row[colResponseTime], 1),
		VCPUs: bin(row[colCPULimit], 12), Threads: bin(row[colThreadsLimit], 2),
		Full: cores >= fullCPU*row[colCPULimit], Queued: row[colWait] > queuedShare*row[colResponseTime],
	}
	switch {
	case cores >= most/2 && cores > 0.2:
		k.Scale, k.Load = nearPeak, bin(cores, 8)
	case cores > 0:
		k.Scale, k.Load = belowPeak, bin(max(cores, most/8), 2)
	default:
		k.Load = bin(row[colRate], 2)
	}
	return k
}

func (r *recorder) addToRegime(load peak, seconds, keep float64) {
	if load.Cores == 0 && load.Rate == 0 {
		return
	}
	var most float64
	for _, g := range r.Regimes {
		most = max(most, g.Peak.Cores)
	}
	key := keyOf(r.row, most)
	i := slices.IndexFunc(r.Regimes, func(g *regime) bool { return g.Key == key })
	if i < 0 {
		r.makeRoom(most)
		i, r.Regimes = len(r.Regimes), append(r.Regimes, &regime{Key: key})
	}
	g := r.Regimes[i]
	if g.generation != r.generation || len(g.Values) < len(r.row) {
		own := *g
		own.generation, own.Values = r.generation, make([]moments, len(r.row))
		copy(own.Values, g.Values)
		g, r.Regimes[i] = &own, &own
	}
	for column, v := range r.row {
		if !math.IsNaN(v) {
			g.Values[column].add(float32(v))
		}
	}
	now := load.Time
	if load.compare(g.Peak) > 0 || float64(now-g.Peak.Time) > keep {
		g.Peak = load
	}
	if (g.Last-1)/daySeconds != (now-1)/daySeconds {
		g.Today = 0
	}
	g.Last, g.Seconds, g.Today = now, g.Seconds+seconds, g.Today+seconds
	g.Most = max(g.Most, g.Today)
}

// makeRoom drops the regime that matters least to sizing: one that was near a
// peak that has since doubled, or else the one that is least busy and least common.
func (r *recorder) makeRoom(most float64) {
	if len(r.Regimes) < maxRegimes {
		return
	}
	worth := func(g *regime) float64 {
		if g.Key.Scale == nearPeak && g.Peak.Cores < most/2 {
			return 0
		}
		return g.Peak.Cores * math.Pow(g.Most, 0.1)
	}
	least := slices.MinFunc(r.Regimes, func(a, b *regime) int { return cmp.Or(cmp.Compare(worth(a), worth(b)), a.Peak.compare(b.Peak)) })
	r.Regimes = slices.DeleteFunc(r.Regimes, func(g *regime) bool { return g == least })
}
