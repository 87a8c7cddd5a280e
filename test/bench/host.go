package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"qosd/internal/render"
	"qosd/internal/sim"
	"qosd/series"
	"qosd/store"
	"qosd/test/rig"
)

const (
	realInterval = 30 * time.Second
	dayRows      = int(24 * time.Hour / realInterval)
)

// hostCost is what one run of the daemon took.
type hostCost struct {
	cpu, rss, bytesPerValue  float64
	restart                  time.Duration
	scrapes, whatIfs, status []time.Duration
	page                     []byte // the last scrape
}

// benchHosts runs the reference host and, to see how cost grows, one with ten times its VMs and one with ten times its history.
func benchHosts(ctx context.Context, o options, scale bool) error {
	hosts := []struct{ vms, days int }{{20, 1}}
	if scale {
		hosts = append(hosts, []struct{ vms, days int }{{200, 1}, {20, 10}}...)
	}
	table := render.NewTable("VMs", "days", "% of a core", "peak MiB", "B/value", "restart", "scrape (worst)", "series/service", "what-if", "overview", "training lag", "sources down")
	for _, h := range hosts {
		c, err := runHost(ctx, o, h.vms, h.days*dayRows)
		if err != nil {
			return err
		}
		lag := time.Duration(c.metric("qosd_training_lag_seconds") * float64(realInterval) / o.interval.Seconds())
		table.Row(strconv.Itoa(h.vms), strconv.Itoa(h.days), fmt.Sprintf("%.2f", 100*c.cpu), fmt.Sprintf("%.0f", c.rss), fmt.Sprintf("%.2f", c.bytesPerValue),
			rounded(c.restart), fmt.Sprintf("%s (%s)", rounded(median(c.scrapes)), rounded(slices.Max(c.scrapes))),
			fmt.Sprintf("%.1f", float64(bytes.Count(c.page, []byte("service_name=")))/float64(h.vms*services)),
			rounded(median(c.whatIfs)), rounded(median(c.status)), rounded(lag),
			strconv.Itoa(len(regexp.MustCompile(`(?m)^qosd_source_up\S* 0$`).FindAll(c.page, -1))))
	}
	fmt.Printf("\nThe daemon, over %d intervals with two scrapes in each:\n", o.intervals)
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
	file, err := os.Stat(filepath.Join(dir, store.FileName))
	if err != nil {
		return c, err
	}
	c.bytesPerValue = float64(file.Size()) / float64(values+o.intervals*values/rows)
	if daemon, c.restart, err = startDaemon(ctx, o, flags); err == nil {
		daemon.stop()
	}
	return c, err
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

func (c *hostCost) measure(ctx context.Context, o options, daemon *server, s *sources) (err error) {
	timed := func(path string, into *[]time.Duration) []byte {
		began := time.Now()
		body, failure := rig.Get(ctx, daemon.url+path)
		*into, err = append(*into, time.Since(began)), errors.Join(err, failure)
		return body
	}
	began, before := time.Now(), cpuOf(daemon.cmd.Process.Pid)
	for half := 1; half <= 2*o.intervals && err == nil; half++ {
		if half%2 == 1 {
			s.advance()
		}
		err = rig.Sleep(ctx, time.Until(began.Add(time.Duration(half)*o.interval/2)))
		c.page = timed("/metrics", &c.scrapes)
	}
	c.cpu = (cpuOf(daemon.cmd.Process.Pid) - before).Seconds() / (time.Since(began).Seconds() / o.interval.Seconds() * realInterval.Seconds())
	for _, vm := range s.host.VMs()[:10] {
		service := series.Join(vm.Name, app, s.servlets[vm.Name][0])
		timed("/api/v1/whatif?workload_factor=2&service="+url.QueryEscape(string(service)), &c.whatIfs)
		timed("/api/v1/status", &c.status)
	}
	rss, failure := daemon.peakRSS()
	c.rss = rss
	return errors.Join(err, failure)
}

// metric returns the value in the last scrape of a metric without labels.
func (c *hostCost) metric(name string) (v float64) {
	_, rest, _ := bytes.Cut(c.page, []byte("\n"+name+" "))
	_, _ = fmt.Sscan(string(rest[:min(len(rest), 40)]), &v)
	return v
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func rounded(d time.Duration) string { return render.Value(series.ResponseTime, d.Seconds()) }
