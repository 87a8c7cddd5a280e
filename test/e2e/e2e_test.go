//go:build e2e

// Package e2e tests the packaged qosd against real libvirt, Tomcat, Prometheus and systemd.
package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"qosd/test/rig"
)

const interval = 3 * time.Second

// world is two hosts. The first runs the guests web, db and batch, and two agents
// that read web by different protocols. The second is where db moves.
type world struct {
	*rig.Rig
	ctx context.Context // ends on an interrupt too, so that cleanups run

	deb       string // the package
	installed string // the tree that it unpacks to, whose binary every agent runs

	first, second            *rig.Host
	web                      rig.Tomcat
	db, batch                rig.Worker
	dbOnSecond               rig.Forwards
	jolokia, jmxproxy, other rig.Agent
	prometheus               rig.Prometheus
	load                     *rig.Load
}

// TestEndToEnd shares one world among its subtests, because booting takes most of the time.
func TestEndToEnd(t *testing.T) {
	w := start(t)
	t.Run("Jolokia", func(t *testing.T) { w.testCollection(t, w.jolokia) })
	t.Run("JMXProxy", func(t *testing.T) { w.testCollection(t, w.jmxproxy) })
	t.Run("LeastPrivilege", w.testLeastPrivilege)
	t.Run("Rules", w.testRules)
	t.Run("Exposure", w.testExposure)
	t.Run("Clone", w.testClone)
	t.Run("Faults", w.testFaults)
	t.Run("Dashboards", w.testDashboards)
	t.Run("Migration", w.testMigration)
	// Its guest is a noisy neighbour to all the others, so it comes last.
	t.Run("Systemd", w.testSystemd)
}

func start(t *testing.T) *world {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGINT, syscall.SIGTERM)
	t.Cleanup(stop)
	r, err := rig.New(ctx)
	check(t, err)
	t.Cleanup(func() {
		check(t, r.Close())
		if t.Failed() {
			t.Log("every server's log is in .cache/logs")
		}
	})
	w := &world{Rig: r, ctx: ctx}

	var both errgroup.Group
	both.Go(w.buildPackage)
	both.Go(w.startGuests)
	check(t, both.Wait())

	w.load = rig.StartLoad(ctx, w.streams()...)
	t.Cleanup(w.load.Stop)
	check(t, w.startAgents())
	w.prometheus, err = w.StartPrometheus(ctx, []string{w.path(alerts)}, w.jolokia, w.jmxproxy, w.other)
	check(t, err)
	return w
}

func (w *world) startGuests() (err error) {
	if w.first, err = w.StartHost(w.ctx, "first"); err != nil {
		return err
	}
	if w.second, err = w.StartHost(w.ctx, "second"); err != nil {
		return err
	}
	if w.dbOnSecond, err = w.Forwards(); err != nil {
		return err
	}
	if w.db, err = w.first.StartWorker(w.ctx, rig.Domain{Name: "db"}); err != nil {
		return err
	}
	if w.batch, err = w.first.StartWorkerWithDisk(w.ctx, rig.Domain{Name: "batch", Cores: "0", Weight: 100}); err != nil {
		return err
	}
	w.web, err = w.first.StartTomcat(w.ctx, rig.Domain{Name: "web"}, servlets())
	return err
}

// servlets mostly wait, so that the emulated network, which Tomcat's timers
// leave out, is a small part of what the generator measures.
func servlets() []rig.Servlet {
	return []rig.Servlet{
		{Name: "browse", Steps: 5, Wait: 300 * time.Millisecond},
		{Name: "search", Steps: 60, Wait: 800 * time.Millisecond},
		{Name: "orders", Steps: 2, Wait: 100 * time.Millisecond},
		{Name: "broken", Steps: 2, Wait: 500 * time.Millisecond, Deadline: time.Millisecond},
	}
}

// streams switches orders between light and heavy queries at irregular times,
// so that db's CPU explains its response time.
func (w *world) streams() []rig.Stream {
	orders := func(query time.Duration, phase uint64) rig.Stream {
		return rig.Stream{
			Name: "orders",
			URL:  fmt.Sprintf("%s?db=%d&db=%d&micros=%d", w.web.URL("orders"), w.db.Port, w.dbOnSecond.Port, query.Microseconds()),
			Rate: func(elapsed time.Duration) float64 {
				if rand.NewPCG(uint64(elapsed/(2*interval)), 1).Uint64()%2 == phase {
					return 3
				}
				return 0
			},
		}
	}
	return []rig.Stream{
		{Name: "browse", URL: w.web.URL("browse"), Rate: rig.Steady(4)},
		{Name: "search", URL: w.web.URL("search"), Rate: rig.Steady(2)},
		{Name: "broken", URL: w.web.URL("broken"), Rate: rig.Steady(1)},
		orders(time.Millisecond, 0),
		orders(300*time.Millisecond, 1),
	}
}

func (w *world) startAgents() error {
	w.jolokia = rig.Agent{Name: "jolokia", Host: w.first, VM: w.web.Source(rig.Jolokia)}
	w.jmxproxy = rig.Agent{Name: "jmxproxy", Host: w.first, VM: w.web.Source(rig.JMXProxy)}
	w.other = rig.Agent{Name: "other", Host: w.second}
	agents := []*rig.Agent{&w.jolokia, &w.jmxproxy, &w.other}
	for _, a := range agents {
		port, err := w.Port()
		if err != nil {
			return err
		}
		a.Address, a.Binary, a.Interval = rig.Address(port), filepath.Join(w.installed, "usr/bin/qosd"), interval
	}
	w.jolokia.VM.DependsOn, w.jolokia.VM.Objective = w.db.Name, 2*time.Second
	w.jolokia.Peers, w.other.Peers = []string{w.other.Address}, []string{w.jolokia.Address}
	for _, a := range agents {
		if _, err := w.StartAgent(w.ctx, *a); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) path(name string) string { return filepath.Join(w.Checkout, name) }

// run runs a program in the checkout, and fails the test if it fails.
func (w *world) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := rig.Run(w.ctx, w.Checkout, program, args...)
	check(t, err)
	return output
}

// awaitData waits until each query returns something.
func (w *world) awaitData(t *testing.T, queries ...string) {
	t.Helper()
	if len(queries) == 0 {
		t.Fatal("there are no queries to run")
	}
	check(t, rig.Await(w.ctx, func(ctx context.Context) error { return w.haveData(ctx, queries) }))
}

func (w *world) haveData(ctx context.Context, queries []string) error {
	var empty []string
	for _, query := range queries {
		result, err := w.prometheus.Query(ctx, query, time.Now())
		if err != nil {
			return err
		}
		if len(result) == 0 {
			empty = append(empty, query)
		}
	}
	if empty != nil {
		return fmt.Errorf("no data for %#q", empty)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
