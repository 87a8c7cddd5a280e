// Package report writes what is known of a period, for one host or a fleet, as
// one HTML file. The file has no scripts and loads nothing.
package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"

	"qosd/internal/backfill"
	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/slo"
)

var (
	//go:embed report.html
	layout string
	//go:embed report.css
	style string
)

// Report is everything that the file says. Make it with New.
type Report struct {
	Source   string // where the data came from, without credentials
	Findings backfill.Findings

	From, To               time.Time
	Interval               time.Duration
	History                time.Duration // the longest that a size or a trend rests on
	LoadPeriod             time.Duration // the longest for which a host's load is known, up to a week
	Hosts                  []Host
	VMs, Services, LeftOut int

	Problems  []Problem // worst first
	Incidents int

	Objectives int
	AtRisk     []Budget

	Placement   capacity.Placement
	NoPlacement error // why there is no advice on moves
	Moves       int

	Grow, Shrink, Unsized []Size
	Fitting               int // VMs whose size is right
	Freed, Needed         capacity.Size

	Shortages []capacity.Shortage // soonest first
}

// Host is a row of the table of hosts.
type Host struct {
	fleet.Review
	Incidents int
}

// Problem is a problem with its host.
type Problem struct {
	fleet.Problem
	Host     string
	Interval time.Duration
}

// Budget is an error budget with its host.
type Budget struct {
	slo.Budget
	Host string
}

// Size is the advice for one VM.
type Size struct{ capacity.Recommendation }

// New puts the reviews of some hosts together. Each must cover some time.
func New(reviews []fleet.Review) *Report {
	r := &Report{From: reviews[0].From, To: reviews[0].To, Interval: reviews[0].Interval}
	for _, review := range reviews {
		r.add(review)
	}
	r.Placement, r.NoPlacement = fleet.Place(reviews)
	for _, relief := range r.Placement.Hosts {
		r.Moves += len(relief.Moves)
	}
	slices.SortStableFunc(r.Problems, func(a, b Problem) int { return fleet.ByHarm(a.Problem, b.Problem) })
	slices.SortStableFunc(r.AtRisk, func(a, b Budget) int { return slo.ByUrgency(a.Budget, b.Budget) })
	slices.SortStableFunc(r.Shortages, func(a, b capacity.Shortage) int { return a.Date.Compare(b.Date) })
	slices.SortStableFunc(r.Grow, func(a, b Size) int { return byChange(b, a) })
	slices.SortStableFunc(r.Shrink, byChange)
	slices.SortStableFunc(r.Hosts, func(a, b Host) int { return cmp.Compare(b.PeakCPU(), a.PeakCPU()) })
	return r
}

func (r *Report) add(review fleet.Review) {
	if review.From.Before(r.From) {
		r.From = review.From
	}
	if review.To.After(r.To) {
		r.To = review.To
	}
	if review.Load != nil {
		r.LoadPeriod = max(r.LoadPeriod, review.Load.Covered)
	}
	host := Host{Review: review}
	for _, p := range review.Problems {
		r.Problems, host.Incidents = append(r.Problems, Problem{p, review.Host, review.Interval}), host.Incidents+len(p.Incidents)
	}
	r.Hosts, r.Incidents, r.LeftOut = append(r.Hosts, host), r.Incidents+host.Incidents, r.LeftOut+review.LeftOut
	r.VMs, r.Services, r.Objectives = r.VMs+review.VMs, r.Services+review.Services, r.Objectives+len(review.Budgets)
	for _, b := range review.Budgets {
		if b.AtRisk() {
			r.AtRisk = append(r.AtRisk, Budget{b, review.Host})
		}
	}
	for _, s := range review.Shortages {
		s.Host = review.Host
		r.Shortages = append(r.Shortages, s)
	}
	for _, s := range review.Sizes {
		s.Host, r.History = review.Host, max(r.History, s.Basis.To.Sub(s.Basis.From))
		r.addSize(Size{s})
	}
}

// addSize lists a VM that needs more of anything among those to grow.
func (r *Report) addSize(s Size) {
	change := s.change()
	switch {
	case change.VCPUs > 0 || change.Memory > 0 || change.Threads > 0:
		r.Grow = append(r.Grow, s)
		r.Needed.VCPUs, r.Needed.Memory = r.Needed.VCPUs+max(0, change.VCPUs), r.Needed.Memory+max(0, change.Memory)
	case change != capacity.Size{}:
		r.Shrink = append(r.Shrink, s)
		r.Freed.VCPUs, r.Freed.Memory = r.Freed.VCPUs-change.VCPUs, r.Freed.Memory-change.Memory
	case !s.Feasible || s.Current.VCPUs == 0 || s.Basis.To.Sub(s.Basis.From) < 24*time.Hour:
		r.Unsized = append(r.Unsized, s)
	default:
		r.Fitting++
	}
}

// change returns the recommended size less the current one, where both are known.
func (s Size) change() capacity.Size {
	now, then := s.Current, s.Recommended
	return capacity.Size{VCPUs: difference(now.VCPUs, then.VCPUs), Threads: difference(now.Threads, then.Threads), Memory: difference(now.Memory, then.Memory)}
}

func difference[T int | float64](now, then T) T {
	if now == 0 || then == 0 {
		return 0
	}
	return then - now
}

func byChange(a, b Size) int {
	return cmp.Or(cmp.Compare(a.change().VCPUs, b.change().VCPUs), cmp.Compare(a.change().Memory, b.change().Memory))
}

// PeakCPU returns the highest share of the host's cores that was in use over the last week, or zero if that is not known.
func (h Host) PeakCPU() (peak float64) {
	if h.Load == nil {
		return 0
	}
	for _, cores := range h.Load.Busy {
		if share := float64(cores) / h.Load.Cores; share > peak {
			peak = share
		}
	}
	return min(peak, 1)
}

// Allocated returns the sum of the sizes of the host's VMs.
func (h Host) Allocated() (sum capacity.Size) {
	for _, s := range h.Sizes {
		sum.VCPUs, sum.Memory = sum.VCPUs+s.Current.VCPUs, sum.Memory+s.Current.Memory
	}
	return sum
}

// Write writes the file.
func (r *Report) Write(w io.Writer) error {
	page, err := template.New("report").Funcs(words()).Parse(layout)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
