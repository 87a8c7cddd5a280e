package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"qosd/internal/render"
	"qosd/series"
	"qosd/test/rig"
)

const repeats = 5

// timeRequests times each endpoint of the API, over all of the history where it takes a span.
func timeRequests(ctx context.Context, daemon *server, service series.Name, interval time.Duration) (figures []figure) {
	of, window := "service="+url.QueryEscape(string(service)), pastWindow(interval)
	lately := strconv.FormatInt(time.Now().Add(-240*interval).Unix(), 10)
	for _, r := range []struct{ name, path string }{
		{"the page itself", "/"},
		{"status", "/api/v1/status"},
		{"service", "/api/v1/service?" + of},
		{"history, 240 intervals", "/api/v1/history?from=" + lately + "&" + of},
		{"history, all", "/api/v1/history?from=1&" + of},
		{"series, all of two", "/api/v1/series?from=1&name=" + service.VM() + "/cpu&name=" + service.VM() + "/steal"},
		{"incidents, all", "/api/v1/incidents"},
		{"incidents, the latest 50", "/api/v1/incidents?limit=50"},
		{"explain", "/api/v1/explain?from=" + window[0] + "&to=" + window[1]},
		{"sources", "/api/v1/sources"},
		{"whatif", "/api/v1/whatif?workload_factor=2&" + of},
		{"curve", "/api/v1/curve?" + of},
		{"headroom", "/api/v1/headroom"},
		{"recommend", "/api/v1/recommend"},
		{"budgets", "/api/v1/budgets"},
		{"shortages", "/api/v1/shortages"},
	} {
		figures = append(figures, daemon.timeRepeated("GET "+r.name, repeats, func() error {
			_, err := rig.Get(ctx, daemon.url+r.path)
			return err
		}))
	}
	return figures
}

// timeCommands times each command that asks the daemon, from its start to its end.
func timeCommands(ctx context.Context, o options, daemon *server, service series.Name, dir string) (figures []figure) {
	window := pastWindow(o.interval)
	for _, c := range []struct {
		args    []string
		repeats int
	}{
		{[]string{"status"}, repeats},
		{[]string{"incidents"}, repeats},
		{[]string{"explain", "--from", window[0], "--to", window[1]}, repeats},
		{[]string{"whatif", "--service", string(service), "--workload-factor", "2"}, repeats},
		{[]string{"headroom"}, repeats},
		{[]string{"recommend"}, repeats},
		{[]string{"report", "--output", filepath.Join(dir, "report.html")}, 1},
		{[]string{"export", "--from", window[0], "--to", window[1]}, 1},
		{[]string{"backup", filepath.Join(dir, "backup.db")}, 1},
	} {
		figures = append(figures, daemon.timeRepeated("qosd "+c.args[0], c.repeats, func() error {
			_, _, err := runToEnd(ctx, o.qosd, append(c.args, "--url", daemon.url)...)
			return err
		}))
	}
	return figures
}

// pastWindow returns the ends of 30 intervals in the middle of the last day.
func pastWindow(interval time.Duration) (ends [2]string) {
	for i := range ends {
		ends[i] = strconv.FormatInt(time.Now().Add(-time.Duration(dayRows/2-30*i)*interval).Unix(), 10)
	}
	return ends
}

// timeRepeated gives the median time, the first, and the least CPU that the daemon took meanwhile, or says that the work failed.
func (s *server) timeRepeated(name string, repeats int, work func() error) figure {
	var times, cpu []time.Duration
	for range repeats {
		began, before := time.Now(), cpuOf(s.cmd.Process.Pid)
		if err := work(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			return figure{name, failed}
		}
		times, cpu = append(times, time.Since(began)), append(cpu, cpuOf(s.cmd.Process.Pid)-before)
	}
	return figure{name, fmt.Sprintf("%s (first %s; the daemon's CPU %s)", rounded(quantile(times, 0.5)), rounded(times[0]), rounded(quantile(cpu, 0)))}
}

func rounded(d time.Duration) string { return render.Value(series.ResponseTime, d.Seconds()) }
