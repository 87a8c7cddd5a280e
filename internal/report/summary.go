package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"qosd/internal/backfill"
	"qosd/internal/capacity"
	"qosd/internal/render"
	"qosd/series"
)

// Point is one thing that a reader should know first.
type Point struct {
	Section       string // the id of the one that tells more
	Tone          string // "bad", "warn", "good" or none
	Title, Detail string
}

// Points sum up the report, a section each.
func (r *Report) Points() []Point {
	return []Point{r.incidents(), r.slos(), r.moves(), r.growing(), r.shrinking(), r.ahead()}
}

// WriteSummary prints the points for a terminal.
func (r *Report) WriteSummary(w io.Writer) error {
	var text strings.Builder
	for _, p := range r.Points() {
		fmt.Fprintf(&text, "%s. %s\n", p.Title, render.Text(p.Detail))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) incidents() Point {
	if r.Incidents == 0 {
		return Point{"incidents", "good", "No incidents", "Nothing stood out."}
	}
	worst := r.Problems[0]
	detail := worst.Headline()
	if n := len(worst.Incidents); n > 1 {
		detail += fmt.Sprintf(", %d times", n)
	}
	if len(r.Problems) > 1 {
		detail = "Worst: " + detail
	}
	return Point{"incidents", "bad", backfill.Count(r.Incidents, "incident"), detail + "."}
}

func (r *Report) slos() Point {
	switch {
	case r.Objectives == 0:
		return Point{"slos", "", "No SLOs set", "Set one in the configuration to see its error budget."}
	case len(r.AtRisk) == 0:
		return Point{"slos", "good", "No SLO at risk", backfill.Count(r.Objectives, "error budget") + " in good shape."}
	}
	b := r.AtRisk[0]
	return Point{"slos", "bad", backfill.Count(len(r.AtRisk), "SLO") + " at risk", "The error budget of " + b.Name.Owner() + onHost(b.Host) + ": " + b.State() + "."}
}

func (r *Report) moves() Point {
	if r.NoPlacement != nil {
		return Point{"moves", "", "No advice on moves", "That needs the load of several hosts."}
	}
	for _, relief := range r.Placement.Hosts {
		if len(relief.Moves) > 0 {
			detail := "Move " + relief.Moves[0].VM + " from " + relief.Host + " to " + relief.Moves[0].To
			if r.Moves > 1 {
				detail += " first"
			}
			return Point{"moves", "warn", backfill.Count(r.Moves, "VM") + " to move", detail + "."}
		}
	}
	if n := len(r.Placement.Hosts); n > 0 {
		return Point{"moves", "bad", backfill.Count(n, "host") + " in trouble", "No other host has room."}
	}
	return Point{"moves", "good", "No VM to move", "No host is short of CPU or memory."}
}

func (r *Report) growing() Point {
	switch {
	case len(r.Grow) > 0:
		return Point{"grow", "warn", backfill.Count(len(r.Grow), "VM") + " to grow", "That takes " + amount(r.Needed) + "."}
	case len(r.Unsized) > 0:
		return Point{"grow", "", "No VM to grow", backfill.Count(len(r.Unsized), "VM") + " could not be sized."}
	}
	return Point{"grow", "good", "No VM to grow", "Each has enough for its peak."}
}

func (r *Report) shrinking() Point {
	if len(r.Shrink) == 0 {
		return Point{"shrink", "", "No VM to shrink", "None is known to be too large."}
	}
	return Point{"shrink", "", backfill.Count(len(r.Shrink), "VM") + " to shrink", "That frees " + amount(r.Freed) + "."}
}

func (r *Report) ahead() Point {
	switch {
	case len(r.Shortages) == 0 && r.History < 7*24*time.Hour:
		return Point{"ahead", "", "No growth forecast", "That needs one to two weeks of history."}
	case len(r.Shortages) == 0:
		return Point{"ahead", "", "No shortage in sight", "No trend points to one."}
	}
	s := r.Shortages[0]
	return Point{"ahead", "warn", backfill.Count(len(r.Shortages), "shortage") + " ahead", shortOf(s) + " around " + day(s.Date) + "."}
}

// amount writes what a change of sizes adds up to.
func amount(s capacity.Size) string {
	var parts []string
	if s.VCPUs == 1 {
		parts = append(parts, "1 vCPU")
	} else if s.VCPUs > 0 {
		parts = append(parts, render.Number(s.VCPUs)+" vCPUs")
	}
	if s.Memory > 0 {
		parts = append(parts, bytes(s.Memory)+" of memory")
	}
	if len(parts) == 0 {
		return "only threads"
	}
	return strings.Join(parts, " and ")
}

func shortOf(s capacity.Shortage) string {
	switch {
	case s.What == capacity.MissedObjective:
		return s.VM + "/" + s.Service + onHost(s.Host) + " misses its SLO for " + series.Describe(s.Metric).Title
	case s.VM == series.Host:
		return strings.TrimSpace("The host "+s.Host) + " runs out of " + series.Describe(s.What).Title
	}
	return s.VM + onHost(s.Host) + " runs out of " + series.Describe(s.What).Title
}
