// Package servlet turns Tomcat's servlet counters into QoS, however they were read.
//
// Tomcat counts a request when it starts and times it when it ends, so time
// over count is wrong just when it matters: stuck requests look fast. A Tracker
// therefore keeps track of the requests that are still open.
package servlet

import (
	"math"
	"strings"
	"time"

	"qosd/collector/source"
	"qosd/series"
)

// Counters are the totals of one servlet. An unknown one is NaN.
type Counters struct {
	App      App
	Name     string
	Class    string
	Requests float64
	Errors   float64
	Millis   float64
	Open     float64 // requests inside it now, which Tomcat 9 tells
	Epoch    float64 // changes when the counters start again
}

// Request is one that a thread is serving now.
type Request struct {
	Path   string
	Age    float64 // seconds
	Unsure bool    // it may not have been open when the counters were read
}

// Activity is what the server's threads are doing at one moment.
type Activity struct {
	Listed   bool // Requests is known, even if empty
	Requests []Request
	Later    []Request // those that began around the reading of the counters, all Unsure
	Busy     float64   // threads serving applications, or NaN
	Limit    float64   // of those threads, or NaN

	// HTTP2 says that the server speaks it. Tomcat does not list its streams among the requests.
	HTTP2 bool
	Ended float64 // with HTTP2, the requests that the connectors finished in the interval, or NaN
}

// Options configure a Tracker.
type Options struct {
	Interval   time.Duration
	StallAfter time.Duration     // zero to judge by each servlet's usual time
	Paths      map[string]string // the start of a URL path -> its service
}

// Tracker follows the servlets of one server. It remembers only those of the
// latest reading.
type Tracker struct {
	options  Options
	servlets map[string]*state // by service
	apps     map[string]*app   // by URL path
}

// state is what is remembered of one servlet.
type state struct {
	Counters
	requests, errors, millis source.Counter
	usual                    float64 // seconds a request while nothing stalls, or NaN
	learned                  float64 // intervals that usual is the mean of
	threads                  source.Mean
	identified               bool // a request was traced to it by its path

	// The interval that is ending. If known is false, only openRequests is of use.
	known                    bool
	arrived, failed, seconds float64
	before                   openRequests
	openRequests
}

// openRequests counts open requests. It is fractional where they had to be shared out.
type openRequests struct {
	open    float64
	stalled float64 // of those
	age     float64 // of the stalled ones, in all
}

// NewTracker returns a tracker that has seen nothing.
func NewTracker(o Options) *Tracker { return &Tracker{options: o} }

// Polls are our own requests during an interval, where they go through one of
// the application's servlets.
type Polls struct {
	Path  string
	Count float64
}

// EndInterval ends an interval of span seconds and writes each servlet's values to r.
// If span is NaN, the counters serve only as the start of the next interval.
func (l *Tracker) EndInterval(r *source.Reading, span float64, servlets []Counters, now Activity, own Polls) {
	r.ByServlet = true
	l.update(servlets, span)
	if own.Count > 0 {
		if a, _ := l.trace(own.Path); a != nil {
			a.arrived, a.Open = max(0, a.arrived-own.Count), max(0, a.Open-1)
		}
	}
	l.Observe(servlets, now)
	l.assign(now, span)
	stalled := 0.0
	for _, a := range l.servlets {
		stalled += a.stalled
	}
	blocked := math.Round(stalled) >= now.Limit
	for service, a := range l.servlets {
		values, threads := r.Of(service), a.threads.Take()
		if a.known {
			values.Set(series.Threads, threads)
			a.report(values, span, blocked)
		}
	}
}

// update takes in the new totals.
func (l *Tracker) update(servlets []Counters, span float64) {
	states := make(map[string]*state, len(servlets))
	for service, c := range merge(servlets) {
		a := l.servlets[service]
		if a == nil || a.Epoch != c.Epoch {
			a = &state{usual: math.NaN()}
		}
		// Copies, so that the reply can be freed.
		c.Name, c.Class, c.App.Path = strings.Clone(c.Name), strings.Clone(c.Class), strings.Clone(c.App.Path)
		a.Counters, a.before, a.openRequests = c, a.openRequests, openRequests{}
		// In a wrap the time keeps rising; after a reset it does not.
		a.arrived, a.failed, a.seconds = a.requests.Rise32(c.Requests), a.errors.Rise32(c.Errors), a.millis.Rise(c.Millis)/1000
		a.known = a.arrived/span <= source.MaxRequestRate && a.seconds/span <= source.MaxThreads
		states[service] = a
	}
	l.servlets = states
	l.index()
}

// merge adds up the versions of an application that are deployed side by side.
func merge(servlets []Counters) map[string]Counters {
	merged := make(map[string]Counters, len(servlets))
	for _, c := range servlets {
		service := c.service()
		if m, ok := merged[service]; ok {
			c.Requests, c.Errors, c.Millis = c.Requests+m.Requests, c.Errors+m.Errors, c.Millis+m.Millis
			c.Open, c.Epoch = c.Open+m.Open, c.Epoch+m.Epoch+1
		}
		merged[service] = c
	}
	return merged
}

func (c Counters) service() string { return c.App.Prefix + source.ServiceName(c.Name) }

// report writes the interval's values. Blocked means that stalled requests hold
// every thread, so that requests for this servlet cannot even start.
func (a *state) report(values source.Values, span float64, blocked bool) {
	completed := a.couldHaveEnded() - a.open
	if completed < 0.05 { // a remainder of dividing untraced requests among servlets
		completed = 0
	}
	values.Set(series.Workload, a.arrived/span)
	values.Set(series.Throughput, completed/span)

	mean := math.NaN()
	if completed >= 0.5 {
		mean = a.seconds / max(1, completed)
		a.learn(mean)
	}
	if a.stalled > 0 && a.age > 0 {
		// Stalled requests count with their age so far, unless that would lower the mean.
		if bound := (a.seconds + a.age) / (completed + a.stalled); !(mean > bound) {
			mean = bound
		}
	}
	// A mean of zero says only that the timer is too coarse.
	values.Set(series.ResponseTime, source.Within(mean, math.SmallestNonzeroFloat64, source.MaxResponseTime))

	// A login that fails raises the errors but not the requests.
	if total := max(completed, a.failed) + a.stalled; total >= 0.5 {
		values.Set(series.Availability, max(0, completed-a.failed)/total)
	} else if blocked {
		values.Set(series.Availability, 0)
	}
}

// learn follows the usual response time, which a stall must not raise.
func (a *state) learn(mean float64) {
	switch {
	case a.stalled+a.before.stalled >= 0.5 && !math.IsNaN(a.usual):
		// Slowly all the same, or a servlet that has become slower would stall for ever.
		a.usual += (min(mean, 2*a.usual+0.001) - a.usual) / 10
	case math.IsNaN(a.usual):
		a.usual, a.learned = mean, 1
	default:
		a.learned = min(a.learned+1, 5)
		a.usual += (mean - a.usual) / a.learned
	}
}

// couldHaveEnded returns how many requests could have ended in the interval.
func (a *state) couldHaveEnded() float64 {
	if !a.known {
		return math.Abs(a.Requests)
	}
	return a.arrived + a.before.open
}
