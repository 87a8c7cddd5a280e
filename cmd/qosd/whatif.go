package main

import (
	"cmp"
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
	table := render.NewTable(onHost(a.Host, a.Service), "NOW", "WHAT IF (90% BAND)")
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
		if p.Bottleneck == "" || p.Bottleneck == capacity.Unmeasured {
			return cmp.Or(p.Bottleneck, render.Unknown)
		}
		return p.Bottleneck + " " + render.Percent(p.Utilisation)
	})
	if err := table.Write(w); err != nil {
		return err
	}
	verdicts := showVerdicts(a)
	if a.Saturated {
		verdicts = append(verdicts, "Saturated.")
	}
	if a.Extrapolated {
		verdicts = append(verdicts, "Extrapolated: the question lies outside the loads and limits that were seen.")
	}
	return printNotes(w, append(verdicts, a.Notes...))
}

// showVerdicts has a sentence for each objective of the service, and for those of the VM's other services that would be missed.
func showVerdicts(a capacity.Answer) (sentences []string) {
	const mostOthers = 5
	_, own, _ := strings.Cut(a.Service, "/")
	var others []string
	for _, v := range a.Verdicts {
		objective := render.Value(v.Metric, v.Threshold)
		if v.Metric != series.ResponseTime {
			objective += " for " + series.Describe(v.Metric).Title
		}
		switch {
		case v.Service == own:
			sentences = append(sentences, fmt.Sprintf("The objective of %s %s.", objective, verdict(v)))
		case !v.Met:
			others = append(others, fmt.Sprintf("On the same VM, %s's objective of %s %s, with %s.", v.Service, objective, verdict(v), render.Value(v.Metric, v.Value)))
		}
	}
	if len(others) > mostOthers {
		others = append(others[:mostOthers], fmt.Sprintf("So would %d more.", len(others)-mostOthers))
	}
	return append(sentences, others...)
}

func verdict(v capacity.Verdict) string {
	text := "would be"
	if !v.Certain {
		text = "would probably be"
	}
	if v.Met {
		return text + " met"
	}
	return text + " missed"
}
