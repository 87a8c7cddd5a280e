package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/render"
	"qosd/series"
)

func headroomCommand(cmd *kingpin.CmdClause) action {
	a := adviserFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		return question[[]capacity.Headroom]{
			endpoint: "headroom",
			local:    func(h *capacity.Host) ([]capacity.Headroom, error) { return h.Headroom(), nil },
			print:    printHeadroom,
		}.answer(ctx, a, stdout, stderr)
	}
}

func printHeadroom(w io.Writer, rows []capacity.Headroom) error {
	if len(rows) == 0 {
		_, err := io.WriteString(w, "No service has been measured yet.\n")
		return err
	}
	table := render.NewTable("VM", "SERVICE", "LOAD", "MAX LOAD", "HEADROOM", "BOUND BY", "RUNS OUT FIRST", "NOTE").AlignRight(2, 3, 4)
	var notes []string
	for _, r := range rows {
		service, load := cmp.Or(r.Service, "(all)"), render.Value(series.Workload, r.Workload)
		switch {
		case r.Known:
			if r.Extrapolated {
				r.Note = strings.TrimSpace("Extrapolated. " + r.Note)
			}
			table.Row(r.VM, service, load, render.Value(series.Workload, r.MaxWorkload), render.Number(r.Factor)+"x",
				r.Limit, cmp.Or(r.Resource, render.Unknown), r.Note)
		case r.Service == "":
			if r.Workload == 0 { // as it is until there is a model
				load = render.Unknown
			}
			table.Row(r.VM, service, load, render.Unknown, render.Unknown, render.Unknown, render.Unknown, "see below")
			notes = append(notes, r.VM+": "+r.Note)
		}
	}
	if err := table.Write(w); err != nil {
		return err
	}
	return printNotes(w, notes)
}
