package main

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/render"
	"qosd/series"
)

func recommendCommand(cmd *kingpin.CmdClause) action {
	vm := cmd.Flag("vm", "Size only this VM.").String()
	a := adviserFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		return question[[]capacity.Recommendation]{
			endpoint: "recommend",
			query:    url.Values{"vm": {*vm}},
			local:    func(h *capacity.Host) ([]capacity.Recommendation, error) { return h.Recommend(*vm) },
			print:    printRecommendations,
		}.answer(ctx, a, stdout, stderr)
	}
}

func printRecommendations(w io.Writer, all []capacity.Recommendation) error {
	if len(all) == 0 {
		_, err := io.WriteString(w, "No service has been measured yet.\n")
		return err
	}
	for i, r := range all {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := printRecommendation(w, r); err != nil {
			return err
		}
	}
	return nil
}

func printRecommendation(w io.Writer, r capacity.Recommendation) error {
	size := "no recommendation"
	if r.Feasible {
		size = fmt.Sprintf("vCPUs %s -> %g, threads %s -> %d, for a peak of %s", showSize(r.Current.VCPUs), r.Recommended.VCPUs,
			showSize(float64(r.Current.Threads)), r.Recommended.Threads, render.Value(series.Workload, r.PeakWorkload))
	}
	fmt.Fprintf(w, "%s: %s\n", render.Text(r.VM), size)
	if len(r.Services) > 0 {
		fmt.Fprintln(w)
		table := render.NewTable("SERVICE", "OBJECTIVE", "AT PEAK NOW", "AFTER (90% BAND)").AlignRight(1, 2)
		for _, c := range r.Services {
			objective, before, after := render.Unknown, render.Value(series.ResponseTime, c.Before.ResponseTime.Value), render.Unknown
			if c.Objective > 0 {
				objective = render.Value(series.ResponseTime, c.Objective)
			}
			if c.Before.Saturated {
				before = "saturated"
			}
			if r.Feasible {
				after = showEstimate(series.ResponseTime, c.After.ResponseTime)
			}
			table.Row(c.Service, objective, before, after)
		}
		if err := table.Write(w); err != nil {
			return err
		}
	}
	return printNotes(w, r.Notes)
}

func showSize(v float64) string {
	if v == 0 {
		return "unknown"
	}
	return render.Number(v)
}
