package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"qosd/internal/render"
	"qosd/series"
)

const (
	realInterval = 30 * time.Second
	dayRows      = int(24 * time.Hour / realInterval)
)

// host is a size to measure, with how long to run it unless the flags say otherwise.
type host struct {
	vms, storedDays, trainingDays int
	interval                      time.Duration
	intervals                     int
}

type figure struct{ name, value string }

const failed = "FAILED"

func (h host) bench(ctx context.Context, o options) error {
	o.interval, o.intervals = cmp.Or(o.interval, h.interval), cmp.Or(o.intervals, h.intervals)
	dir, err := os.MkdirTemp(o.keep, "qosd-bench")
	if err != nil {
		return err
	}
	if o.keep == "" {
		defer os.RemoveAll(dir)
	}
	figures, err := h.run(ctx, o, dir)
	table := render.NewTable("", "")
	for _, f := range figures {
		table.Row(f.name, f.value)
	}
	if slices.ContainsFunc(figures, func(f figure) bool { return f.value == failed }) {
		err = errors.Join(err, errors.New("a request failed"))
	}
	fmt.Printf("\n%d VMs with %d d stored and %d d of training history, over %d intervals of %v with two scrapes in each:\n",
		h.vms, h.storedDays, h.trainingDays, o.intervals, o.interval)
	return errors.Join(err, table.Write(os.Stdout))
}

// run gives the daemon a history, lets it monitor simulated sources, questions it and restarts it.
//
// To save time the intervals may be shorter than 30 s, with the training budget raised
// to match. Each holds the same work, and CPU is given as a share of 30 s.
func (h host) run(ctx context.Context, o options, dir string) (figures []figure, err error) {
	trace, config := filepath.Join(dir, "history.csv"), filepath.Join(dir, "qosd.yml")
	speedup := float64(realInterval) / float64(o.interval)
	s := newSources(h.vms, speedup)
	width, err := s.writeDay(trace, o.interval)
	if err == nil && h.storedDays > 1 {
		err = storeEarlierDays(dir, trace, h.storedDays-1, s.apps[1])
	}
	if err != nil {
		return nil, err
	}
	text, err := s.serve()
	if err != nil {
		return nil, err
	}
	defer s.close()
	text += fmt.Sprintf("interval: %v\ntraining: {history: %v, budget: %v}\n", o.interval, time.Duration(h.trainingDays*dayRows)*o.interval, speedup)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		return nil, err
	}
	flags := []string{"--config.file", config, "--storage.path", dir}
	_, importCPU, err := runToEnd(ctx, o.qosd, append([]string{"import", trace}, flags...)...)
	if err != nil {
		return nil, err
	}
	daemon, _, err := startDaemon(ctx, o, flags)
	if err != nil {
		return nil, err
	}
	figures, err = watch(ctx, o, daemon, s)
	if err == nil {
		service := series.Join(s.apps[1], app, s.servlets[s.apps[1]][0])
		figures = slices.Concat(figures, timeRequests(ctx, daemon, service, o.interval), timeCommands(ctx, o, daemon, service, dir))
		figures = append(figures, daemon.peakMemory("peak resident MiB, with all those requests"))
	}
	if daemon.stop(); err != nil {
		return figures, err
	}
	stored, err := inspectStore(dir, o, width)
	if err != nil {
		return figures, err
	}
	figures = append(append(figures, stored...), figure{"CPU to import a day and rebuild from all", rounded(importCPU)})
	restart, err := timeRestart(ctx, o, flags)
	return append(figures, restart), err
}

func timeRestart(ctx context.Context, o options, flags []string) (figure, error) {
	var times []time.Duration
	for range 3 {
		daemon, took, err := startDaemon(ctx, o, flags)
		if err != nil {
			return figure{"restart", failed}, err
		}
		daemon.stop()
		times = append(times, took)
	}
	return figure{"restart", rounded(quantile(times, 0.5))}, nil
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
