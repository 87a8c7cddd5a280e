package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/series"
)

func whatIfCommand(cmd *kingpin.CmdClause) action {
	service := cmd.Flag("service", "The service to predict.").PlaceHolder("VM/SERVICE").Required().String()
	factor := cmd.Flag("workload-factor", "Multiply the recent load on the service's whole VM by this.").Default("1").Float64()
	sets := cmd.Flag("set", "Give a limit, a workload or steal another value, such as app/cpu_limit=4 or app/steal=0. Repeatable.").PlaceHolder("SERIES=VALUE").Strings()
	a := adviserFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if !(*factor > 0) {
			return fmt.Errorf("--workload-factor must be above 0, not %v", *factor)
		}
		q := capacity.Question{Service: *service, WorkloadFactor: *factor, Set: map[string]float64{}}
		for _, set := range *sets {
			name, text := cutLast(set)
			value, err := strconv.ParseFloat(text, 64)
			if name == "" || err != nil {
				return fmt.Errorf("--set %q is not SERIES=NUMBER, such as app/cpu_limit=4 (memory is in bytes)", set)
			}
			q.Set[name] = value
		}
		a.vm, _, _ = strings.Cut(*service, "/")
		return question[capacity.Answer]{
			endpoint: "whatif",
			query:    url.Values{"service": {*service}, "workload_factor": {fmt.Sprint(*factor)}, "set": *sets},
			local: func(h *fleet.Host, advice *capacity.Host) (capacity.Answer, error) {
				answer, err := advice.WhatIf(q)
				answer.Host = h.Name
				return answer, err
			},
			join: func(all []capacity.Answer) (capacity.Answer, error) {
				if len(all) > 1 {
					return capacity.Answer{}, fmt.Errorf("%d hosts have that service, among them %q and %q; choose one with --host", len(all), all[0].Host, all[1].Host)
				}
				return all[0], nil
			},
			print: printWhatIf,
		}.answer(ctx, a, stdout, stderr)
	}
}

func printWhatIf(w io.Writer, a capacity.Answer) error {
	table := render.NewTable(withHost(a.Service, a.Host), "NOW", "WHAT IF (90% BAND)")
	row := func(label string, show func(capacity.Prediction) string) {
		table.Row(label, show(a.Baseline), show(a.Prediction))
	}
	estimate := func(label, metric string, now, then capacity.Estimate) {
		table.Row(label, render.Value(metric, now.Value), showEstimate(metric, then))
	}
	row("workload", func(p capacity.Prediction) string { return render.Value(series.Workload, p.Workload) })
	estimate("response time", series.ResponseTime, a.Baseline.ResponseTime, a.ResponseTime)
	if a.ThreadWait > 0.01*a.ResponseTime.Value || a.Baseline.ThreadWait > 0.01*a.Baseline.ResponseTime.Value {
		row("  waiting for a thread", func(p capacity.Prediction) string { return render.Value(series.ResponseTime, p.ThreadWait) })
	}
	for _, m := range series.Percentiles() {
		if then, ok := a.QoS(m.Name); ok {
			now, _ := a.Baseline.QoS(m.Name)
			estimate(m.Title, m.Name, now, then)
		}
	}
	estimate("throughput", series.Throughput, a.Baseline.Throughput, a.Throughput)
	estimate("availability", series.Availability, a.Baseline.Availability, a.Availability)
	row("busiest resource", func(p capacity.Prediction) string {
		if p.Bottleneck == "" {
			return render.Unknown
		}
		return p.Bottleneck + " " + render.Percent(p.Utilisation)
	})
	if err := table.Write(w); err != nil {
		return err
	}
	var verdicts []string
	if a.Objective > 0 {
		verdicts = append(verdicts, fmt.Sprintf("The objective of %s %s.", render.Value(series.ResponseTime, a.Objective), verdict(a.ResponseTime, a.Objective)))
	}
	if a.Saturated {
		verdicts = append(verdicts, "Saturated.")
	}
	if a.Extrapolated {
		verdicts = append(verdicts, "Extrapolated: the question lies outside the loads and limits that were seen.")
	}
	return printNotes(w, append(verdicts, a.Notes...))
}

func verdict(e capacity.Estimate, objective float64) string {
	switch {
	case e.High <= objective:
		return "would be met"
	case e.Value <= objective:
		return "would probably be met"
	case e.Low <= objective:
		return "would probably be missed"
	}
	return "would be missed"
}
