package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/agent"
	"qosd/internal/backfill"
	"qosd/internal/client"
	"qosd/internal/config"
	"qosd/internal/render"
	"qosd/series"
	"qosd/store"
)

// past is history to import, in order of time.
type past = iter.Seq2[series.Sample, error]

type importer struct {
	trace, configFile, httpConfigFile string
	dir                               *string
	span                              *span
	prometheus                        backfill.Options
	dryRun                            bool
}

func importCommand(cmd *kingpin.CmdClause) action {
	im := importer{dir: declareStoragePath(cmd), span: declareSpan(cmd, " From Prometheus, the default is the training history.")}
	p := &im.prometheus
	p.Queries, p.VMs = map[string]string{}, map[string]string{}
	cmd.Arg("trace", "Trace file to load.").StringVar(&im.trace)
	cmd.Flag("config.file", "The daemon's configuration file.").PlaceHolder("FILE").StringVar(&im.configFile)
	cmd.Flag("dry-run", "List the VMs that would be imported, and store nothing.").BoolVar(&im.dryRun)
	cmd.Flag("prometheus.url", "Prometheus server to read instead of a trace.").PlaceHolder("URL").StringVar(&p.URL)
	cmd.Flag("http.config.file", "TLS and authentication for it, in Prometheus's HTTP client format.").PlaceHolder("FILE").StringVar(&im.httpConfigFile)
	cmd.Flag("preset", fmt.Sprintf("Exporter whose metrics to read, of %v. Repeatable.", backfill.Presets())).PlaceHolder("NAME").EnumsVar(&p.Presets, backfill.Presets()...)
	cmd.Flag("query", "A metric and its PromQL, whose label service_name names the service. Repeatable.").PlaceHolder("METRIC=PROMQL").StringMapVar(&p.Queries)
	cmd.Flag("match", `Label matchers for the presets, such as 'job="shop"'.`).PlaceHolder("MATCHERS").StringVar(&p.Match)
	cmd.Flag("vm-label", "Label that names the VM where there is no label domain.").Default("instance").StringVar(&p.VMLabel)
	cmd.Flag("vm", "The VM that a value of that label stands for. Repeatable.").PlaceHolder("VALUE=VM").StringMapVar(&p.VMs)
	cmd.Flag("window", "How far back a rate looks for two scrapes.").Default("2m30s").DurationVar(&p.Window)
	return im.run
}

func (im *importer) run(ctx context.Context, stdout, stderr io.Writer) error {
	if (im.trace == "") == (im.prometheus.URL == "") {
		return errors.New("give either a trace file or --prometheus.url")
	}
	if p := im.prometheus; im.trace != "" && len(p.Presets)+len(p.Queries)+len(p.Match)+len(p.VMs) > 0 {
		return errors.New("--preset, --query, --match and --vm do not apply to a trace; its header names the series")
	}
	c, err := loadConfig(im.configFile)
	if err := cmp.Or(err, im.span.validate()); err != nil {
		return err
	}
	var samples past
	interval := c.Interval
	if im.trace != "" {
		samples, interval, err = im.fromTrace(ctx, stderr)
	} else {
		samples, err = im.fromPrometheus(ctx, c)
	}
	if err != nil {
		return err
	}
	if interval != c.Interval {
		fmt.Fprintf(stderr, "The trace has a sample every %v and the daemon every %v, so what the models learn of timing will not carry over.\n", interval, c.Interval)
	}
	if im.dryRun {
		return listVMs(stdout, samples)
	}
	return im.save(ctx, c, samples, min(interval, c.Interval)/2, stdout, stderr)
}

func (im *importer) fromTrace(ctx context.Context, stderr io.Writer) (past, time.Duration, error) {
	trace, err := readTrace(im.trace, stderr)
	if err != nil {
		return nil, 0, err
	}
	from, to := im.span.from, im.span.to
	return func(yield func(series.Sample, error) bool) {
		for s := range trace.Samples() {
			if !s.Time.Before(from.Time) && (to.IsZero() || !s.Time.After(to.Time)) && !yield(s, ctx.Err()) {
				return
			}
		}
	}, trace.Interval(), nil
}

func (im *importer) fromPrometheus(ctx context.Context, c *config.Config) (_ past, err error) {
	o := im.prometheus
	o.Step, o.To = c.Interval, cmp.Or(im.span.to.Time, time.Now())
	o.From = cmp.Or(im.span.from.Time, o.To.Add(-c.Training.History))
	if o.Client, err = client.HTTP(im.httpConfigFile); err != nil {
		return nil, fmt.Errorf("--http.config.file: %w", err)
	}
	reader, err := backfill.New(o)
	if err != nil {
		return nil, err
	}
	return reader.Samples(ctx), nil
}

var errNothingToImport = errors.New("there are no values in that span; check --from, --to and, for Prometheus, the presets and --match")

func (im *importer) save(ctx context.Context, c *config.Config, samples past, within time.Duration, stdout, stderr io.Writer) error {
	log := slog.New(slog.NewTextHandler(stderr, nil))
	st, err := openHostStore(*im.dir, c, log)
	if err != nil {
		return err
	}
	defer st.Close()
	// Only the daemon drops history: this may not be the configuration that it has.
	st.SetLimits(store.Limits{Retention: math.MaxInt64, MaxBytes: math.MaxInt64})
	counts, err := st.Import(samples, within)
	if err != nil {
		return fmt.Errorf("nothing is imported: %w", err)
	}
	if counts.Values+counts.Kept == 0 {
		return errNothingToImport
	}
	fmt.Fprintf(stdout, "Added %d values and %d intervals to %s; kept %d values that it already had.\n", counts.Values, counts.Intervals, st.Path(), counts.Kept)
	if n := st.Overdue(agent.Limits(c)); n > 0 {
		fmt.Fprintf(stderr, "The oldest %d intervals are past storage.retention or storage.max_size. Raise these before starting the daemon, or it drops them.\n", n)
	}
	if err := agent.Warm(ctx, c, st, log); err != nil {
		return fmt.Errorf("the history is stored, but the models are not warm: %w", err)
	}
	return nil
}

func listVMs(w io.Writer, samples past) error {
	values := map[string]map[series.Name]int{}
	for s, err := range samples {
		if err != nil {
			return err
		}
		for name := range s.Values {
			if values[name.VM()] == nil {
				values[name.VM()] = map[series.Name]int{}
			}
			values[name.VM()][name]++
		}
	}
	if len(values) == 0 {
		return errNothingToImport
	}
	table := render.NewTable("VM", "SERIES", "INTERVALS").AlignRight(1, 2)
	for _, vm := range slices.Sorted(maps.Keys(values)) {
		table.Row(vm, strconv.Itoa(len(values[vm])), strconv.Itoa(slices.Max(slices.Collect(maps.Values(values[vm])))))
	}
	return table.Write(w)
}
