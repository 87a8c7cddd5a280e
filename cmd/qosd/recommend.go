package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/series"
)

func recommendCommand(cmd *kingpin.CmdClause) action {
	vm := cmd.Flag("vm", "Size only this VM.").String()
	factor := cmd.Flag("workload-factor", "Size for this multiple of the load in the history.").Default("1").Float64()
	var date futureDate
	cmd.Flag("date", "Size for the growth until then: a date in UTC, or a time ahead such as 8w.").PlaceHolder("DATE").SetValue(&date)
	a := adviserFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if !(*factor > 0) {
			return fmt.Errorf("--workload-factor must be above 0, not %v", *factor)
		}
		a.vm = *vm
		query := url.Values{"vm": {*vm}, "workload_factor": {fmt.Sprint(*factor)}}
		if until := date.after(time.Now()); !until.IsZero() {
			query.Set("date", until.UTC().Format(time.RFC3339))
		}
		return question[[]capacity.Recommendation]{
			endpoint: "recommend",
			query:    query,
			local: func(h *fleet.Host, advice *capacity.Host) ([]capacity.Recommendation, error) {
				all, err := advice.RecommendFor(capacity.SizeQuestion{VM: *vm, WorkloadFactor: *factor, Date: date.after(h.End())})
				for i := range all {
					all[i].Host = h.Name
				}
				return all, err
			},
			join:  concatenate[capacity.Recommendation],
			print: printRecommendations,
		}.answer(ctx, a, stdout, stderr)
	}
}

// futureDate is a time on the command line, where a duration counts forwards.
type futureDate struct {
	timeFlag
	ahead time.Duration
}

func (d *futureDate) Set(text string) error {
	if ahead, err := model.ParseDuration(text); err == nil {
		d.ahead = time.Duration(ahead)
	} else if d.timeFlag.Set(text) != nil {
		return fmt.Errorf("%q is not a date such as 2026-01-31, or a time ahead such as 8w", text)
	}
	return nil
}

// after returns the time for a history that ends at end, or the zero time if none was given.
func (d *futureDate) after(end time.Time) time.Time {
	if d.ahead > 0 {
		return end.Add(d.ahead)
	}
	return d.Time
}

func printRecommendations(w io.Writer, all []capacity.Recommendation) error {
	if len(all) == 0 {
		_, err := io.WriteString(w, "No VM has been measured yet.\n")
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
	fmt.Fprintf(w, "%s: %s\n", render.Text(onHost(r.Host, r.VM)), showSizes(r))
	if !r.Basis.From.IsZero() {
		fmt.Fprintln(w, showBasis(r))
	}
	if len(r.Services) > 0 {
		fmt.Fprintln(w)
		table := render.NewTable("SERVICE", "OBJECTIVE", "AT PEAK NOW", "AFTER (90% BAND)")
		for _, c := range r.Services {
			objective, before, after := render.Unknown, render.Value(series.ResponseTime, c.Before.ResponseTime.Value), render.Unknown
			if c.Objective > 0 {
				objective = render.Value(series.ResponseTime, c.Objective)
			}
			if c.Before.Saturated {
				before = "saturated"
			}
			switch {
			case r.Feasible && r.AtLeast:
				after = "at best " + render.Value(series.ResponseTime, c.After.ResponseTime.Value)
			case r.Feasible:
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

func showSizes(r capacity.Recommendation) string {
	var parts []string
	add := func(name string, now, advised float64, show func(float64) string) {
		switch {
		case advised == 0:
		case now == 0:
			parts = append(parts, name+" unknown -> "+show(advised))
		default:
			parts = append(parts, name+" "+show(now)+" -> "+show(advised))
		}
	}
	if r.Feasible {
		add("vCPUs", r.Current.VCPUs, r.Recommended.VCPUs, render.Number)
		add("threads", float64(r.Current.Threads), float64(r.Recommended.Threads), render.Number)
	} else {
		parts = append(parts, "no recommendation for vCPUs")
	}
	if r.Basis.PeakMemory > 0 || r.Recommended.Memory != r.Current.Memory {
		add("memory", r.Current.Memory, r.Recommended.Memory, func(v float64) string { return render.Value(series.Memory, v) })
	}
	if r.AtLeast {
		return strings.Join(parts, ", ") + ", at least"
	}
	return strings.Join(parts, ", ")
}

func showBasis(r capacity.Recommendation) string {
	const layout = "2006-01-02 15:04"
	b := r.Basis
	text := fmt.Sprintf("History from %s to %s UTC.", b.From.Format(layout), b.To.Format(layout))
	if b.PeakCPU > 0 {
		text += fmt.Sprintf(" The peak was %s cores, at %s.", render.Number(b.PeakCPU), b.Peak.Format(layout))
	}
	if b.PeakMemory > 0 {
		text += fmt.Sprintf(" Memory reached %s.", render.Value(series.Memory, b.PeakMemory))
	}
	if r.WorkloadFactor != 1 {
		text += fmt.Sprintf(" Sized for %s times the load.", render.Number(r.WorkloadFactor))
	}
	return text
}
