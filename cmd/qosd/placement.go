package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/series"
)

func placementCommand(cmd *kingpin.CmdClause) action {
	source := declareSource(cmd)
	format := render.FormatFlag(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := source.validate(); err != nil {
			return err
		}
		if source.prometheus.URL == "" {
			return errors.New("give --prometheus.url; a daemon or a trace knows only one host")
		}
		reviews, err := review(ctx, source, stderr)
		if err != nil {
			return err
		}
		placement, err := fleet.Place(reviews)
		if err != nil {
			return err
		}
		if *format == render.FormatJSON {
			return render.JSON(stdout, placement)
		}
		if len(placement.Hosts) == 0 {
			fmt.Fprintln(stdout, "Over the last week, no host was short of CPU or memory, and no VM kept slowing its neighbours.")
		}
		for i, relief := range placement.Hosts {
			if i > 0 {
				fmt.Fprintln(stdout)
			}
			if err := printRelief(stdout, relief); err != nil {
				return err
			}
		}
		return nil
	}
}

func printRelief(w io.Writer, r capacity.Relief) error {
	fmt.Fprintf(w, "%s: %s\n", render.Text(r.Host), render.Text(r.Reason))
	for _, m := range r.Moves {
		fmt.Fprintf(w, "Move %s to %s. The peak CPU demand there goes from %.0f%% to at most %.0f%%.\n", render.Text(m.VM), render.Text(m.To), 100*m.PeakBefore, 100*m.PeakAfter)
	}
	if len(r.Moves) > 0 {
		fmt.Fprintf(w, "On %s it then falls from about %.0f%% to %.0f%%.\n", render.Text(r.Host), 100*r.PeakBefore, 100*r.PeakAfter)
	}
	if len(r.Effects) > 0 {
		table := render.NewTable("AT THE BUSY TIMES", "NOW", "AFTER (90% BAND)")
		for _, e := range r.Effects {
			table.Row(e.VM+" steal", fmt.Sprintf("%.2f cores", e.StealBefore), fmt.Sprintf("%.2f cores", e.StealAfter))
			for _, s := range e.Services {
				table.Row(e.VM+"/"+s.Service, render.Value(series.ResponseTime, s.Before), showEstimate(series.ResponseTime, s.After))
			}
		}
		fmt.Fprintln(w)
		if err := table.Write(w); err != nil {
			return err
		}
	}
	return printNotes(w, r.Notes)
}
