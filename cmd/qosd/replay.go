package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"qosd/internal/engine"
	"qosd/internal/replay"
	"qosd/internal/snapshot"
	"qosd/internal/web"
	"qosd/series"
)

type replayFlags struct {
	trace, config, model         string
	metrics                      []string
	predictions, drivers, report string
}

func replayCommand(cmd *kingpin.CmdClause) action {
	var f replayFlags
	cmd.Arg("trace", "CSV file with a time column and a column for each series.").Required().StringVar(&f.trace)
	cmd.Flag("metric", "Metric to model, such as response_time or workload; repeatable. By default every QoS.").StringsVar(&f.metrics)
	cmd.Flag("model", "Model that answers: "+strings.Join(engine.Models(), ", ")+".").PlaceHolder(engine.Auto).EnumVar(&f.model, engine.Models()...)
	cmd.Flag("config.file", "Configuration with objectives, dependencies and declared QoS.").PlaceHolder("FILE").StringVar(&f.config)
	cmd.Flag("predictions", "Write every answer to this CSV file.").PlaceHolder("FILE").StringVar(&f.predictions)
	cmd.Flag("drivers", "Write the inputs selected at the end to this CSV file.").PlaceHolder("FILE").StringVar(&f.drivers)
	cmd.Flag("report", "Write charts to this HTML file.").PlaceHolder("FILE").StringVar(&f.report)
	return f.run
}

func (f *replayFlags) run(ctx context.Context, stdout, stderr io.Writer) (err error) {
	options := replay.Options{Model: f.model, Baselines: true}
	for _, metric := range f.metrics {
		options.Metrics = append(options.Metrics, strings.ToLower(metric))
	}
	if options.Config, err = traceConfig(f.config); err != nil {
		return err
	}
	if options.Config != nil {
		options.Model = cmp.Or(f.model, options.Config.Training.Model)
	}
	trace, err := readTrace(f.trace, stderr)
	if err != nil {
		return err
	}
	defer debug.SetGCPercent(debug.SetGCPercent(collectorPace(trace)))
	var out replayOutputs
	defer func() { err = errors.Join(err, out.close()) }()
	scores, progress := replay.NewScores(trace.Len()), newProgress(stderr, trace.Len())
	err = replay.Run(ctx, trace, options, func(s *snapshot.Snapshot) error {
		// Files are replaced only once the replay is known to run.
		if scores.Intervals == 0 {
			if err := out.open(f); err != nil {
				return err
			}
		}
		scores.Add(s)
		progress(scores.Intervals)
		return out.add(s)
	})
	if err != nil {
		return err
	}
	if err := out.finish(scores); err != nil {
		return err
	}
	return scores.WriteSummary(stdout, cmp.Or(options.Model, engine.Auto))
}

// collectorPace lets garbage grow to about 32 MiB in the replay of a small trace, which would
// otherwise spend a fifth of its time collecting. A large trace keeps Go's default.
func collectorPace(trace *series.Trace) int {
	live := (4 << 20) + 12*trace.Len()*len(trace.Names) + (8<<10)*len(trace.Names)
	return max(100, 100*(32<<20)/live)
}

// replayOutputs are the files of one replay. Those that were not asked for are nil.
type replayOutputs struct {
	files               []*os.File
	predictions         *replay.Predictions
	report              *web.Report
	drivers, reportFile io.Writer
}

func (o *replayOutputs) open(f *replayFlags) error {
	taken := []string{f.trace, f.config}
	for _, output := range []struct {
		path string
		use  func(io.Writer)
	}{
		{f.predictions, func(w io.Writer) { o.predictions = replay.NewPredictions(w) }},
		{f.drivers, func(w io.Writer) { o.drivers = w }},
		{f.report, func(w io.Writer) { o.report, o.reportFile = web.NewReport(), w }},
	} {
		if output.path == "" {
			continue
		}
		for _, other := range taken {
			if sameRegularFile(output.path, other) {
				return fmt.Errorf("writing %s would overwrite %s; name another file", output.path, other)
			}
		}
		file, err := os.Create(output.path)
		if err != nil {
			return err
		}
		o.files, taken = append(o.files, file), append(taken, output.path)
		output.use(file)
	}
	return nil
}

func sameRegularFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

func (o *replayOutputs) add(s *snapshot.Snapshot) error {
	if o.report != nil {
		o.report.Add(s)
	}
	if o.predictions != nil {
		return o.predictions.Add(s)
	}
	return nil
}

func (o *replayOutputs) finish(scores *replay.Scores) (err error) {
	if o.predictions != nil {
		err = o.predictions.Flush()
	}
	if o.drivers != nil {
		err = errors.Join(err, replay.WriteDrivers(o.drivers, scores.All()))
	}
	if o.report != nil {
		err = errors.Join(err, o.report.Write(o.reportFile))
	}
	return err
}

func (o *replayOutputs) close() (err error) {
	for _, file := range o.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// newProgress returns a function that shows how far a job is, if w is a terminal.
func newProgress(w io.Writer, total int) func(done int) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func(int) {}
	}
	const clearLine = "\r\x1b[K"
	return func(done int) {
		if done == total {
			fmt.Fprint(w, clearLine)
		} else if percent := 100 * done / total; percent != 100*(done-1)/total || done == 1 {
			fmt.Fprintf(w, "%s%d%%: interval %d of %d", clearLine, percent, done, total)
		}
	}
}
