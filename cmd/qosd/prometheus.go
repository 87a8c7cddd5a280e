package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/backfill"
	"qosd/internal/client"
	"qosd/internal/config"
)

// prometheusFlags say which Prometheus server to read, and what in it.
type prometheusFlags struct {
	backfill.Options
	host string
}

// declarePrometheus declares the flags that import shares with the commands that answer from Prometheus.
func declarePrometheus(cmd *kingpin.CmdClause) *prometheusFlags {
	p := &prometheusFlags{}
	p.Joins = map[string]string{}
	cmd.Flag("prometheus.url", "Read the history from this Prometheus server, or any with its query API.").PlaceHolder("URL").StringVar(&p.URL)
	cmd.Flag("host", "From Prometheus, only this host: the label instance without its port.").PlaceHolder("NAME").StringVar(&p.host)
	cmd.Flag("match", `From Prometheus, only series with these labels, such as 'cluster="east"'.`).PlaceHolder("MATCHERS").StringVar(&p.Match)
	cmd.Flag("vm-label", "The label that names the VM of a guest's series.").PlaceHolder("LABEL").StringVar(&p.VMLabel)
	cmd.Flag("join", "The VM that a target, an address or a value of that label stands for. Repeatable.").PlaceHolder("TARGET=[HOST/]VM").StringMapVar(&p.Joins)
	return p
}

// narrowed reports whether any flag is given that only Prometheus has a use for.
func (p *prometheusFlags) narrowed() bool {
	return p.host+p.Match+p.VMLabel != "" || len(p.Joins)+len(p.Presets)+len(p.Queries) > 0
}

// discover finds what the server has for a span, whose default is a period up to now, and prints that.
func (p *prometheusFlags) discover(ctx context.Context, c *config.Config, s *span, period time.Duration, httpConfigFile string, stderr io.Writer) (_ *backfill.Fleet, err error) {
	o := p.Options
	// The latest scrapes may still be on their way, and VictoriaMetrics hides them.
	const settling = 30 * time.Second
	now := time.Now()
	switch o.Config, o.To = c, s.to.Time; {
	case o.To.IsZero() && now.Sub(s.from.Time) > 2*settling:
		o.To = now.Add(-settling)
	case o.To.IsZero() || o.To.After(now):
		o.To = now
	}
	if o.From = s.from.Time; o.From.IsZero() {
		o.From, o.Before = o.To.Add(-period), 0
	}
	if o.Client, err = client.HTTP(httpConfigFile); err != nil {
		return nil, fmt.Errorf("--http.config.file: %w", err)
	}
	found, err := backfill.Discover(ctx, o)
	if err != nil {
		return nil, err
	}
	found.Findings.Write(stderr)
	return found, nil
}
