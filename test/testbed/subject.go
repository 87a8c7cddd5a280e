package main

import (
	"context"
	"errors"
	"time"

	"qosd/test/rig"
)

// interval suits a guest that gives only means. A percentile needs more requests than that holds.
const (
	interval           = 2 * time.Second
	percentileInterval = 4 * time.Second
)

// subject is a guest that is put under load.
type subject struct {
	*rig.Guest
	source   rig.VM
	interval time.Duration
	requests []rig.Stream // without rates
	mix      mix
	capacity float64 // requests a second of that mix that would fill a core
}

// mix is the share of each kind of request.
type mix []float64

func bidding() mix  { return mix{0.30, 0.30, 0.25, 0.15} }
func browsing() mix { return mix{0.40, 0.38, 0.15, 0.07} }

// booter starts a subject.
type booter func(context.Context, *rig.Host, rig.Domain) (*subject, error)

// servlets differ in cost, and all give up after the same time, so that overload causes errors.
func servlets() []rig.Servlet {
	const deadline = 500 * time.Millisecond
	return []rig.Servlet{
		{Name: "home", Steps: 4, Deadline: deadline},
		{Name: "item", Steps: 8, Wait: 10 * time.Millisecond, Deadline: deadline},
		{Name: "search", Steps: 20, Wait: 5 * time.Millisecond, Deadline: deadline},
		{Name: "bid", Steps: 40, Wait: 30 * time.Millisecond, Deadline: deadline},
	}
}

// tomcat has four servlets, and is read through Jolokia.
func tomcat(ctx context.Context, h *rig.Host, d rig.Domain) (*subject, error) {
	t, err := h.StartTomcat(ctx, d, servlets())
	if err != nil {
		return nil, err
	}
	s := &subject{Guest: t.Guest, source: t.Source(rig.Jolokia), interval: interval, mix: bidding()}
	for _, servlet := range servlets() {
		s.requests = append(s.requests, rig.Stream{Name: servlet.Name, URL: t.URL(servlet.Name)})
	}
	return s, nil
}

// tomcatHistogram has one light servlet, which keeps a histogram.
func tomcatHistogram(ctx context.Context, h *rig.Host, d rig.Domain) (*subject, error) {
	t, err := h.StartTomcat(ctx, d, []rig.Servlet{{Name: "item", Steps: 3, Wait: 2 * time.Millisecond, Timed: true}})
	if err != nil {
		return nil, err
	}
	return single(t.Guest, rig.VM{Name: d.Name, Protocol: rig.Metrics, URL: t.URL("item") + "?metrics"}, rig.Stream{URL: t.URL("item")}), nil
}

// caddy compresses a text of 35 kB for each request.
func caddy(ctx context.Context, h *rig.Host, d rig.Domain) (*subject, error) {
	s, err := h.StartServer(ctx, d, `cat >Caddyfile <<END
{
	admin off
	servers :8080 {
		metrics
	}
}
:8080 {
	root * /tmp
	encode gzip
	file_server
}
:8778 {
	metrics
}
END
cp /usr/share/common-licenses/GPL-3 /tmp/text.txt
exec /usr/bin/caddy run
`, "/text.txt")
	if err != nil {
		return nil, err
	}
	return single(s.Guest, s.Source(), rig.Stream{URL: s.URL("/text.txt")}), nil
}

// etcd writes a key for each request, through its HTTP gateway.
func etcd(ctx context.Context, h *rig.Host, d rig.Domain) (*subject, error) {
	s, err := h.StartServer(ctx, d, `exec /usr/bin/etcd --data-dir /tmp/etcd --metrics extensive --listen-metrics-urls http://10.0.2.15:8778 \
	--listen-client-urls http://10.0.2.15:8080 --advertise-client-urls http://10.0.2.15:8080
`, "/health")
	if err != nil {
		return nil, err
	}
	return single(s.Guest, s.Source(), rig.Stream{URL: s.URL("/v3/kv/put"), Body: `{"key": "a2V5", "value": "dmFsdWU="}`}), nil
}

func single(g *rig.Guest, source rig.VM, request rig.Stream) *subject {
	return &subject{Guest: g, source: source, interval: percentileInterval, requests: []rig.Stream{request}, mix: mix{1}}
}

// offer starts a load whose total rate and mix follow a schedule.
func (s *subject) offer(ctx context.Context, schedule func(elapsed time.Duration) (float64, mix)) *rig.Load {
	var streams []rig.Stream
	for i, request := range s.requests {
		request.Rate = func(elapsed time.Duration) float64 {
			rate, shares := schedule(elapsed)
			return rate * shares[i]
		}
		streams = append(streams, request)
	}
	return rig.StartLoad(ctx, streams...)
}

func (s *subject) steady(ctx context.Context, rate float64) *rig.Load {
	return s.offer(ctx, func(time.Duration) (float64, mix) { return rate, s.mix })
}

// cost offers a steady load, and returns the cores that the guest used and the rate that it served.
func (s *subject) cost(ctx context.Context, rate float64, d time.Duration) (cores, served float64, err error) {
	load := s.steady(ctx, rate)
	defer load.Stop()
	from := time.Now()
	before, errBefore := s.CPUTime(ctx)
	errSleep := rig.Sleep(ctx, d)
	after, errAfter := s.CPUTime(ctx)
	to := time.Now()
	for _, request := range s.requests {
		seen := load.Seen(request.Name, from, to)
		if seen.Rate > 0 {
			served += seen.Rate * seen.Availability
		}
	}
	return (after - before).Seconds() / to.Sub(from).Seconds(), served, errors.Join(errBefore, errSleep, errAfter)
}
