package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"qosd/test/rig"
)

// testbed is one host, and where its recordings go.
type testbed struct {
	binary, output  string
	core, otherCore string

	rig  *rig.Rig
	host *rig.Host
}

// start boots the guest "web", warms it up and finds its capacity, so that an
// experiment reaches the same utilisation on any machine.
func (b *testbed) start(ctx context.Context, boot booter) (*subject, error) {
	s, err := boot(ctx, b.host, rig.Domain{Name: "web", Cores: b.core})
	if err != nil {
		return nil, err
	}
	log.Print("warming up")
	_, stop, err := b.record(ctx, "warm-up", s)
	if err != nil {
		return nil, err
	}
	defer stop()
	const rate = 20
	_, _, errCold := s.cost(ctx, rate, 20*time.Second)
	cold, served, errFirst := s.cost(ctx, rate, 10*time.Second)
	third := served / cold / 3 // of a first guess at the capacity
	_, _, errWarm := s.cost(ctx, third, 30*time.Second)
	idle, _, errIdle := s.cost(ctx, 0, 8*time.Second)
	busy, served, errBusy := s.cost(ctx, third, 16*time.Second)
	if err := errors.Join(errCold, errFirst, errWarm, errIdle, errBusy); err != nil {
		return nil, err
	}
	s.capacity = served * (1 - idle) / (busy - idle)
	log.Printf("monitoring takes %.2f cores and a request %.1f ms, so the capacity is %.1f requests a second",
		idle, 1000*(busy-idle)/served, s.capacity)
	if !(s.capacity >= rate && s.capacity < 100*rate) {
		return nil, fmt.Errorf("that is implausible or too slow; is core %s free?", b.core)
	}
	return s, nil
}

// record starts the daemon with an empty store.
func (b *testbed) record(ctx context.Context, name string, s *subject) (a rig.Agent, stop func(), err error) {
	port, err := b.rig.Port()
	if err != nil {
		return a, nil, err
	}
	a = rig.Agent{Name: name, Binary: b.binary, Address: rig.Address(port), Interval: s.interval, Host: b.host, VM: s.source}
	stop, err = b.rig.StartAgent(ctx, a)
	log.Printf("qosd is at %s", a.URL())
	return a, stop, err
}

func (b *testbed) path(name string) string { return filepath.Join(b.output, name) }

// save writes the daemon's history to the output.
func (b *testbed) save(ctx context.Context, a rig.Agent, name string) error {
	trace, err := a.Export(ctx)
	if err != nil {
		return err
	}
	log.Printf("writing %s", b.path(name))
	return os.WriteFile(b.path(name), []byte(trace), 0o644)
}
