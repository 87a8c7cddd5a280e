package metrics

import "time"

// MaxSeries is the most series that Standard exports for a service with the built-in QoS.
const MaxSeries = 50

// seriesOfDeclared is what each declared QoS adds to that, besides its objective: measured, expected and forecast.
const seriesOfDeclared = 3

// rank is a group of a service's series that is exported whole or not at all.
type rank uint8

const (
	essential rank = iota // measurements, objectives, incidents and the most urgent error budget
	verdicts              // the lead's expected value and band, miss probabilities, headroom
	records
	leadForecasts
	nextBand
	hourBand
	quarterBand
	shortBand
	firstDriver
	otherDrivers
	otherAnswers // of the QoS that are neither the lead nor a percentile
	otherBudgets
	otherBadRequests
	missWithinHour
	percentileExpected
	percentileBand
	percentileNext
	percentileNextBand
	percentileForecasts
	onlyFull
)

// priorities orders the ranks, most needed first. The lead's series always fit, so that queries can
// count on them, unless an objective says that a percentile matters more.
func priorities(percentileObjective bool) [onlyFull]rank {
	if percentileObjective {
		return [...]rank{
			essential, otherBudgets, verdicts, records, percentileExpected, percentileNext, leadForecasts, firstDriver, otherAnswers,
			missWithinHour, percentileBand, otherDrivers, nextBand, otherBadRequests, hourBand, quarterBand, shortBand,
			percentileNextBand, percentileForecasts,
		}
	}
	return [...]rank{
		essential, verdicts, records, leadForecasts, firstDriver, otherAnswers, otherDrivers, nextBand, hourBand, quarterBand, shortBand,
		otherBudgets, missWithinHour, otherBadRequests, percentileExpected, percentileNext, percentileBand,
		percentileNextBand, percentileForecasts,
	}
}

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
		return ranks{percentileExpected, percentileBand, percentileNext, percentileNextBand, percentileForecasts, false}
	}
	return ranks{otherAnswers, onlyFull, otherAnswers, onlyFull, onlyFull, false}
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

// accept exports as many ranks of a service's offers as fit in a limit, in the given order.
func (b *builder) accept(limit int, order [onlyFull]rank) {
	var counts [onlyFull + 1]int
	for i := range b.offers {
		counts[b.offers[i].rank]++
	}
	var fits [onlyFull + 1]bool
	for _, r := range order {
		limit -= counts[r]
		fits[r] = limit >= 0 || r == essential
	}
	for i := range b.offers {
		if o := &b.offers[i]; b.full || fits[o.rank] {
			b.add(o.family, o.labels, o.value)
		}
	}
	b.offers = b.offers[:0]
}
