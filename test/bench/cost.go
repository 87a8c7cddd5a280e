package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"qosd/store"
	"qosd/test/rig"
)

// watch scrapes a running daemon for the length of the run.
func watch(ctx context.Context, o options, daemon *server, s *sources) ([]figure, error) {
	var scrapes []time.Duration
	var metrics []byte
	down, caughtUp, worstLag := 0, 0, 0.0
	began, before := time.Now(), cpuOf(daemon.cmd.Process.Pid)
	s.timeSamples(o.interval)
	for half := 1; half <= 2*o.intervals; half++ {
		if half%2 == 1 {
			s.advance()
		}
		// The scrapes creep through half an interval, so that some meet sampling and training.
		err := rig.Sleep(ctx, time.Until(began.Add(time.Duration(half)*(o.interval+o.interval/time.Duration(2*o.intervals))/2)))
		asked := time.Now()
		if err == nil {
			metrics, err = rig.Get(ctx, daemon.url+"/metrics")
		}
		if err != nil {
			return nil, err
		}
		scrapes, down = append(scrapes, time.Since(asked)), down+countDown(metrics)
		lag := metric(metrics, "qosd_training_lag_seconds") / o.interval.Seconds() * float64(realInterval)
		if caughtUp == 0 && worstLag > 0 && lag == 0 {
			caughtUp = (half + 1) / 2
		}
		worstLag = max(worstLag, lag)
	}
	intervals := time.Since(began).Seconds() / o.interval.Seconds()
	share := func(seconds float64) float64 { return 100 * seconds / intervals / realInterval.Seconds() }
	cpu := (cpuOf(daemon.cmd.Process.Pid) - before).Seconds()
	return []figure{
		{"CPU, % of a core", fmt.Sprintf("%.2f", share(cpu))},
		{"of which predicting, training", fmt.Sprintf("%.2f, %.2f",
			share(metric(metrics, "qosd_prediction_seconds_total")), share(metric(metrics, "qosd_training_seconds_total")))},
		daemon.peakMemory("peak resident MiB"),
		{"scrape: median, 99th percentile, worst", fmt.Sprintf("%s, %s, %s", rounded(quantile(scrapes, 0.5)), rounded(quantile(scrapes, 0.99)), rounded(slices.Max(scrapes)))},
		{"series for each service", fmt.Sprintf("%.1f", float64(bytes.Count(metrics, []byte("service_name=")))/float64(len(s.apps)*services))},
		{"services with a p99", strconv.Itoa(bytes.Count(metrics, []byte("\nqosd_response_time_p99_seconds{")))},
		{"latest start of a sample", rounded(s.latest())},
		{"samples that the models missed", fmt.Sprint(metric(metrics, `qosd_samples_dropped_total{stage="models"}`))},
		{"sources down, over all scrapes", strconv.Itoa(down)},
		{"interval in which training first caught up", strconv.Itoa(caughtUp)},
		{"worst training lag", rounded(time.Duration(worstLag))},
	}, nil
}

// inspectStore measures the file that the daemon left, and counts the intervals of the run that it lacks.
func inspectStore(dir string, o options, width int) ([]figure, error) {
	st, err := store.OpenReadOnly(dir)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	stats := st.Stats()
	stored := st.After(stats.Newest.Add(-time.Duration(o.intervals) * o.interval))
	return []figure{
		{"the store, MB", fmt.Sprintf("%.1f", float64(stats.FileBytes)/1e6)},
		{"bytes on disk for each value", fmt.Sprintf("%.2f", float64(stats.FileBytes)/float64(stats.Intervals*width))},
		{"samples not stored", strconv.Itoa(o.intervals - stored)},
	}, nil
}

// metric returns the value of a series in a scrape.
func metric(metrics []byte, name string) (v float64) {
	_, rest, _ := bytes.Cut(metrics, []byte("\n"+name+" "))
	_, _ = fmt.Sscan(string(rest[:min(len(rest), 40)]), &v)
	return v
}

func countDown(metrics []byte) (n int) {
	for line := range bytes.Lines(metrics) {
		if bytes.HasPrefix(line, []byte("qosd_source_up")) && bytes.HasSuffix(line, []byte(" 0\n")) {
			n++
		}
	}
	return n
}

func quantile(times []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)))]
}
