package peer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"qosd/collector/endpoint"
	"qosd/collector/settings"
	"qosd/collector/source"
)

// maxMetrics is the most series that are taken of one VM.
const maxMetrics = 128

// Source asks one peer. It is not safe for concurrent use.
type Source struct {
	client            *endpoint.Client
	interval, timeout time.Duration
}

// New returns a source whose requests may each take timeout.
func New(p settings.Peer, credentials settings.Credentials, interval, timeout time.Duration) *Source {
	return &Source{interval: interval, timeout: timeout, client: endpoint.New(endpoint.Options{
		URL: p.URL, Credentials: credentials, Interval: interval,
		Advice: map[int]string{
			http.StatusNotFound:           "Give the agent's address alone, such as https://host:19477.",
			http.StatusServiceUnavailable: "The agent has no sample yet; it will after its first interval.",
		},
	})}
}

// Close drops the connection.
func (s *Source) Close() { s.client.Close() }

// Read returns those of the wanted VMs that the peer has, over the interval that
// ended at end. Agents sample at the same moments, so a peer that has one of
// them is asked again until it has finished that interval or ctx ends.
func (s *Source) Read(ctx context.Context, end time.Time, wanted []string) ([]VM, error) {
	for pause := s.interval / 100; ; pause = min(2*pause, s.interval/20) {
		p, err := s.fetch(ctx, wanted)
		if err != nil {
			return nil, err
		}
		// Unless the two intervals mostly overlap, the values belong to another.
		behind := p.Age - time.Since(end).Seconds()
		if len(p.VMs) == 0 || behind <= s.interval.Seconds()/2 {
			return p.VMs, nil
		}
		late := &source.Fault{
			Problem: fmt.Sprintf("its latest sample is %.0f s old", p.Age),
			Advice:  "Give all agents the same interval and keep the hosts' clocks in step. Otherwise look at that agent's sources.",
		}
		if deadline, ok := ctx.Deadline(); behind > 2*s.interval.Seconds() || ok && time.Until(deadline) < 2*pause {
			return nil, late
		}
		select {
		case <-ctx.Done():
			return nil, late
		case <-time.After(pause):
		}
	}
}

func (s *Source) fetch(ctx context.Context, wanted []string) (Primitives, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	reply, err := s.client.Get(ctx, Path, nil)
	if err != nil {
		return Primitives{}, err
	}
	return parse(reply, wanted)
}

// parse keeps the wanted VMs, and of those only what could be a primitive.
func parse(reply []byte, wanted []string) (Primitives, error) {
	var p Primitives
	if err := json.Unmarshal(reply, &p); err != nil || p.Time.IsZero() {
		return Primitives{}, &source.Fault{Problem: "the reply is not a qosd agent's", Advice: "Check the peer's URL."}
	}
	p.VMs = slices.DeleteFunc(p.VMs, func(vm VM) bool { return !slices.Contains(wanted, vm.Name) || len(vm.Values) > maxMetrics })
	for i, vm := range p.VMs {
		values := source.Values{}
		for metric, v := range vm.Values {
			if settings.CheckMetricName(metric) == nil && isPrimitive(metric) {
				values.Set(metric, v)
			}
		}
		p.VMs[i] = VM{Name: vm.Name, UUID: source.Excerpt(vm.UUID), Title: source.Excerpt(vm.Title), Values: values}
	}
	return p, nil
}
