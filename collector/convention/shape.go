package convention

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// words are the parts of a metric's name.
type words []string

func split(name string) words {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == ':' })
}

// hasAny reports whether the name has one of the words, which are separated by spaces.
func (w words) hasAny(list string) bool {
	for word := range strings.SplitSeq(list, " ") {
		if slices.Contains(w, word) {
			return true
		}
	}
	return false
}

const (
	requestWords  = "request requests req reqs"
	servingWords  = requestWords + " response responses http grpc rpc api handler handling"
	durationWords = "duration durations latency latencies time"
	failureWords  = "error errors failed failure failures exceptions"
	openWords     = "active inflight flight inprogress progress"
)

// unit returns the seconds in the unit that the name gives, or 0.
func (w words) unit() float64 {
	switch {
	case w.hasAny("seconds second secs sec s"):
		return 1
	case w.hasAny("milliseconds millis msec ms"):
		return 1e-3
	case w.hasAny("microseconds micros usec us"):
		return 1e-6
	case w.hasAny("nanoseconds nanos ns"):
		return 1e-9
	}
	return 0
}

// isNotAboutServing reports whether the name is about anything but whole requests that
// this server answers: calls that it makes, its scrapes, a phase or a size.
func (w words) isNotAboutServing() bool {
	return w.hasAny("client outgoing outbound upstream egress external sd remote promhttp scrape size bytes queue wait connect ttfb header") ||
		w.hasAny("db database sql jdbc redis mongo mongodb cache kafka s3 repository") && !w.hasAny("http grpc")
}

// protocol tells what kind of request a metric with this name counts.
func (w words) protocol(m *metric) protocol {
	switch {
	case w.hasAny("grpc rpc") || m.has("grpc_method") || m.has("rpc_method"):
		return grpcRequests
	case w.hasAny("http") || shared(routeLabels, m) != nil:
		return httpRequests
	}
	return allRequests
}

// evidence counts the signs that a metric is about requests. Two are enough.
func (w words) evidence(m *metric) int {
	route := shared(routeLabels, m) != nil
	return count(w.hasAny(requestWords), w.hasAny(servingWords), m.status() != "",
		route || shared(methodLabels, m) != nil, route && w.hasAny(durationWords))
}

func count(signs ...bool) (n int) {
	for _, sign := range signs {
		if sign {
			n++
		}
	}
	return n
}

// maxShapes is the most families that are considered by their shape.
const maxShapes = 16

// byShape returns the families that look as if they measure requests: the
// timers, likeliest first, and then the counters.
func (x index) byShape() []row {
	var rows []row
	rank := map[string]int{}
	for _, name := range x.names() {
		m := x[name]
		base, counts := strings.CutSuffix(name, "_count")
		switch w := split(base); {
		case w.isNotAboutServing() || w.hasAny(openWords) || w.hasAny(failureWords) || w.evidence(m) < 2:
		case counts && x[base+"_sum"] != nil:
			if w.unit() > 0 || w.hasAny(durationWords) {
				rows = append(rows, row{protocol: w.protocol(m), timer: base})
				rank[base] = 100 + 4*w.evidence(m) + 2*count(x[base+"_bucket"] != nil) + count(w.hasAny("http server"))
			}
		case x.countsRequests(name) && (m.status() != "" || w.protocol(m) != allRequests):
			rows = append(rows, row{protocol: w.protocol(m), counter: name})
			rank[name] = w.evidence(m)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		first, second := a.timer+a.counter, b.timer+b.counter
		return cmp.Or(rank[second]-rank[first], len(first)-len(second))
	})
	return rows[:min(len(rows), maxShapes)]
}

// countsRequests reports whether a metric is named like a counter of requests or of their failures.
func (x index) countsRequests(name string) bool {
	w := split(name)
	base, counts := strings.CutSuffix(name, "_count")
	return len(w) > 0 && w[len(w)-1:].hasAny("total requests responses count") && (!counts || x[base+"_sum"] == nil) &&
		w.hasAny(requestWords+" responses handled calls "+failureWords) && w.unit() == 0 && !w.hasAny(durationWords+" started retries "+openWords)
}

// stem returns the words of a name that say whose requests it is about: "shop"
// of both shop_http_request_duration_seconds and shop_requests_total.
func (w words) stem() (stem words) {
	for i, word := range w {
		one := w[i : i+1]
		if one.unit() > 0 || one.hasAny(requestWords+" response responses calls handling handled in total count "+durationWords+" "+failureWords+" "+openWords) {
			break
		}
		if !one.hasAny("http server api") {
			stem = append(stem, word)
		}
	}
	return stem
}

// sibling returns a metric with the same stem as a family's that fits, or nil.
// It prefers one that knows routes, and then the shortest name.
func (x index) sibling(family string, fits func(name string, w words) bool) (best *metric) {
	stem, most := split(family).stem(), math.MinInt
	for _, name := range x.names() {
		w := split(name)
		if !slices.Equal(w.stem(), stem) || !fits(name, w) {
			continue
		}
		if score := 100*count(shared(routeLabels, x[name]) != nil) - len(w); score > most {
			best, most = x[name], score
		}
	}
	return best
}
