package convention

import (
	"math"

	"qosd/collector/servlet"
)

// activity is what a service, or a whole server, did in one interval.
type activity struct {
	ended, seconds float64 // requests, and their time in all
	open           float64 // requests in progress at the end
}

func (a *activity) add(b activity) { a.ended, a.seconds = a.ended+b.ended, a.seconds+b.seconds }

// stall tells a hang from an idle service. Timers count a request when it ends, so both
// show as no requests; only in a hang do the requests in progress pile up.
type stall struct {
	seen, served bool    // whether there has been a reading, and a request that ended
	usualTime    float64 // seconds a request
	usualOpen    float64 // requests in progress, such as long polls, which are no sign of trouble
	silent       float64 // seconds since a request ended
}

// update takes in an interval, and reports whether requests hang. Full says that
// they hold every thread.
func (s *stall) update(now activity, full bool, span float64, w Wanted) (hung bool) {
	if !s.seen {
		s.seen, s.usualOpen = true, now.open
	}
	switch {
	case math.IsNaN(now.ended + span):
		return false
	case now.ended > 0 && !s.served:
		s.served, s.silent, s.usualTime = true, 0, now.seconds/now.ended
	case now.ended > 0:
		s.silent, s.usualTime = 0, s.usualTime+(now.seconds/now.ended-s.usualTime)/5
	default:
		s.silent += span
		if full || s.served && now.open > 3+2*s.usualOpen {
			return s.silent >= servlet.Options{Interval: w.Interval, StallAfter: w.StallAfter}.StallAge(s.usualTime)
		}
	}
	// Slowly, so that the interval in which a hang begins does not make it usual.
	s.usualOpen += (min(now.open, 2*s.usualOpen+3) - s.usualOpen) / 10
	return false
}
