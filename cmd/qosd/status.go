package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/client"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/internal/web/api"
	"qosd/series"
)

// fleetStatus is the API's status for any number of hosts. Those from Prometheus have names.
type fleetStatus struct {
	api.Host
	Services  []hostService  `json:"services"`
	Incidents []hostIncident `json:"incidents"`
}

type hostService struct {
	Host string `json:"host,omitempty"`
	api.Summary
}

func statusCommand(cmd *kingpin.CmdClause) action {
	source := declareSource(cmd)
	format := render.FormatFlag(cmd)
	metric := cmd.Flag("metric", "The QoS that the table shows. By default it is the one in trouble, or else response time.").PlaceHolder("NAME").String()
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := source.validate(); err != nil {
			return err
		}
		status, err := findStatus(ctx, source, stderr)
		if err != nil {
			return err
		}
		if *format == render.FormatJSON {
			return render.JSON(stdout, status)
		}
		return printStatus(stdout, status, *metric)
	}
}

func findStatus(ctx context.Context, source *dataSource, stderr io.Writer) (fleetStatus, error) {
	if !source.recorded() {
		return client.Get[fleetStatus](ctx, source.daemon, "status", nil)
	}
	type named struct {
		name string
		api.Status
	}
	hosts, err := eachHost(ctx, source, stderr, func(ctx context.Context, h *fleet.Host) (named, error) {
		last, err := h.Latest(ctx)
		if err != nil {
			return named{}, err
		}
		status := api.NewStatus(last)
		status.LeftOut = h.LeftOut
		return named{h.Name, status}, nil
	})
	if err != nil {
		return fleetStatus{}, err
	}
	latest := slices.MaxFunc(hosts, func(a, b named) int { return a.Time.Compare(b.Time) })
	all := fleetStatus{api.Host{Time: latest.Time, Interval: latest.Interval}, []hostService{}, []hostIncident{}}
	for _, h := range hosts {
		const lateIntervals = 3
		if latest.Time.Sub(h.Time).Seconds() > lateIntervals*h.Interval {
			fmt.Fprintf(stderr, "%s is left out, since it has no metrics after %s.\n", render.Text(h.name), h.Time.Format(time.RFC3339))
			continue
		}
		all.add(h.name, h.Status)
	}
	order := api.Conditions()
	slices.SortStableFunc(all.Services, func(a, b hostService) int { return slices.Index(order, a.Condition) - slices.Index(order, b.Condition) })
	return all, nil
}

func (s *fleetStatus) add(host string, one api.Status) {
	s.VMs, s.Sources, s.SourcesDown = s.VMs+one.VMs, s.Sources+one.Sources, s.SourcesDown+one.SourcesDown
	s.LeftOut, s.TrainingLag = s.LeftOut+one.LeftOut, max(s.TrainingLag, one.TrainingLag)
	for _, service := range one.Services {
		s.Services = append(s.Services, hostService{host, service})
	}
	for _, in := range one.Incidents {
		s.Incidents = append(s.Incidents, hostIncident{host, in})
	}
}

// serviceRow is a service with the QoS that the table shows of it.
type serviceRow struct {
	hostService
	qos api.Brief
}

// statusColumn is a column of the table.
type statusColumn struct {
	title string
	cell  func(serviceRow) string
	// An optional column is left out while all its cells are the usual one.
	optional bool
	usual    string
}

func statusColumns(now time.Time) []statusColumn {
	value := func(r serviceRow, n api.Number) string { return render.Value(r.qos.Metric, float64(n)) }
	return []statusColumn{
		{title: "HOST", optional: true, cell: func(r serviceRow) string { return r.Host }},
		{title: "SERVICE", cell: func(r serviceRow) string { return r.ID }},
		{title: "CONDITION", cell: func(r serviceRow) string { return strings.ReplaceAll(string(r.Condition), "_", " ") }},
		{title: "SINCE", optional: true, cell: func(r serviceRow) string { return showSince(r.Since, now) }},
		{title: "CAUSE", optional: true, cell: serviceRow.cause},
		{title: "QOS", optional: true, usual: series.ResponseTime, cell: func(r serviceRow) string { return r.qos.Metric }},
		{title: "MEASURED", cell: func(r serviceRow) string { return value(r, r.qos.Measured) }},
		{title: "EXPECTED", cell: func(r serviceRow) string { return value(r, r.qos.Expected.Value) }},
		{title: "FORECAST", cell: func(r serviceRow) string { return value(r, r.qos.Forecast.Value) }},
		{title: "LOAD", cell: func(r serviceRow) string { return render.Value(series.Workload, float64(r.Workload)) }},
		{title: "MODEL", cell: func(r serviceRow) string { return r.qos.Model }},
		{title: "MODEL ERROR", cell: func(r serviceRow) string { return render.Percent(float64(r.qos.SMAPE)) }},
		{title: "LAST-VALUE", cell: func(r serviceRow) string { return render.Percent(float64(r.qos.LastValueSMAPE)) }},
		{title: "TOP DRIVERS", cell: serviceRow.drivers},
	}
}

// showSince gives a time of day in UTC, with its date if that is not today's.
func showSince(t, now time.Time) string {
	switch t = t.UTC(); {
	case t.IsZero():
		return ""
	case t.Format(time.DateOnly) == now.UTC().Format(time.DateOnly):
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

func (r serviceRow) cause() string {
	if r.Cause == nil {
		return ""
	}
	return r.Cause.VM + " (" + string(r.Cause.Kind) + ")"
}

func (r serviceRow) drivers() string {
	names := make([]string, len(r.qos.Drivers))
	for i, name := range r.qos.Drivers {
		if names[i] = string(name); name.Owner() == r.ID {
			names[i] = "own " + name.Metric()
		}
	}
	return strings.Join(names, ", ")
}

func printStatus(w io.Writer, status fleetStatus, metric string) error {
	var rows []serviceRow
	for _, s := range status.Services {
		if i := slices.IndexFunc(s.QoS, func(q api.Brief) bool { return q.Metric == cmp.Or(metric, s.Focus, q.Metric) }); i >= 0 {
			rows = append(rows, serviceRow{s, s.QoS[i]})
		}
	}
	if len(rows) == 0 && len(status.Services) > 0 {
		return fmt.Errorf("no service has a QoS named %q", metric)
	}
	printOverview(w, status)
	if len(rows) == 0 {
		_, err := fmt.Fprintln(w, "No service has had traffic yet. qosd check shows what the daemon can read.")
		return err
	}
	columns := slices.DeleteFunc(statusColumns(status.Time), func(c statusColumn) bool {
		return c.optional && !slices.ContainsFunc(rows, func(r serviceRow) bool { return c.cell(r) != c.usual })
	})
	var titles []string
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	table := render.NewTable(titles...)
	for _, r := range rows {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = cmp.Or(c.cell(r), render.Unknown)
		}
		table.Row(cells...)
	}
	return table.Write(w)
}

func printOverview(w io.Writer, status fleetStatus) {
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
	for _, in := range status.Incidents {
		where := ""
		if in.Host != "" {
			where = " on " + render.Text(in.Host)
		}
		fmt.Fprintf(w, "\nIncident%s since %s UTC: %s\n  %s\n", where, showSince(in.Start, status.Time), render.Text(in.Summary), render.Text(in.Cause().Text))
	}
	fmt.Fprintln(w)
}
