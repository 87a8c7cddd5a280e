package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"qosd/test/rig"
)

const interval = 2 * time.Second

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

// mix is each servlet's share of the requests.
type mix [4]float64

func bidding() mix  { return mix{0.30, 0.30, 0.25, 0.15} }
func browsing() mix { return mix{0.40, 0.38, 0.15, 0.07} }

// testbed is one host with the guest "web".
type testbed struct {
	rig                     *rig.Rig
	core, otherCore, output string
	binary                  string

	host     *rig.Host
	web      rig.Tomcat
	capacity float64 // requests a second of the bidding mix that would fill the core
}

func (b *testbed) startTomcat(ctx context.Context) (err error) {
	if b.web, err = b.host.StartTomcat(ctx, rig.Domain{Name: "web", Cores: b.core}, servlets()); err != nil {
		return err
	}
	return b.calibrate(ctx)
}

// calibrate warms up the JVM and finds the capacity, so that an experiment
// reaches the same utilisation on any machine.
func (b *testbed) calibrate(ctx context.Context) error {
	log.Print("warming up")
	_, stop, err := b.record(ctx, "warm-up", b.web.Source(rig.Jolokia))
	if err != nil {
		return err
	}
	defer stop()
	const rate = 20
	_, _, errWarm := b.cost(ctx, rate, time.Minute)
	idle, _, errIdle := b.cost(ctx, 0, 10*time.Second)
	busy, served, errBusy := b.cost(ctx, rate, 20*time.Second)
	if err := errors.Join(errWarm, errIdle, errBusy); err != nil {
		return err
	}
	b.capacity = served * (1 - idle) / (busy - idle)
	log.Printf("monitoring takes %.2f cores and a request %.1f ms, so the capacity is %.1f requests a second",
		idle, 1000*(busy-idle)/served, b.capacity)
	if !(b.capacity >= rate && b.capacity < 100*rate) {
		return fmt.Errorf("that is implausible or too slow; is core %s free?", b.core)
	}
	return nil
}

// cost offers a steady load, and returns the cores that the guest used and the rate that it served.
func (b *testbed) cost(ctx context.Context, rate float64, d time.Duration) (cores, served float64, err error) {
	load := b.offer(ctx, func(time.Duration) (float64, mix) { return rate, bidding() })
	defer load.Stop()
	from := time.Now()
	before, errBefore := b.web.CPUTime(ctx)
	errSleep := rig.Sleep(ctx, d)
	after, errAfter := b.web.CPUTime(ctx)
	to := time.Now()
	for _, s := range servlets() {
		served += load.Seen(s.Name, from, to).Rate
	}
	return (after - before).Seconds() / to.Sub(from).Seconds(), served, errors.Join(errBefore, errSleep, errAfter)
}

// offer starts a load whose total rate and mix follow a schedule.
func (b *testbed) offer(ctx context.Context, schedule func(elapsed time.Duration) (float64, mix)) *rig.Load {
	var streams []rig.Stream
	for i, s := range servlets() {
		streams = append(streams, rig.Stream{Name: s.Name, URL: b.web.URL(s.Name), Rate: func(elapsed time.Duration) float64 {
			rate, shares := schedule(elapsed)
			return rate * shares[i]
		}})
	}
	return rig.StartLoad(ctx, streams...)
}

// record starts the daemon with an empty store.
func (b *testbed) record(ctx context.Context, name string, vm rig.VM) (a rig.Agent, stop func(), err error) {
	port, err := b.rig.Port()
	if err != nil {
		return a, nil, err
	}
	a = rig.Agent{
		Name: name, Binary: b.binary, Address: rig.Address(port),
		Interval: interval, Host: b.host, VM: vm,
	}
	stop, err = b.rig.StartAgent(ctx, a)
	log.Printf("qosd is at %s", a.URL())
	return a, stop, err
}

// save writes the daemon's history to a file.
func (b *testbed) save(ctx context.Context, a rig.Agent, path string) error {
	trace, err := a.Export(ctx)
	if err != nil {
		return err
	}
	log.Printf("writing %s", path)
	return os.WriteFile(path, []byte(trace), 0o644)
}
