package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"qosd/internal/render"
	"qosd/series"
	"qosd/store"
	"qosd/test/rig"
)

// hostCost is what one run of the daemon took.
type hostCost struct {
	cpu, rss, bytesPerValue, seriesPerService float64
	restart, lag, late                        time.Duration
	scrapes, whatIfs, status                  []time.Duration
	missed, sourcesDown                       int
}

type figure struct{ name, value string }

func (c *hostCost) figures() []figure {
	return []figure{
		{"CPU, % of a core", fmt.Sprintf("%.2f", 100*c.cpu)},
		{"peak resident MiB", fmt.Sprintf("%.0f", c.rss)},
		{"scrape: median, 99th percentile, worst", fmt.Sprintf("%s, %s, %s", rounded(quantile(c.scrapes, 0.5)), rounded(quantile(c.scrapes, 0.99)), rounded(slices.Max(c.scrapes)))},
		{"series for each service", fmt.Sprintf("%.1f", c.seriesPerService)},
		{"what-if", rounded(quantile(c.whatIfs, 0.5))},
		{"the overview's data", rounded(quantile(c.status, 0.5))},
		{"bytes on disk for each value", fmt.Sprintf("%.2f", c.bytesPerValue)},
		{"restart", rounded(c.restart)},
		{"latest start of a sample", rounded(c.late)},
		{"samples missed", strconv.Itoa(c.missed)},
		{"sources down, over all scrapes", strconv.Itoa(c.sourcesDown)},
		{"training lag at the end", rounded(c.lag)},
	}
}

// measure scrapes a running daemon for the length of the run, and then asks it questions.
func (c *hostCost) measure(ctx context.Context, o options, daemon *server, s *sources) (err error) {
	timed := func(path string) ([]byte, time.Duration) {
		began := time.Now()
		body, failure := rig.Get(ctx, daemon.url+path)
		err = errors.Join(err, failure)
		return body, time.Since(began)
	}
	var page []byte
	began, before := time.Now(), cpuOf(daemon.cmd.Process.Pid)
	s.timeSamples(o.interval)
	for half := 1; half <= 2*o.intervals && err == nil; half++ {
		if half%2 == 1 {
			s.advance()
		}
		// The scrapes creep through half an interval, so that some meet sampling and training.
		err = rig.Sleep(ctx, time.Until(began.Add(time.Duration(half)*(o.interval+o.interval/time.Duration(2*o.intervals))/2)))
		var took time.Duration
		page, took = timed("/metrics")
		c.scrapes, c.sourcesDown = append(c.scrapes, took), c.sourcesDown+countDown(page)
	}
	intervals := time.Since(began).Seconds() / o.interval.Seconds()
	c.cpu = (cpuOf(daemon.cmd.Process.Pid) - before).Seconds() / intervals / realInterval.Seconds()
	c.late, c.missed = s.latest(), int(metric(page, `qosd_samples_dropped_total{stage="models"}`))
	c.lag = time.Duration(metric(page, "qosd_training_lag_seconds") / o.interval.Seconds() * float64(realInterval))
	c.seriesPerService = float64(bytes.Count(page, []byte("service_name="))) / float64(len(s.tomcats)*services)
	for _, vm := range s.host.VMs()[:10] {
		service := series.Join(vm.Name, app, s.servlets[vm.Name][0])
		_, whatIf := timed("/api/v1/whatif?workload_factor=2&service=" + url.QueryEscape(string(service)))
		_, status := timed("/api/v1/status")
		c.whatIfs, c.status = append(c.whatIfs, whatIf), append(c.status, status)
	}
	rss, failure := daemon.peakRSS()
	c.rss = rss
	return errors.Join(err, failure)
}

// inspectStore measures the file that the daemon left, and counts the intervals of the run that it lacks.
func (c *hostCost) inspectStore(dir string, o options, valuesEach int) error {
	st, err := store.OpenReadOnly(dir)
	if err != nil {
		return err
	}
	defer st.Close()
	stats := st.Stats()
	c.bytesPerValue = float64(stats.FileBytes) / float64(stats.Intervals*valuesEach)
	c.missed += o.intervals
	_, err = st.Recent(o.intervals, func(b series.Block, _ int) error {
		for _, t := range b.Times {
			if stats.Newest.Sub(t) < time.Duration(o.intervals)*o.interval {
				c.missed--
			}
		}
		return nil
	})
	return err
}

// metric returns the value of a series in a scrape.
func metric(page []byte, name string) (v float64) {
	_, rest, _ := bytes.Cut(page, []byte("\n"+name+" "))
	_, _ = fmt.Sscan(string(rest[:min(len(rest), 40)]), &v)
	return v
}

func countDown(page []byte) (n int) {
	for line := range bytes.Lines(page) {
		if bytes.HasPrefix(line, []byte("qosd_source_up")) && bytes.HasSuffix(line, []byte(" 0\n")) {
			n++
		}
	}
	return n
}

func quantile(times []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)))]
}

func rounded(d time.Duration) string { return render.Value(series.ResponseTime, d.Seconds()) }
