package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/series"
)

func headroomCommand(cmd *kingpin.CmdClause) action {
	a := adviserFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		return question[[]capacity.Headroom]{
			endpoint: "headroom",
			local: func(h *fleet.Host, advice *capacity.Host) ([]capacity.Headroom, error) {
				rows := slices.Clone(advice.Headroom())
				for i := range rows {
					rows[i].Host = h.Name
				}
				return rows, nil
			},
			join:  concatenate[capacity.Headroom],
			print: printHeadroom,
		}.answer(ctx, a, stdout, stderr)
	}
}

func printHeadroom(w io.Writer, rows []capacity.Headroom) error {
	if len(rows) == 0 {
		_, err := io.WriteString(w, "No service has been measured yet, and nothing is expected to run out.\n")
		return err
	}
	table := render.NewTable("VM", "SERVICE", "LOAD", "MAX LOAD", "HEADROOM", "WEEKLY PEAK", "HEADROOM AT PEAK", "BOUND BY", "RUNS OUT FIRST")
	var notes, dates []string
	for _, r := range rows {
		vm := onHost(r.Host, r.VM)
		if r.Service == "" && r.Note != "" {
			notes = append(notes, vm+": "+r.Note)
		}
		for _, s := range r.RunsOut {
			dates = append(dates, vm+": "+showShortage(s))
		}
		if r.Service == "" || r.Known || r.Peak != nil {
			table.Row(append([]string{vm, cmp.Or(r.Service, "(all)")}, headroomCells(r)...)...)
		}
	}
	if err := table.Write(w); err != nil {
		return err
	}
	if slices.ContainsFunc(rows, func(r capacity.Headroom) bool { return r.Extrapolated }) {
		notes = append(notes, "A ~ marks a load beyond those that were seen.")
	}
	if err := printNotes(w, dates); err != nil {
		return err
	}
	return printNotes(w, notes)
}

func headroomCells(r capacity.Headroom) []string {
	var load, most, factor, peak, peakFactor string
	if r.Workload > 0 || r.Known {
		load = render.Value(series.Workload, r.Workload)
	}
	if r.Known {
		most, factor = render.Value(series.Workload, r.MaxWorkload), render.Number(r.Factor)+"x"
	}
	if r.Known && r.Extrapolated {
		most = "~" + most
	}
	if p := r.Peak; p != nil {
		peak, peakFactor = render.Value(series.Workload, p.Workload), render.Number(p.Factor)+"x"
		r.Limit, r.Resource = cmp.Or(r.Limit, p.Limit), cmp.Or(r.Resource, p.Resource)
	}
	cells := []string{load, most, factor, peak, peakFactor, r.Limit, r.Resource}
	for i, cell := range cells {
		cells[i] = cmp.Or(cell, render.Unknown)
	}
	return cells
}

func showShortage(s capacity.Shortage) string {
	what := "runs out of " + series.Describe(s.What).Title
	if s.What == capacity.MissedObjective {
		what = fmt.Sprintf("%s misses its objective for %s", s.Service, series.Describe(s.Metric).Title)
	}
	latest := "much later"
	if !s.Latest.IsZero() {
		latest = s.Latest.Format(time.DateOnly)
	}
	return fmt.Sprintf("%s on %s (%s to %s), growing by %s a week.",
		what, s.Date.Format(time.DateOnly), s.Earliest.Format(time.DateOnly), latest, render.Percent(s.WeeklyGrowth))
}
