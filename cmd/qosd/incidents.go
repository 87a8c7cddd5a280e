package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"qosd/internal/client"
	"qosd/internal/fleet"
	"qosd/internal/incident"
	"qosd/internal/render"
)

// hostIncident is an incident with its host, which has a name only if it came from Prometheus.
type hostIncident struct {
	Host string `json:"host,omitempty"`
	incident.Incident
}

type incidentList struct {
	Incidents []hostIncident `json:"incidents"`
}

func incidentsCommand(cmd *kingpin.CmdClause) action {
	source := declareSourceWithSpan(cmd, defaultSpanNote)
	format := render.FormatFlag(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := source.validate(); err != nil {
			return err
		}
		list, err := findIncidents(ctx, source, stderr)
		if err != nil {
			return err
		}
		if *format == render.FormatJSON {
			return render.JSON(stdout, list)
		}
		return printIncidents(stdout, list.Incidents)
	}
}

func findIncidents(ctx context.Context, source *dataSource, stderr io.Writer) (incidentList, error) {
	if !source.recorded() {
		return client.Get[incidentList](ctx, source.daemon, "incidents", source.span.query())
	}
	byHost, err := eachHost(ctx, source, stderr, func(ctx context.Context, h *fleet.Host) (found []hostIncident, err error) {
		incidents, err := h.Incidents(ctx)
		for _, in := range incidents {
			if in.Overlaps(source.span.from.Time, source.span.to.Time) {
				found = append(found, hostIncident{h.Name, in})
			}
		}
		return found, err
	})
	all := append([]hostIncident{}, slices.Concat(byHost...)...)
	slices.SortStableFunc(all, func(a, b hostIncident) int { return a.Start.Compare(b.Start) })
	return incidentList{all}, err
}

func printIncidents(w io.Writer, incidents []hostIncident) error {
	open := 0
	for _, in := range incidents {
		lasted := "until " + in.Last.UTC().Format(time.TimeOnly)
		switch length := in.Last.Sub(in.Start); {
		case in.Open():
			lasted, open = "STILL OPEN", open+1
		case length == 0:
			lasted = "one interval"
		case length >= 12*time.Hour:
			lasted = "for " + model.Duration(length.Round(time.Minute)).String()
		}
		cause := in.Cause()
		fmt.Fprintf(w, "%s, %s: %s\n", in.Start.UTC().Format(time.RFC3339), lasted, render.Text(onHost(in.Host, cause.VM)+", "+string(cause.Kind)))
		fmt.Fprintf(w, "  %s%s\n  %s\n", render.Text(in.Summary), affected(in.Incident), render.Text(cause.Text))
		// Two faults may have begun together.
		if len(in.Causes) > 1 && in.Causes[1].VM != cause.VM && in.Causes[1].Score >= cause.Score/2 {
			fmt.Fprintf(w, "  Also: %s\n", render.Text(in.Causes[1].Text))
		}
		fmt.Fprintln(w)
	}
	if len(incidents) == 0 {
		_, err := fmt.Fprintln(w, "No incidents.")
		return err
	}
	_, err := fmt.Fprintf(w, "Incidents: %d, oldest first. Still open: %d. qosd explain lists other possible causes.\n", len(incidents), open)
	return err
}

func affected(in incident.Incident) string {
	switch {
	case in.Requests == 0:
		return ""
	case in.Failed == 0:
		return fmt.Sprintf(" Requests affected: %.0f.", in.Requests)
	}
	return fmt.Sprintf(" Requests affected: %.0f, of which %.0f failed.", in.Requests, in.Failed)
}

// onHost names a VM, with its host if there may be several.
func onHost(host, vm string) string {
	if host == "" {
		return vm
	}
	return vm + " on " + host
}
