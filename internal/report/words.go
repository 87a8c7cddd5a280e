package report

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"qosd/internal/backfill"
	"qosd/internal/fleet"
	"qosd/internal/incident"
	"qosd/internal/render"
	"qosd/series"
)

// words are the functions that the template calls.
func words() template.FuncMap {
	return template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"count":   backfill.Count,
		"number":  render.Number,
		"value":   render.Value,
		"percent": func(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) },
		"bytes":   bytes,
		"large":   large,
		"span":    span,
		"length":  fleet.Length,
		"day":     day,
		"amount":  amount,
		"moment":  moment,
		"onHost":  onHost,
		"ratio":   func(a, b float64) float64 { return a / b },
		"profile": profile,
		"shortOf": shortOf,
	}
}

func day(t time.Time) string { return t.UTC().Format("Mon 2 Jan") }

func moment(t time.Time) string { return t.UTC().Format("Mon 2 Jan 15:04") }

func onHost(host string) string {
	if host == "" {
		return ""
	}
	return " on " + host
}

func bytes(v float64) string {
	if v >= 1<<30 {
		return render.Number(v/(1<<30)) + " GiB"
	}
	return render.Number(v/(1<<20)) + " MiB"
}

// large writes a count, as in "950", "12,400" and "1.3 million".
func large(v float64) string {
	switch n := int(math.Round(min(v, 1e18))); {
	case n >= 999_500:
		return render.Number(v/1e6) + " million"
	case n >= 1000:
		return fmt.Sprintf("%d,%03d", n/1000, n%1000)
	default:
		return strconv.Itoa(n)
	}
}

func span(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 2*time.Minute:
		return render.Number(d.Seconds()) + " s"
	case minutes < 120:
		return fmt.Sprintf("%d min", minutes)
	case d < 48*time.Hour:
		return render.Number(math.Round(d.Hours()*10)/10) + " h"
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// Period returns the length of the time that the report covers.
func (r *Report) Period() time.Duration { return r.To.Sub(r.From) + r.Interval }

// Headline says what the problem is, after the name of the VM at fault.
func (p Problem) Headline() string {
	if p.VM == "" {
		return "Trouble without a known cause"
	}
	who := p.VM + onHost(p.Host)
	if p.VM == series.Host {
		who = strings.TrimSpace("The host " + p.Host)
	}
	what, ok := map[incident.Kind]string{
		incident.Load:       "got more load than it could take",
		incident.CPU:        "had trouble with its CPU",
		incident.Memory:     "had trouble with its memory",
		incident.Disk:       "had trouble with its disk",
		incident.Network:    "had trouble with its network",
		incident.Pool:       "ran out of threads or connections",
		incident.Limit:      "was held back by a limit",
		incident.Neighbour:  "slowed its neighbours",
		incident.Dependency: "slowed the services that call it",
		incident.Outage:     "stopped serving",
		incident.Service:    "got worse, for a reason inside the service or behind it",
	}[p.Kind]
	if !ok {
		what = "had trouble"
	}
	return who + " " + what
}

// Objective says what is promised, as in "99% of requests within 300 ms".
func (b Budget) Objective() string {
	metric := b.Name.Metric()
	d, threshold := series.Describe(metric), render.Value(metric, b.Threshold)
	switch share := render.Value(series.Availability, b.Target); {
	case d.Basis == series.ShareOfRequests:
		return share + " of requests succeed"
	case d.Quantile > 0:
		return share + " of requests within " + threshold
	case metric == series.ResponseTime:
		return fmt.Sprintf("mean response time within %s, during %s of the traffic", threshold, share)
	default:
		return fmt.Sprintf("%s no worse than %s, during %s of the traffic", d.Title, threshold, share)
	}
}

// State says how the budget stands.
func (b Budget) State() string {
	switch left := fmt.Sprintf("%.0f%% left", 100*b.Remaining); {
	case b.Spent() && b.Remaining > -1:
		return fmt.Sprintf("overspent by %.0f%%", max(1, -100*b.Remaining))
	case b.Spent():
		return "spent " + render.Number(math.Round(10*(1-b.Remaining))/10) + " times over"
	case !b.RunsOut.IsZero():
		return left + "; runs out " + moment(b.RunsOut)
	default:
		return left
	}
}

// Change is one part of a VM's size, now and as advised.
type Change struct{ Now, Then string } // Then is empty if it stays

// Changes returns the vCPUs, the memory and the threads.
func (s Size) Changes() [3]Change {
	of := func(now, then float64, show func(float64) string) (c Change) {
		if c.Now = render.Unknown; now > 0 {
			c.Now = show(now)
		}
		if difference(now, then) != 0 {
			c.Then = show(then)
		}
		return c
	}
	all := [3]Change{
		of(s.Current.VCPUs, s.Recommended.VCPUs, render.Number),
		of(s.Current.Memory, s.Recommended.Memory, bytes),
		of(float64(s.Current.Threads), float64(s.Recommended.Threads), render.Number),
	}
	if s.AtLeast && all[0].Then != "" {
		all[0].Then = "at least " + all[0].Then
	}
	return all
}
