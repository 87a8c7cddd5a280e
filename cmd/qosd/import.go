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
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/agent"
	"qosd/internal/backfill"
	"qosd/internal/config"
	"qosd/internal/render"
	"qosd/series"
	"qosd/store"
)

// sampleSeq is history to import, in order of time.
type sampleSeq = iter.Seq2[series.Sample, error]

type importer struct {
	trace, configFile, httpConfigFile string
	dir                               *string
	span                              *span
	prometheus                        *prometheusFlags
	dryRun                            bool
}

func importCommand(cmd *kingpin.CmdClause) action {
	im := importer{dir: declareStoragePath(cmd), span: declareSpan(cmd, " From Prometheus, the default is the training history.")}
	cmd.Arg("trace", "Trace file to load.").StringVar(&im.trace)
	cmd.Flag("config.file", "The daemon's configuration file.").PlaceHolder("FILE").StringVar(&im.configFile)
	cmd.Flag("dry-run", "List the VMs that would be imported, and store nothing.").BoolVar(&im.dryRun)
	p := declarePrometheus(cmd)
	im.prometheus, p.Queries = p, map[string]string{}
	cmd.Flag("http.config.file", "TLS and authentication for Prometheus, in Prometheus's HTTP client format.").PlaceHolder("FILE").StringVar(&im.httpConfigFile)
	cmd.Flag("preset", fmt.Sprintf("Read only this exporter, of %v. Repeatable.", backfill.Presets())).PlaceHolder("NAME").EnumsVar(&p.Presets, backfill.Presets()...)
	cmd.Flag("query", "A metric and its PromQL, whose label service_name names the service. Repeatable.").PlaceHolder("METRIC=PROMQL").StringMapVar(&p.Queries)
	cmd.Flag("vm", "The same as --join.").PlaceHolder("VALUE=VM").StringMapVar(&p.Joins)
	cmd.Flag("window", "Take each rate between the last two scrapes within this time, and not over the interval.").PlaceHolder("TIME").DurationVar(&p.Window)
	return im.run
}

func (im *importer) run(ctx context.Context, stdout, stderr io.Writer) error {
	if (im.trace == "") == (im.prometheus.URL == "") {
		return errors.New("give either a trace file or --prometheus.url")
	}
	if im.trace != "" && im.prometheus.narrowed() {
		return errors.New("--preset, --query, --host, --match and --join do not apply to a trace; its header names the series")
	}
	c, err := loadConfig(im.configFile)
	if err := cmp.Or(err, im.span.validate()); err != nil {
		return err
	}
	var samples sampleSeq
	interval := c.Interval
	if im.trace != "" {
		samples, interval, err = im.fromTrace(ctx, c, stderr)
	} else {
		samples, err = im.fromPrometheus(ctx, c, stderr)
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

func (im *importer) fromTrace(ctx context.Context, c *config.Config, stderr io.Writer) (sampleSeq, time.Duration, error) {
	trace, err := readTrace(im.trace, stderr)
	if err != nil {
		return nil, 0, err
	}
	from, to := im.span.from, im.span.to
	unwanted := unwantedServices(trace.Names, c)
	if len(unwanted) > 0 {
		fmt.Fprintf(stderr, "Services left out by services.include, exclude or max in the configuration: %d.\n", len(unwanted))
	}
	leftOut := slices.DeleteFunc(slices.Clone(trace.Names), func(name series.Name) bool { return !unwanted[name.Owner()] })
	// The recorder's clock may be a little ahead of this one.
	latest := time.Now().Add(time.Minute)
	return func(yield func(series.Sample, error) bool) {
		for s := range trace.Samples() {
			if s.Time.Before(from.Time) || !to.IsZero() && s.Time.After(to.Time) {
				continue
			}
			for _, name := range leftOut {
				delete(s.Values, name)
			}
			err := ctx.Err()
			if s.Time.After(latest) {
				err = fmt.Errorf("%s has a row from the future, %s; check its unit of time and its time zone, or give --to 0s", im.trace, s.Time.Format(time.RFC3339))
			}
			if !yield(s, err) || err != nil {
				return
			}
		}
	}, trace.Interval(), nil
}

// unwantedServices returns those, as "vm/service", that the daemon would not model. Up to services.max, the first in the trace are kept.
func unwantedServices(names []series.Name, c *config.Config) map[string]bool {
	unwanted, kept, places := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, name := range names {
		if id := name.Owner(); name.Service() != "" && !kept[id] && !unwanted[id] {
			if rules := c.Guest(name.VM(), "", nil).Services; rules.Wants(name.Service()) && places[name.VM()] < int(rules.Max) {
				kept[id] = true
				places[name.VM()]++
			} else {
				unwanted[id] = true
			}
		}
	}
	return unwanted
}

func (im *importer) fromPrometheus(ctx context.Context, c *config.Config, stderr io.Writer) (sampleSeq, error) {
	p := im.prometheus
	p.Step, p.KeepUnjoined = c.Interval, len(p.Presets) > 0
	found, err := p.discover(ctx, c, im.span, c.Training.History, im.httpConfigFile, stderr)
	if err != nil {
		return nil, err
	}
	return found.Samples(ctx, p.host)
}

var errNothingToImport = errors.New("there are no values in that span; check --from, --to and, for Prometheus, the presets and --match")

func (im *importer) save(ctx context.Context, c *config.Config, samples sampleSeq, within time.Duration, stdout, stderr io.Writer) error {
	log := slog.New(slog.NewTextHandler(stderr, nil))
	// Only the daemon drops history: this may not be the configuration that it has.
	st, err := openHostStore(*im.dir, store.Unlimited(), log)
	if err != nil {
		return err
	}
	defer st.Close()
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

func listVMs(w io.Writer, samples sampleSeq) error {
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
	table := render.NewTable("VM", "SERIES", "INTERVALS")
	for _, vm := range slices.Sorted(maps.Keys(values)) {
		table.Row(vm, strconv.Itoa(len(values[vm])), strconv.Itoa(slices.Max(slices.Collect(maps.Values(values[vm])))))
	}
	return table.Write(w)
}
