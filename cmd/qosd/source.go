package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"qosd/internal/backfill"
	"qosd/internal/client"
	"qosd/internal/config"
	"qosd/internal/fleet"
)

// dataSource is where a command's answers come from: the running daemon, or
// the hosts that are recorded in a trace or in Prometheus.
type dataSource struct {
	daemon            *client.Client
	trace, configFile string
	prometheus        *prometheusFlags
	span              *span
	// asksAboutSpan says that the span is the subject of the question, so that the time before it is needed too.
	asksAboutSpan bool
	// vm, if a command sets it, leaves out the hosts that never had a VM of this name.
	vm string
	// findings is what eachHost found in Prometheus.
	findings backfill.Findings
}

// declareSource declares the flags of a command that answers as of the end of the history.
// Its --from and --to say which history to use.
func declareSource(cmd *kingpin.CmdClause) *dataSource {
	return newDataSource(cmd, declareSpan(cmd, " Only the history from then on is used: from Prometheus, 14 days by default."))
}

const defaultSpanNote = " The default is all the history, or 14 days from Prometheus."

// declareSourceWithSpan declares the flags of a command that is about the time from --from to --to.
// The hosts come with earlier history too, as a baseline, and the command picks out the span.
func declareSourceWithSpan(cmd *kingpin.CmdClause, note string) *dataSource {
	s := newDataSource(cmd, declareSpan(cmd, note))
	s.asksAboutSpan = true
	return s
}

func newDataSource(cmd *kingpin.CmdClause, span *span) *dataSource {
	s := &dataSource{daemon: client.Flags(cmd), span: span}
	cmd.Flag("trace", "Answer from this trace instead of the daemon.").PlaceHolder("TRACE.csv").StringVar(&s.trace)
	s.prometheus = declarePrometheus(cmd)
	cmd.Flag("step", "From Prometheus, the length of an interval. By default it suits the period.").PlaceHolder("TIME").DurationVar(&s.prometheus.Step)
	cmd.Flag("config.file", "Objectives, dependencies and declared QoS. The daemon uses its own.").PlaceHolder("FILE").StringVar(&s.configFile)
	return s
}

// recorded reports whether the answers come from eachHost, and not from the daemon.
func (s *dataSource) recorded() bool { return s.trace != "" || s.prometheus.URL != "" }

// validate refuses flags that contradict each other. Call it first.
func (s *dataSource) validate() error {
	switch {
	case s.recorded() && s.daemon.Named || s.trace != "" && s.prometheus.URL != "":
		return errors.New("give only one of --url, --trace and --prometheus.url")
	case s.prometheus.URL == "" && (s.prometheus.narrowed() || s.prometheus.Step != 0):
		return errors.New("--host, --match, --vm-label, --join and --step need --prometheus.url")
	case s.prometheus.Step < 0 || s.prometheus.Step%time.Second != 0:
		return errors.New("--step must be whole seconds, such as 30s or 5m")
	case !s.recorded() && s.configFile != "":
		return errors.New("--config.file needs --trace or --prometheus.url; the daemon uses its own configuration")
	case !s.recorded() && !s.asksAboutSpan && s.span.given():
		return errors.New("--from and --to need --trace or --prometheus.url; the daemon answers as of now")
	}
	return s.span.validate()
}

// eachHost passes every recorded host to work, several at once, and returns the
// results in the order of the hosts' names. There is at least one.
func eachHost[T any](ctx context.Context, s *dataSource, stderr io.Writer, work func(context.Context, *fleet.Host) (T, error)) ([]T, error) {
	c, err := loadConfig(s.configFile)
	if err != nil {
		return nil, err
	}
	if s.prometheus.URL != "" {
		return eachPrometheusHost(ctx, s, c, stderr, work)
	}
	host, err := s.traceHost(c, stderr)
	if err != nil {
		return nil, err
	}
	return fleet.Each(ctx, []fleet.Recording{{Read: func(context.Context) (*fleet.Host, error) { return host, nil }}}, work, func(int) {})
}

func eachPrometheusHost[T any](ctx context.Context, s *dataSource, c *config.Config, stderr io.Writer, work func(context.Context, *fleet.Host) (T, error)) ([]T, error) {
	const day = 24 * time.Hour
	if s.asksAboutSpan {
		s.prometheus.Before = day
	}
	found, err := s.prometheus.discover(ctx, c, s.span, 14*day, s.daemon.ConfigFile, stderr)
	if err != nil {
		return nil, err
	}
	s.findings = found.Findings
	hosts, err := found.Hosts(s.prometheus.host, s.vm)
	if err != nil {
		return nil, err
	}
	results, err := fleet.Each(ctx, hosts, work, hostProgress(stderr, len(hosts)))
	if err == nil && len(results) == 0 {
		return nil, backfill.ErrNothingFound
	}
	return results, err
}

// hostProgress returns a function that shows how many hosts are done: on one line in a terminal, and by tenths in a log.
func hostProgress(w io.Writer, total int) func(done int) {
	file, ok := w.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd()))
	return func(done int) {
		const clearLine = "\r\x1b[K"
		switch {
		case terminal && done == total:
			fmt.Fprint(w, clearLine, "\n")
		case terminal:
			fmt.Fprintf(w, "%s%d of %d hosts done", clearLine, done, total)
		case total >= 10 && 10*done/total != 10*(done-1)/total:
			fmt.Fprintf(w, "%d of %d hosts done\n", done, total)
		}
	}
}

func (s *dataSource) traceHost(c *config.Config, stderr io.Writer) (*fleet.Host, error) {
	trace, err := readTrace(s.trace, stderr)
	if err != nil {
		return nil, err
	}
	host := fleet.FromTrace(trace, c)
	host.Progress = func(total int) func(int) { return newProgress(stderr, total) }
	if !s.asksAboutSpan {
		host = host.Between(s.span.from.Time, s.span.to.Time)
	}
	if host.History.Len() == 0 {
		return nil, fmt.Errorf("%s has no interval between --from and --to", s.trace)
	}
	return host, nil
}
