package metrics

import "time"

// MaxSeries is the most series that Standard exports for a service with the built-in QoS.
const MaxSeries = 50

// seriesOfDeclared is what each declared QoS adds to that: measured, expected and forecast.
const seriesOfDeclared = 3

// rank says how much a service's series is needed. Where they do not all fit, the last ranks are left out whole.
type rank uint8

const (
	essential rank = iota // measurements, objectives, error budgets and incidents
	verdicts              // the lead's expected value and band, miss probabilities, headroom
	records
	otherExpected
	leadForecasts
	percentileBand
	firstDriver
	otherForecasts
	nextBand
	otherDrivers
	percentileForecasts
	hourBand
	quarterBand
	shortBand
	percentileNextBand
	onlyFull
)

// ranks are those of one target's answers.
type ranks struct {
	expected, expectedBand rank
	next, nextBand         rank
	later                  rank
	laterBands             bool
}

func ranksOf(lead, percentile bool) ranks {
	switch {
	case lead:
		return ranks{verdicts, verdicts, leadForecasts, nextBand, leadForecasts, true}
	case percentile:
		return ranks{otherExpected, percentileBand, otherForecasts, percentileNextBand, percentileForecasts, false}
	}
	return ranks{otherExpected, onlyFull, otherForecasts, onlyFull, onlyFull, false}
}

// at returns the ranks of a forecast and of its band.
func (r ranks) at(horizon time.Duration) (value, band rank) {
	switch {
	case horizon == 0:
		return r.next, r.nextBand
	case !r.laterBands:
		return r.later, onlyFull
	case horizon >= time.Hour:
		return r.later, hourBand
	case horizon >= 15*time.Minute:
		return r.later, quarterBand
	}
	return r.later, shortBand
}

// offer is a series that is exported if there is room for its rank.
type offer struct {
	rank   rank
	family family
	sample
}

// offer takes a place even for an unknown value, so that other series do not come and go with traffic.
func (b *builder) offer(r rank, f family, l labels, v float64) {
	if r != onlyFull || b.full {
		b.offers = append(b.offers, offer{r, f, sample{l, v}})
	}
}

// accept exports as many ranks of a service's offers as fit in a limit.
func (b *builder) accept(limit int) {
	var counts [onlyFull + 1]int
	for i := range b.offers {
		counts[b.offers[i].rank]++
	}
	last, total := essential, counts[essential]
	for last < onlyFull && (b.full || total+counts[last+1] <= limit) {
		last++
		total += counts[last]
	}
	for i := range b.offers {
		if o := &b.offers[i]; o.rank <= last {
			b.add(o.family, o.labels, o.value)
		}
	}
	b.offers = b.offers[:0]
}
