package incident

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"qosd/internal/render"
	"qosd/series"
)

// mostEvidence is how many series a cause lists.
const mostEvidence = 4

// show prints a value of the series with its unit.
func (c change) show(v float64) string {
	if c.metric.Unit != series.Cores {
		return c.number(v)
	}
	if cores := c.number(v); cores != "1" {
		return cores + " cores"
	}
	return "1 core"
}

// number is like show, but leaves out the word "cores".
func (c change) number(v float64) string {
	switch {
	case c.metric.Unit == series.Cores:
		v = math.Round(v*100) / 100
	case c.metric.Resource == series.PoolResource && c.metric.Unit == series.NoUnit:
		v = math.Round(v*10) / 10
	}
	return render.Value(c.metric.Name, v)
}

// String gives the value and what is usual: "347 ms (usually 6 ms)".
func (c change) String() string { return c.show(c.value) + c.usually() }

// outOf gives a demand beside its limit: "1.9 of its 2 cores (usually 0.6)".
func (c change) outOf(limit change) string {
	text := fmt.Sprintf("%s of its %s", c.number(c.value), limit.show(limit.value))
	switch c.metric.Unit {
	case series.NoUnit:
		text += " " + c.metric.Title
	case series.Bytes:
		text += " of " + c.metric.Title
	}
	return text + c.usually()
}

func (c change) usually() string {
	if math.IsNaN(c.usual) {
		return ""
	}
	return " (usually " + c.number(c.usual) + ")"
}

// clause is like "disk latency was 80 ms (usually 2 ms)".
func (c change) clause() string {
	if strings.HasSuffix(c.metric.Title, "s") {
		return fmt.Sprintf("%s were %s", c.metric.Title, c)
	}
	return fmt.Sprintf("%s was %s", c.metric.Title, c)
}

// sentence says what happened to the series' service or VM, without a full stop.
func (c change) sentence() string {
	owner := c.name.Owner()
	switch {
	case c.metric.Name == series.ResponseTime:
		return fmt.Sprintf("%s took %s", owner, c)
	case c.metric.Basis == series.TimeOfRequests:
		return fmt.Sprintf("%s took %s at %s%s", owner, c.show(c.value), strings.TrimPrefix(c.metric.Name, series.ResponseTime+"_"), c.usually())
	case c.metric.Wait && c.metric.Unit == series.Cores:
		return fmt.Sprintf("%s waited %s for the CPU", owner, c)
	case c.metric.Basis == series.ShareOfRequests && c.value == 0:
		return owner + " failed every request"
	case c.metric.Basis == series.ShareOfRequests:
		c.value, c.usual = 1-c.value, 1-c.usual
		failed := render.Percent(c.value)
		if c.value < 0.01 { // one decimal may round it to nothing
			failed = c.show(c.value)
		}
		return fmt.Sprintf("%s failed %s of its requests%s", owner, failed, c.usually())
	}
	return fmt.Sprintf("In %s, %s", owner, c.clause())
}

// symptomText says what the VM's users saw.
func (g *guest) symptomText() string {
	switch {
	case g.stopped && g.Remote:
		return g.Name + " stopped running, or its host stopped answering"
	case g.stopped:
		return g.Name + " stopped running on this host"
	case g.silent:
		return silence(g.Name)
	case !g.worst.measured() || g.worst.name == "":
		return g.Name + " was in trouble"
	case !math.IsNaN(g.missed) && !g.down():
		return g.worst.sentence() + g.worst.against(g.missed)
	}
	return g.worst.sentence()
}

func silence(vm string) string { return vm + " ran, but its endpoint did not answer" }

// against continues a sentence with the objective that it misses.
func (c change) against(objective float64) string {
	if c.metric.Basis == series.ShareOfRequests {
		return ", where its objective allows " + c.show(1-objective)
	}
	return ", against an objective of " + c.show(objective)
}

// mainSeries returns the series that shows the VM's trouble, or that it has none.
func (g *guest) mainSeries() change {
	if g.worst.name == "" {
		return g.own(series.CPU)
	}
	return g.worst
}

// unexplainedFinding is the finding that a VM's trouble has no measured cause.
func (g *guest) unexplainedFinding() finding {
	f := finding{vm: g.Name, kind: Outage, evidence: []change{g.mainSeries()}, says: g.symptomText()}
	switch {
	case g.stopped:
		f.next = "See whether it is shut off, paused or crashed, and start it."
	case g.silent:
		f.next = "Check that its server runs and can be reached; qosd check says what the endpoint does."
	case g.down():
		f.next = "Check that it runs, and read its log."
	case g.worst.strength() < leastChange && !math.IsNaN(g.missed):
		f.kind, f.says = Service, f.says+". That is no recent change"
		f.next = "See what it needs with qosd recommend, or review the objective."
	default:
		f.kind, f.says = Service, f.says+". Neither its load nor its resources account for that, so the change is inside the service or behind it"
		f.next = "Check its latest release, its log and what it calls."
		if g.arrived.significant() {
			f.evidence = append(f.evidence, g.busiestService())
			f.says += fmt.Sprintf(". Its load did rise to %s, which may be retries", g.arrived)
		}
	}
	return f
}

// slowToReach is the finding that a VM's callers are in trouble while it shows none itself.
func (g *guest) slowToReach(callers []*guest) finding {
	f := finding{vm: g.Name, kind: Network, evidence: []change{g.mainSeries()}}
	names := make([]string, len(callers))
	for i, caller := range callers {
		if names[i] = caller.Name; i < mostEvidence {
			f.evidence = append(f.evidence, caller.mainSeries())
		}
	}
	f.says = fmt.Sprintf("%s, and nothing in %s accounts for that. It calls %s", callers[0].symptomText(), callers[0].Name, g.Name)
	if len(callers) > 1 {
		f.says = fmt.Sprintf("%s got worse together, and each calls %s", list(names), g.Name)
	}
	if g.timed {
		f.says, f.next = f.says+", which itself was as usual", fmt.Sprintf("Check the network on the way to %s.", g.Name)
		return f
	}
	f.kind, f.says = Dependency, f.says+", whose response time is not measured"
	if connections := callers[0].own(series.Connections); connections.significant() {
		f.evidence = slices.Insert(f.evidence, 0, connections)
		f.says += fmt.Sprintf(". %s held %s connections%s", callers[0].Name, connections.show(connections.value), connections.usually())
	}
	f.next = fmt.Sprintf("Look for slow queries or locks in %s, and check the way to it.", g.Name)
	return f
}

func (c *candidate) cause(score float64) Cause {
	out := Cause{VM: c.vm, Kind: c.kind, Series: c.evidence[0].name, NextStep: c.next, Score: math.Round(score*100) / 100}
	text := c.says + ". "
	if victims := slices.Compact(c.victims); len(victims) > 0 {
		text += fmt.Sprintf("Calls passed that on to %s. ", list(victims))
		if c.unexplained {
			out.Kind = Dependency
		}
	}
	if c.unlinked {
		text += "Nothing measured ties that to the trouble. "
		out.NextStep = fmt.Sprintf("If a VM in trouble calls %s, add that to its depends_on.", c.vm)
	}
	out.Text = text + out.NextStep
	for _, e := range c.evidence[:min(len(c.evidence), mostEvidence)] {
		if e.name != "" {
			out.Evidence = append(out.Evidence, e.evidence())
		}
	}
	return out
}

// list joins names as in a sentence, and counts those past the third.
func list(names []string) string {
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > 4:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), n-3)
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}
