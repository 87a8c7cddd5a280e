package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"qosd/internal/render"
	"qosd/internal/sim"
)

const (
	realInterval = 30 * time.Second
	dayRows      = int(24 * time.Hour / realInterval)
)

type hostSize struct{ vms, days int }

// benchReference runs the reference host for long enough that its memory stops growing.
func benchReference(ctx context.Context, o options) error {
	o.interval, o.intervals = cmp.Or(o.interval, 2*time.Second), cmp.Or(o.intervals, 480)
	return benchHosts(ctx, o, hostSize{20, 1})
}

// benchScale compares it, over a shorter run, with one of ten times its VMs and one of ten times its history.
func benchScale(ctx context.Context, o options) error {
	o.interval, o.intervals = cmp.Or(o.interval, 5*time.Second), cmp.Or(o.intervals, 80)
	return benchHosts(ctx, o, hostSize{20, 1}, hostSize{200, 1}, hostSize{20, 10})
}

func benchHosts(ctx context.Context, o options, hosts ...hostSize) error {
	header, costs := []string{""}, []hostCost{}
	for _, h := range hosts {
		c, err := runHost(ctx, o, h.vms, h.days*dayRows)
		if err != nil {
			return err
		}
		header, costs = append(header, fmt.Sprintf("%d VMs, %d d", h.vms, h.days)), append(costs, c)
	}
	table := render.NewTable(header...)
	for i, first := range costs[0].figures() {
		row := []string{first.name}
		for _, c := range costs {
			row = append(row, c.figures()[i].value)
		}
		table.Row(row...)
	}
	fmt.Printf("\nThe daemon, over %d intervals of %v with two scrapes in each:\n", o.intervals, o.interval)
	return table.Write(os.Stdout)
}

// runHost gives the daemon a history, lets it monitor simulated sources, and restarts it.
//
// To save time the intervals are shorter than 30 s, with the training budget raised
// to match. Each holds the same work, and CPU is given as a share of 30 s.
func runHost(ctx context.Context, o options, vms, rows int) (c hostCost, err error) {
	dir, err := os.MkdirTemp("", "qosd-bench")
	if err != nil {
		return c, err
	}
	defer os.RemoveAll(dir)
	trace, config := filepath.Join(dir, "history.csv"), filepath.Join(dir, "qosd.yml")
	s := &sources{host: sim.New(sim.Options{Seed: 11, VMs: vms, Services: services})}
	values, err := s.writeHistory(trace, rows, o.interval)
	if err != nil {
		return c, err
	}
	text, err := s.serve()
	if err != nil {
		return c, err
	}
	defer s.close()
	text += fmt.Sprintf("interval: %v\ntraining: {history: %v, budget: %v}\n", o.interval, time.Duration(rows)*o.interval, float64(realInterval)/float64(o.interval))
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		return c, err
	}
	flags := []string{"--config.file", config, "--storage.path", dir}
	if _, _, err := runToEnd(ctx, o.qosd, append([]string{"import", trace}, flags...)...); err != nil {
		return c, err
	}
	daemon, _, err := startDaemon(ctx, o, flags)
	if err != nil {
		return c, err
	}
	err = c.measure(ctx, o, daemon, s)
	if daemon.stop(); err != nil {
		return c, err
	}
	if err := c.inspectStore(dir, o, values/rows); err != nil {
		return c, err
	}
	var restarts []time.Duration
	for range 3 {
		daemon, took, err := startDaemon(ctx, o, flags)
		if err != nil {
			return c, err
		}
		daemon.stop()
		restarts = append(restarts, took)
	}
	c.restart = quantile(restarts, 0.5)
	return c, nil
}

// startDaemon returns once forecasts are served, and says how long that took.
func startDaemon(ctx context.Context, o options, flags []string) (*server, time.Duration, error) {
	began := time.Now()
	daemon, err := startServer(ctx, o.qosd, append([]string{"run"}, flags...)...)
	if err == nil {
		err = daemon.awaitMetric(ctx, "qosd_response_time_forecast_seconds{")
	}
	return daemon, time.Since(began), err
}
