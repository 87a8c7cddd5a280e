package rig

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Stream is the requests to one URL: a Poisson process whose rate may change.
type Stream struct {
	Name string
	URL  string
	Rate func(elapsed time.Duration) float64 // requests a second

	Body     string        // if not empty, it is posted
	HTTP2    bool          // without TLS
	Patience time.Duration // after which a request is abandoned, and counts as failed; a minute if zero
}

// Steady returns a rate that never changes.
func Steady(rate float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return rate }
}

// Load is an open-loop generator: a slow reply does not delay the next request.
// Its methods are safe for concurrent use.
type Load struct {
	client, http2 *http.Client
	cancel        context.CancelFunc
	active        sync.WaitGroup

	mu      sync.Mutex
	replies []reply
}

type reply struct {
	stream  string
	end     time.Time
	latency time.Duration
	cpu     time.Duration
	failed  bool
}

// StartLoad sends requests until Stop is called or ctx ends.
func StartLoad(ctx context.Context, streams ...Stream) *Load {
	// The cap keeps a stalled guest from using up this process's sockets.
	l := &Load{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, MaxConnsPerHost: 256}}}
	var cleartext http.Protocols
	cleartext.SetUnencryptedHTTP2(true)
	l.http2 = &http.Client{Transport: &http.Transport{Protocols: &cleartext}}
	ctx, l.cancel = context.WithCancel(ctx)
	for i, s := range streams {
		l.active.Go(func() { l.generate(ctx, s, rand.New(rand.NewPCG(uint64(i), 1))) })
	}
	return l
}

// generate sends a request each time that the integral of the rate passes an
// exponential variate. Its clock is the schedule's, so a late wake-up loses no request.
func (l *Load) generate(ctx context.Context, s Stream, random *rand.Rand) {
	const tick = time.Millisecond
	start := time.Now()
	for at, due := time.Duration(0), random.ExpFloat64(); ctx.Err() == nil; at += tick {
		due -= s.Rate(at) * tick.Seconds()
		if (due <= 0 || at%time.Second == 0) && Sleep(ctx, time.Until(start.Add(at))) != nil {
			return
		}
		for ; due <= 0; due += random.ExpFloat64() {
			l.active.Go(func() { l.send(ctx, s) })
		}
	}
}

func (l *Load) send(ctx context.Context, s Stream) {
	start := time.Now()
	patient, cancel := context.WithTimeout(ctx, cmp.Or(s.Patience, time.Minute))
	defer cancel()
	client := l.client
	if s.HTTP2 {
		client = l.http2
	}
	body, err := fetch(patient, client, s.URL, s.Body)
	if ctx.Err() != nil {
		return
	}
	cpu, _ := strconv.ParseInt(string(body), 10, 64) // only the rig's servlets tell it
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replies = append(l.replies, reply{s.Name, time.Now(), time.Since(start), time.Duration(cpu), err != nil})
}

// Stop abandons the requests under way.
func (l *Load) Stop() {
	l.cancel()
	l.active.Wait()
	l.client.CloseIdleConnections()
	l.http2.CloseIdleConnections()
}

// Seen is what the generator saw of one stream over a period.
type Seen struct {
	Rate         float64 // replies a second, failures included
	Availability float64 // the share of them that succeeded
	ResponseTime float64 // their mean, in seconds
	P99          float64 // seconds
	CPU          float64 // cores that the servlet says it used, by the guest's clock
}

// Seen sums up the replies that ended between from and to. With no reply, the means are NaN.
func (l *Load) Seen(stream string, from, to time.Time) Seen {
	l.mu.Lock()
	defer l.mu.Unlock()
	var count, good, latency, cpu float64
	var times []float64
	for _, r := range l.replies {
		if r.stream != stream || r.end.Before(from) || r.end.After(to) {
			continue
		}
		count++
		latency, times = latency+r.latency.Seconds(), append(times, r.latency.Seconds())
		cpu += r.cpu.Seconds()
		if !r.failed {
			good++
		}
	}
	period := to.Sub(from).Seconds()
	seen := Seen{Rate: count / period, Availability: good / count, ResponseTime: latency / count, P99: math.NaN(), CPU: cpu / period}
	if slices.Sort(times); count > 0 {
		seen.P99 = times[len(times)*99/100]
	}
	return seen
}
