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
	"qosd/internal/fleet"
	"qosd/internal/incident"
	"qosd/internal/render"
	"qosd/series"
)

// hostCause is a cause with its host, which has a name only if it came from Prometheus.
type hostCause struct {
	Host string `json:"host,omitempty"`
	incident.Cause
}

type explanation struct {
	incident.Explanation
	Causes []hostCause `json:"causes"`
}

func explainCommand(cmd *kingpin.CmdClause) action {
	source := declareSourceWithSpan(cmd, " Required.")
	service := cmd.Flag("service", "Explain only the trouble of this service or VM.").PlaceHolder("VM/SERVICE").String()
	format := render.FormatFlag(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := source.validate(); err != nil {
			return err
		}
		if source.span.from.IsZero() {
			return errors.New("give the start of the window with --from, such as --from 15m")
		}
		answer, err := explain(ctx, source, *service, stderr)
		if err != nil {
			return err
		}
		if *format == render.FormatJSON {
			return render.JSON(stdout, answer)
		}
		return printExplanation(stdout, answer)
	}
}

func explain(ctx context.Context, source *dataSource, service string, stderr io.Writer) (explanation, error) {
	if !source.recorded() {
		query := source.span.query()
		if service != "" {
			query.Set("service", service)
		}
		return client.Get[explanation](ctx, source.daemon, "explain", query)
	}
	type result struct {
		explanation
		err error // the query does not fit this host, and may fit another
	}
	source.vm = series.Name(service).VM()
	q := incident.Query{From: source.span.from.Time, To: source.span.to.Time, Service: service}
	results, err := eachHost(ctx, source, stderr, func(_ context.Context, h *fleet.Host) (result, error) {
		answer, err := incident.Explain(incident.Host{Window: h.Window(), VMs: h.VMs, Declared: h.Config.Declared()}, q)
		r := result{explanation{answer, []hostCause{}}, err}
		for _, c := range answer.Causes {
			r.Causes = append(r.Causes, hostCause{h.Name, c})
		}
		return r, nil
	})
	if err != nil {
		return explanation{}, err
	}
	failure := results[0].err
	if results = slices.DeleteFunc(results, func(r result) bool { return r.err != nil }); len(results) == 0 {
		return explanation{}, failure
	}
	// Hosts are explained apart, the one in most trouble first. Of the others, those in trouble are listed.
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.Trouble, a.Trouble) })
	answer := results[0].explanation
	for _, r := range results[1:] {
		if r.Trouble > 0 || answer.Trouble == 0 {
			answer.Causes = append(answer.Causes, r.Causes...)
		}
	}
	return answer, nil
}

func printExplanation(w io.Writer, e explanation) error {
	var text strings.Builder
	fmt.Fprintf(&text, "From %s to %s: %s\n", e.From.Format(time.RFC3339), e.To.Format(time.RFC3339), render.Text(e.Summary))
	for i, c := range e.Causes {
		fmt.Fprintf(&text, "\n%d. %s, %s (%.0f%% of the evidence)\n   %s\n", i+1, render.Text(onHost(c.Host, c.VM)), render.Text(string(c.Kind)), 100*c.Score, render.Text(c.Text))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
