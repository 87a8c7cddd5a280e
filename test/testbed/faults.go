package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"sync/atomic"
	"time"

	"qosd/test/rig"
)

// The course of the experiment, in intervals.
const (
	beforeFaults = 120
	faultLasts   = 12
	afterFault   = 30
)

// fault is something that the experiment does, and the cause that should be found.
type fault struct {
	name  string
	vm    string
	kinds string // any of these, separated by spaces
	set   func(ctx context.Context, on bool) error
}

// shop is the guest web with its database and its neighbour.
type shop struct {
	web       *subject
	db, batch rig.Worker

	crowd, costlyQueries, slowRelease atomic.Bool
}

// usualLoad is the share of web's capacity that is in use between faults.
const usualLoad = 0.3

func (s *shop) faults() []fault {
	flag := func(b *atomic.Bool) func(context.Context, bool) error {
		return func(_ context.Context, on bool) error { b.Store(on); return nil }
	}
	burnt := make(chan error, 1)
	return []fault{
		{"noisy neighbour", s.batch.Name, "neighbour", func(ctx context.Context, on bool) error {
			if !on {
				return <-burnt
			}
			go func() { burnt <- s.batch.Burn(ctx, faultLasts*interval-interval/10) }()
			return nil
		}},
		{"CPU cap", s.web.Name, "limit", func(ctx context.Context, on bool) error { return s.web.SetQuota(ctx, choose(on, usualLoad, 0)) }},
		{"slow database: costly queries", s.db.Name, "cpu dependency", flag(&s.costlyQueries)},
		{"burst of load", s.web.Name, "load", flag(&s.crowd)},
		{"slower release", s.web.Name, "service", flag(&s.slowRelease)},
		{"slow database: slow disk", s.db.Name, "disk", func(ctx context.Context, on bool) error { return s.db.LimitDisk(ctx, choose(on, 2, 0)) }},
		{"outage", s.web.Name, "outage", s.web.SetPaused},
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// streams is the bidding mix at a gently swinging rate. Bids query the database.
func (s *shop) streams() (all []rig.Stream) {
	for i, request := range s.web.requests {
		url := request.URL
		usual, changed, flag := url, url, new(atomic.Bool)
		switch request.Name {
		case "search":
			changed, flag = url+"?wait=80", &s.slowRelease
		case "bid":
			query := fmt.Sprintf("%s?db=%d&micros=", url, s.db.Port)
			usual, changed, flag = query+"10000", query+"250000", &s.costlyQueries
		}
		for j, url := range []string{usual, changed} {
			all = append(all, rig.Stream{Name: request.Name, URL: url, Patience: 5 * time.Second, Rate: func(elapsed time.Duration) float64 {
				if flag.Load() != (j == 1) {
					return 0
				}
				load := usualLoad * (1 + 0.25*math.Sin(2*math.Pi*float64(elapsed)/float64(day)))
				return s.web.capacity * s.web.mix[i] * choose(s.crowd.Load(), 0.95, load)
			}})
		}
	}
	return all
}

// causeFaults records one fault after another, and writes their times beside the trace.
func (b *testbed) causeFaults(ctx context.Context) (err error) {
	if !b.host.HasCgroups() {
		return errors.New("this experiment needs cgroups, for the cap and the neighbour's weight")
	}
	s := &shop{}
	if s.web, err = b.start(ctx, tomcat); err != nil {
		return err
	}
	if s.batch, err = b.host.StartWorker(ctx, rig.Domain{Name: "batch", Cores: b.core, Weight: 50}); err != nil {
		return err
	}
	if s.db, err = b.host.StartWorkerWithDisk(ctx, rig.Domain{Name: "db", Cores: b.otherCore}); err != nil {
		return err
	}
	load := rig.StartLoad(ctx, s.streams()...)
	defer load.Stop()
	if err := rig.Sleep(ctx, 20*time.Second); err != nil { // the JVM compiles the database's client
		return err
	}
	s.web.source.DependsOn = s.db.Name
	agent, _, err := b.record(ctx, "faults", s.web)
	if err != nil {
		return err
	}

	times := []byte("fault,start,end,vm,kinds\n")
	start := time.Now().Truncate(interval).Add((1 + beforeFaults) * interval)
	for _, f := range s.faults() {
		end := start.Add(faultLasts * interval)
		times = fmt.Appendf(times, "%s,%d,%d,%s,%s\n", f.name, start.Unix(), end.Unix(), f.vm, f.kinds)
		log.Printf("%s at %s", f.name, start.Format(time.TimeOnly))
		if err := errors.Join(justAfter(ctx, start), f.set(ctx, true), justAfter(ctx, end), f.set(ctx, false)); err != nil {
			return err
		}
		start = end.Add(afterFault * interval)
	}
	return errors.Join(justAfter(ctx, start), b.save(ctx, agent, "testbed.csv"), os.WriteFile(b.path("testbed-faults.csv"), times, 0o644))
}

// justAfter waits until qosd has read the interval that ends at t.
func justAfter(ctx context.Context, t time.Time) error {
	return rig.Sleep(ctx, time.Until(t.Add(interval/10)))
}
