package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/client"
	"qosd/internal/config"
	"qosd/internal/fleet"
)

// dataSource is where a command's answers come from: the running daemon, or
// the hosts that are recorded in a trace or in Prometheus.
type dataSource struct {
	daemon            *client.Client
	trace, configFile string
	span              *span
	// asksAboutSpan says that the span is the subject of the question, so that the time before it is needed too.
	asksAboutSpan bool
	// vm, if a command sets it, leaves out the hosts that never had a VM of this name.
	vm string
}

// declareSource declares the flags of a command that answers as of the end of the history.
// Its --from and --to say which history to use.
func declareSource(cmd *kingpin.CmdClause) *dataSource {
	return newDataSource(cmd, declareSpan(cmd, " Only the history from then on is used. Not for the daemon."))
}

// declareSourceWithSpan declares the flags of a command that is about the time from --from to --to.
// The hosts come with earlier history too, as a baseline, and the command picks out the span.
func declareSourceWithSpan(cmd *kingpin.CmdClause) *dataSource {
	s := newDataSource(cmd, declareSpan(cmd, ""))
	s.asksAboutSpan = true
	return s
}

func newDataSource(cmd *kingpin.CmdClause, span *span) *dataSource {
	s := &dataSource{daemon: client.Flags(cmd), span: span}
	cmd.Flag("trace", "Answer from this trace instead of the daemon.").PlaceHolder("TRACE.csv").StringVar(&s.trace)
	cmd.Flag("config.file", "Objectives, dependencies and declared QoS. The daemon uses its own.").PlaceHolder("FILE").StringVar(&s.configFile)
	return s
}

// recorded reports whether the answers come from eachHost, and not from the daemon.
func (s *dataSource) recorded() bool { return s.trace != "" }

// validate refuses flags that contradict each other. Call it first.
func (s *dataSource) validate() error {
	switch {
	case s.recorded() && s.daemon.Named:
		return errors.New("give only one of --url, --trace and --prometheus.url")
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
	host, err := s.traceHost(c, stderr)
	if err != nil {
		return nil, err
	}
	return fleet.Each(ctx, []fleet.Recording{{Read: func(context.Context) (*fleet.Host, error) { return host, nil }}}, work)
}

func (s *dataSource) traceHost(c *config.Config, stderr io.Writer) (*fleet.Host, error) {
	trace, err := readTrace(s.trace, stderr)
	if err != nil {
		return nil, err
	}
	host := fleet.FromTrace(trace, c)
	if !s.asksAboutSpan {
		host = host.Between(s.span.from.Time, s.span.to.Time)
	}
	if host.History.Len() == 0 {
		return nil, fmt.Errorf("%s has no interval between --from and --to", s.trace)
	}
	return host, nil
}
