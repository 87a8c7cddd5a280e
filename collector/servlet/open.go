package servlet

import (
	"maps"
	"math"
	"slices"
)

// assign decides how many requests each servlet has open at the interval's end,
// and how many of those have stalled.
func (l *Tracker) assign(now Activity, span float64) {
	unlisted := now.Busy
	if now.Listed {
		l.assignListed(slices.Concat(now.Requests, now.Later), span)
		unlisted -= float64(len(now.Requests) + len(now.Later))
	}
	complete := now.Listed && !now.HTTP2
	switch {
	case complete:
	case unlisted > 0:
		share(slices.Collect(maps.Values(l.servlets)), openRequests{open: unlisted}, span)
	case now.HTTP2 && math.IsNaN(now.Busy):
		l.assignUnfinished(now.Ended)
	}
	for _, a := range l.servlets {
		if !math.IsNaN(a.Open) {
			a.open = min(a.Open, a.couldHaveEnded())
		}
		if !complete && a.looksStalled(span) {
			a.stalled = a.open
		}
	}
}

// assignUnfinished is for HTTP/2 on virtual threads, where nothing counts open
// requests. Those of a servlet whose timer stood still are open, as far as the
// connectors have finished fewer than the servlets began.
func (l *Tracker) assignUnfinished(ended float64) {
	unfinished := -ended
	var still []*state
	for _, a := range l.servlets {
		if !a.known {
			continue
		}
		if unfinished += a.possiblyOpen(); a.seconds == 0 && a.usual >= 0.001 {
			still = append(still, a)
		}
	}
	if unfinished > 0 {
		// The two counts are not read at one moment, so they may be a few apart.
		spread(still, 2*unfinished, (*state).possiblyOpen, func(*state, float64) {})
	}
}

func (l *Tracker) assignListed(requests []Request, span float64) {
	untraced := map[*app][]Request{}
	var unsure []*state
	for _, request := range requests {
		switch a, p := l.trace(request.Path); {
		case a != nil && request.Unsure:
			unsure = append(unsure, a)
		case a != nil && a.possiblyOpen() >= 0.5:
			a.count(request, l.options.StallAge(a.usual))
		case a == nil && p != nil:
			untraced[p] = append(untraced[p], request)
		}
	}
	for _, a := range unsure {
		// It was open unless the timer has risen enough to include it.
		if ended := a.seconds/a.usual >= a.couldHaveEnded()-a.open-0.5; !ended && a.possiblyOpen() >= 0.5 {
			a.open++
		}
	}
	for p, requests := range untraced {
		// A servlet whose path is known is the least likely to hold them.
		candidates := slices.DeleteFunc(slices.Clone(p.servlets), func(a *state) bool { return a.identified })
		room, slowest := 0.0, 0.0
		for _, a := range candidates {
			room += a.possiblyOpen()
		}
		if room < float64(len(requests))-0.5 {
			candidates = p.servlets
		}
		for _, a := range candidates {
			if a.usual > slowest && a.possiblyOpen() > 0 {
				slowest = a.usual
			}
		}
		var t openRequests
		for _, request := range requests {
			t.count(request, l.options.StallAge(slowest))
		}
		share(candidates, t, span)
	}
}

func (t *openRequests) count(r Request, stallAge float64) {
	if r.Unsure {
		t.open += 0.5
		return
	}
	t.open++
	if r.Age >= stallAge {
		t.stalled, t.age = t.stalled+1, t.age+r.Age
	}
}

// StallAge returns the age in seconds at which a request has stalled, given the
// seconds that one usually takes, which may be NaN.
func (o Options) StallAge(usual float64) float64 {
	if o.StallAfter > 0 {
		return o.StallAfter.Seconds()
	}
	least := min(5, o.Interval.Seconds()/2)
	if math.IsNaN(usual) {
		return least
	}
	return max(least, 10*usual)
}

// possiblyOpen returns how many more open requests the servlet could have.
func (a *state) possiblyOpen() float64 {
	room := a.couldHaveEnded()
	if a.Open < room {
		room = a.Open
	}
	if room -= a.open; room > 0 {
		return room
	}
	return 0
}

// share divides open requests that could not be traced among the servlets that
// may hold them: the stalled ones by the signs of a stall that each shows, and
// the others by the time missing from its timer and by how busy it was.
func share(servlets []*state, t openRequests, span float64) {
	age := t.age / max(t.stalled, 1)
	spread(servlets, t.stalled, func(a *state) float64 { return a.untimed(t.open) + a.before.stalled + a.excessOpen(span) },
		func(a *state, n float64) { a.stalled, a.age = a.stalled+n, a.age+n*age })
	spread(servlets, t.open-t.stalled, func(a *state) float64 {
		if !a.known {
			return 0
		}
		return a.untimed(t.open) + a.seconds/span
	}, func(*state, float64) {})
}

// spread opens n requests in proportion to weight. What a servlet has no room
// for goes to the others.
func spread(servlets []*state, n float64, weight func(*state) float64, opened func(*state, float64)) {
	weights := make([]float64, len(servlets))
	for range 3 {
		total := 0.0
		for i, a := range servlets {
			if weights[i] = 0; a.possiblyOpen() > 0 {
				weights[i] = weight(a) + 1e-9
			}
			total += weights[i]
		}
		if n < 1e-6 || total == 0 {
			return
		}
		each := n / total
		for i, a := range servlets {
			// A tiny share would only turn an availability of 1 into 0.999.
			if part := min(each*weights[i], a.possiblyOpen()); part >= 0.01 {
				a.open, n = a.open+part, n-part
				opened(a, part)
			}
		}
	}
}

// untimed estimates how many of the servlet's requests its timer has not seen
// end, given that the server has only so many open.
func (a *state) untimed(open float64) float64 {
	most := a.couldHaveEnded()
	switch {
	case !a.known || most < 0.5 || a.usual < 0.001:
		return 0
	case a.seconds == 0 && most <= open+0.5:
		return 100 * most // nothing ended, and all of them can be open: as good as certain
	case math.IsNaN(a.usual):
		return 0
	}
	// A small shortfall is more likely a faster interval, hence the power.
	return most * math.Pow(max(0, 1-a.seconds/(most*a.usual)), 4)
}

// excessOpen returns how many more requests the servlet has open than Little's law
// and chance explain. Being busy counts only where no servlet shows a better sign.
func (a *state) excessOpen(span float64) float64 {
	open, explained := a.Open, 0.0
	if math.IsNaN(open) {
		open = a.before.open
	}
	if mean := a.arrived / span * a.usual; mean > 0 {
		explained = mean + 2*math.Sqrt(mean)
	}
	return max(open-explained, open/1000)
}

// looksStalled judges open requests whose ages are unknown: either none has
// ended for a whole interval, or there are far more than Little's law allows.
func (a *state) looksStalled(span float64) bool {
	return a.known && (a.seconds == 0 && a.before.open >= 1 && a.usual < span && a.usual >= 0.001 ||
		a.open > 3+10*a.arrived/span*a.usual)
}
