package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/client"
	"qosd/internal/render"
	"qosd/internal/replay"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

func statusCommand(cmd *kingpin.CmdClause) action {
	daemon := client.Flags(cmd)
	format := render.FormatFlag(cmd)
	metric := cmd.Flag("metric", "The QoS that the table shows. By default it is each service's first, which is response time.").PlaceHolder("NAME").String()
	trace := cmd.Flag("trace", "Replay this trace and show its last interval, instead of asking the daemon.").PlaceHolder("TRACE.csv").String()
	configFile := cmd.Flag("config.file", "With --trace, take objectives, dependencies and declared QoS from this file.").PlaceHolder("FILE").String()
	return func(ctx context.Context, stdout, stderr io.Writer) (err error) {
		var status api.Status
		switch {
		case *trace != "":
			status, err = traceStatus(ctx, *trace, *configFile, stderr)
		case *configFile != "":
			err = errors.New("--config.file needs --trace; the daemon uses its own configuration")
		default:
			status, err = client.Get[api.Status](ctx, daemon, "status", nil)
		}
		if err != nil {
			return err
		}
		if *format == render.FormatJSON {
			return render.JSON(stdout, status)
		}
		return printStatus(stdout, status, *metric)
	}
}

func traceStatus(ctx context.Context, path, configFile string, stderr io.Writer) (api.Status, error) {
	config, err := traceConfig(configFile)
	if err != nil {
		return api.Status{}, err
	}
	trace, err := readTrace(path, stderr)
	if err != nil {
		return api.Status{}, err
	}
	last, done, progress := &snapshot.Snapshot{}, 0, newProgress(stderr, trace.Len())
	err = replay.Run(ctx, trace, replay.Options{Config: config}, func(s *snapshot.Snapshot) error {
		last, done = s, done+1
		progress(done)
		return nil
	})
	return api.NewStatus(last), err
}

func printStatus(w io.Writer, status api.Status, metric string) error {
	table := render.NewTable("SERVICE", "CONDITION", "MEASURED", "EXPECTED", "FORECAST", "LOAD", "MODEL", "ERROR", "LAST-VALUE", "TOP DRIVERS")
	rows := 0
	for _, s := range status.Services {
		if i := slices.IndexFunc(s.QoS, func(q api.Brief) bool { return metric == "" || q.Metric == metric }); i >= 0 {
			table.Row(statusRow(s, s.QoS[i])...)
			rows++
		}
	}
	if rows == 0 && len(status.Services) > 0 {
		return fmt.Errorf("no service has a QoS named %q", metric)
	}
	printHost(w, status)
	if rows == 0 {
		_, err := fmt.Fprintln(w, "No service has had traffic yet. qosd check shows what can be read.")
		return err
	}
	return table.AlignRight(2, 3, 4, 5, 7, 8).Write(w)
}

func printHost(w io.Writer, status api.Status) {
	fmt.Fprintf(w, "Services: %d, worst first. VMs: %d. Sampled at %s.\n", len(status.Services), status.VMs, status.Time.Format(time.RFC3339))
	if status.Simulated {
		fmt.Fprintln(w, "This host is simulated.")
	}
	if status.Stale {
		fmt.Fprintln(w, "Sampling has stopped, so these figures are old. See the daemon's log.")
	}
	if status.SourcesDown > 0 {
		fmt.Fprintf(w, "Sources down: %d of %d. qosd check says why.\n", status.SourcesDown, status.Sources)
	}
	if status.LeftOut > 0 {
		fmt.Fprintf(w, "Services left out by a filter or the cap: %d.\n", status.LeftOut)
	}
	fmt.Fprintln(w)
}

func statusRow(s api.Summary, q api.Brief) []string {
	value := func(n api.Number) string { return render.Value(q.Metric, float64(n)) }
	drivers := make([]string, len(q.Drivers))
	for i, name := range q.Drivers {
		if drivers[i] = string(name); name.Owner() == s.ID {
			drivers[i] = "own " + name.Metric()
		}
	}
	return []string{
		s.ID, strings.ReplaceAll(string(s.Condition), "_", " "),
		value(q.Measured), value(q.Expected.Value), value(q.Forecast.Value), render.Value(series.Workload, float64(s.Workload)),
		cmp.Or(q.Model, render.Unknown), render.Percent(float64(q.SMAPE)), render.Percent(float64(q.LastValueSMAPE)),
		cmp.Or(strings.Join(drivers, ", "), render.Unknown),
	}
}
