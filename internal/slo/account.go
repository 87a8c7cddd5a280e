package slo

import (
	"math"
	"time"

	"qosd/series"
)

// Buckets in the ring of a burn rate, and in that of the budget's own window.
const (
	burnBuckets   = 10
	budgetBuckets = 60
)

// account holds the counts of one objective of one service, in about 1 KiB.
type account struct {
	objective
	burns  [burnWindows]ring
	window ring

	counted   period  // from the start of the first interval counted to the end of the last
	restored  period  // what had been counted when the state was saved
	usualRate float64 // requests a second over about the last hour outside an outage
	badTotal  float64
}

// period is the Unix seconds in (From, To].
type period struct{ From, To int64 }

func newAccount(o objective) *account {
	a := &account{objective: o, window: newRing(o.Window, budgetBuckets), usualRate: math.NaN()}
	for i, w := range BurnWindows() {
		a.burns[i] = newRing(w, burnBuckets)
	}
	return a
}

// step counts a sample, and reports whether it measured the service.
func (a *account) step(s series.Sample, length int64) bool {
	var r reading
	for i, name := range a.names {
		if r[i] = math.NaN(); name != "" {
			r[i] = s.Value(name)
		}
	}
	now := s.Time.Unix()
	a.advance(now)
	a.badTotal += a.add(period{now - length, now}, &r)
	return !math.IsNaN(r.rate())
}

func (a *account) load(b series.Block, length int64) {
	var columns [inputs][]float64
	for i, name := range a.names {
		columns[i] = b.Columns[name]
	}
	if columns[completions] == nil && columns[arrivals] == nil && columns[ownQoS] == nil {
		return
	}
	last := b.Times[b.Len()-1].Unix()
	if b.Times[0].Unix() > a.restored.From && last <= a.counted.To {
		return
	}
	a.advance(last)
	var r reading
	for row, end := range b.Times {
		for i, column := range columns {
			if r[i] = math.NaN(); column != nil {
				r[i] = column[row]
			}
		}
		a.add(period{end.Unix() - length, end.Unix()}, &r)
	}
}

// advance moves every window on, so that older intervals cost only the rings that hold them.
func (a *account) advance(now int64) {
	for i := range a.burns {
		a.burns[i].advance(now)
	}
	a.window.advance(now)
}

// add counts an interval, unless it has been counted, and returns its bad requests.
// History from before a restored state is taken too, so that a new objective gains it at the next start.
func (a *account) add(p period, r *reading) float64 {
	older := p.To <= a.restored.From
	if p.To <= a.counted.To && !older {
		return 0
	}
	if !older {
		p.From = max(p.From, a.counted.To)
	}
	length := float64(p.To - p.From)
	t := a.count(r, a.usualRate).times(length)
	if rate := r.rate(); !older && (rate > 0 || rate == 0 && r[ownQoS] != 0) {
		if math.IsNaN(a.usualRate) {
			a.usualRate = rate
		}
		a.usualRate += (rate - a.usualRate) * min(1, length/time.Hour.Seconds())
	}
	if !(t.requests > 0 && t.bad >= 0) || t.requests > mostRequests {
		return 0
	}
	if a.counted.To == 0 || p.From < a.counted.From {
		a.counted.From = p.From
	}
	a.counted.To = max(a.counted.To, p.To)
	for i := range a.burns {
		a.burns[i].add(p.From, p.To, t)
	}
	a.window.add(p.From, p.To, t)
	return t.bad
}

// mostRequests in one interval is far above any real count, and keeps every sum finite.
const mostRequests = 1e15

// budget returns the budget as it stands. It is false if the window holds no request.
func (a *account) budget(now int64) (Budget, bool) {
	total := a.window.sum(now)
	b := Budget{
		Name: a.names[ownQoS], Threshold: a.Threshold, Target: a.target(),
		Window: a.Window, Since: time.Unix(max(a.counted.From, now-a.window.window()), 0),
		Requests: total.requests, Bad: total.bad, BadTotal: a.badTotal,
	}
	// An objective of 100% allows nothing. A tiny share keeps its figures finite.
	allowed := max(1-b.Target, 1e-9)
	b.Remaining = 1 - total.bad/total.requests/allowed
	var recent [burnWindows]tally
	for i := range recent {
		recent[i] = a.burns[i].sum(now)
		b.BurnRates[i] = recent[i].bad / recent[i].requests / allowed
	}
	for _, rule := range burnRules() {
		if b.BurnRates[rule.long] > rule.rate && b.BurnRates[rule.short] > rule.rate && recent[rule.long].bad >= fewestBad {
			b.Burn = rule.burn
			break
		}
	}
	if present, burning := presentBurn(&b, recent[sixHours].bad); burning && !b.Spent() {
		length := min(a.burns[present].window(), now-a.counted.From)
		b.RunsOut = a.runsOut(now, allowed, recent[present].times(1/float64(length)))
	}
	return b, total.requests > 0
}

// presentBurn picks the burn window that best shows the present rate: the shortest with enough bad requests behind it.
func presentBurn(b *Budget, badInSixHours float64) (window int, burning bool) {
	switch {
	case b.Burn == FastBurn:
		window = fiveMinutes
	case b.Burn == MediumBurn:
		window = halfHour
	case !(b.BurnRates[sixHours] > 1) || badInSixHours < fewestBad:
		return 0, false
	case badInSixHours >= 6*fewestBad:
		window = oneHour
	default:
		window = sixHours
	}
	return window, b.BurnRates[window] > 1
}

// runsOut slides the window into the future, bucket by bucket, with so many
// requests a second coming in, until the bad ones exceed the allowed share.
func (a *account) runsOut(now int64, allowed float64, rate tally) time.Time {
	spare := func(t tally) float64 { return allowed*t.requests - t.bad }
	r := &a.window
	left, at := spare(r.sum(now)), now
	for k := r.oldest(); k <= r.newest; k++ {
		gone := (k+1)*r.width + r.window() // when the whole bucket has left the window
		if gone <= at {
			continue
		}
		length := float64(gone - at)
		lost := spare(r.inWindow(k, now)) - spare(rate)*length
		if lost > left {
			return time.Unix(at+int64(length*left/lost), 0)
		}
		left, at = left-lost, gone
	}
	return time.Time{}
}
