package api

import (
	"math"
	"slices"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Condition sums up a service in a word.
type Condition string

// The conditions.
const (
	Down       Condition = "down"     // its availability is zero
	NoData     Condition = "no_data"  // nothing was measured, and a source of its VM is down
	Missed     Condition = "missed"   // an objective is missed in this interval
	Anomaly    Condition = "anomaly"  // a QoS is worse than load and resources explain
	InIncident Condition = "incident" // none of those holds in this interval, but its incident is open
	AtRisk     Condition = "at_risk"  // an objective is more likely missed than met at some horizon
	OK         Condition = "ok"       // none of the others
	Learning   Condition = "learning" // its models are too young to judge it
	Idle       Condition = "idle"     // it had no traffic
)

// Conditions lists the conditions, worst first.
func Conditions() []Condition {
	return []Condition{Down, NoData, Missed, Anomaly, InIncident, AtRisk, OK, Learning, Idle}
}

// Trouble returns what is wrong with one QoS in a snapshot's interval: Down, Missed or Anomaly, or else OK.
func Trouble(s *snapshot.Snapshot, t *snapshot.Target) Condition {
	metric := t.Name.Metric()
	switch {
	case t.Actual == 0 && s.Declared.Describe(metric).Basis == series.ShareOfRequests:
		return Down
	case !math.IsNaN(t.Objective) && s.Declared.Misses(metric, felt(s, t), t.Objective):
		return Missed
	case t.Anomaly:
		return Anomaly
	}
	return OK
}

// Failing reports whether a QoS is the share of requests that succeed, and enough of them fail to matter.
func Failing(d series.Declared, t *snapshot.Target) bool {
	m := d.Describe(t.Name.Metric())
	return m.Basis == series.ShareOfRequests && m.Matters(t.Actual, 1)
}

func felt(s *snapshot.Snapshot, t *snapshot.Target) float64 {
	if math.IsNaN(t.Actual) {
		return s.Sample.Felt(t.Name) // which knows the lower bound of a percentile
	}
	return series.Felt(t.Name.Metric(), t.Actual, s.Sample.Value(t.Name.Wait()))
}

// Worse returns the worse of two conditions.
func Worse(a, b Condition) Condition {
	if a != b && slices.Index(Conditions(), b) < slices.Index(Conditions(), a) {
		return b
	}
	return a
}

func (g Group) condition(s *snapshot.Snapshot) Condition {
	worst, measured := OK, false
	for _, t := range g.Targets {
		worst, measured = Worse(worst, Trouble(s, t)), measured || !math.IsNaN(t.Actual)
	}
	_, open := incident.Of(s.Incidents, g.ID())
	switch lead := g.Targets[0]; {
	case !measured && slices.ContainsFunc(s.Sample.Sources, g.blindedBy):
		return NoData
	case worst != OK:
		return worst
	case open:
		return InIncident
	case lead.State == snapshot.Idle || math.IsNaN(lead.Actual):
		// Requests too quick or too few to time are traffic all the same.
		if !(s.Sample.Value(g.Name(series.Workload)) > 0) {
			return Idle
		}
	case lead.State == snapshot.Learning:
		return Learning
	}
	if _, risk := g.mostAtRisk(); risk > 0.5 {
		return AtRisk
	}
	return OK
}

func (g Group) blindedBy(source series.Source) bool { return !source.Up && source.VM == g.VM }

// mostAtRisk returns the QoS with the highest probability of a miss at any horizon, or the first and 0.
func (g Group) mostAtRisk() (most *snapshot.Target, risk float64) {
	most = g.Targets[0]
	for _, t := range g.Targets {
		for _, o := range t.Outlook {
			if o.MissProbability > risk {
				most, risk = t, o.MissProbability
			}
		}
	}
	return most, risk
}

// focus returns the QoS to look at first, and how far it is past its objective
// or expected value. Failing requests come first, since they spoil the other figures.
func (g Group) focus(s *snapshot.Snapshot) (worst *snapshot.Target, past float64) {
	var failing *snapshot.Target
	gravest := OK
	for _, t := range g.Targets {
		c, e := Trouble(s, t), excess(s.Declared, t, t.Actual, t.Expected.Value)
		if c == Missed {
			e = excess(s.Declared, t, felt(s, t), t.Objective)
		}
		if Failing(s.Declared, t) {
			failing = t
		}
		if c != OK && (Worse(gravest, c) != gravest || c == gravest && e > past) {
			worst, past, gravest = t, e, c
		}
	}
	if worst == nil {
		worst = g.firstSymptom(s)
	}
	if failing != nil && (worst == nil || Trouble(s, failing) != OK) {
		return failing, past
	}
	if most, risk := g.mostAtRisk(); worst == nil && risk > 0.5 {
		return most, past
	}
	if worst == nil {
		return g.Targets[0], past
	}
	return worst, past
}

// firstSymptom returns the QoS that did worst in the service's open incident, or nil.
func (g Group) firstSymptom(s *snapshot.Snapshot) *snapshot.Target {
	in, _ := incident.Of(s.Incidents, g.ID())
	for _, symptom := range in.Symptoms {
		if t := g.target(symptom.Series.Metric()); t != nil && t.Name == symptom.Series {
			return t
		}
	}
	return nil
}

// excess returns how far a value is on the bad side of a reference, from
// -1 to 1. It is NaN if either is unknown or both are zero.
func excess(d series.Declared, t *snapshot.Target, value, reference float64) float64 {
	return d.Direction(t.Name.Metric()).Sign() * (value - reference) / (math.Abs(value) + math.Abs(reference))
}

// severity orders the services of one condition. Higher is worse.
func (g Group) severity(s *snapshot.Snapshot, c Condition) float64 {
	if c == Missed || c == Anomaly {
		_, past := g.focus(s)
		return past
	}
	// Where nothing is wrong, the order should hold still, so noisy measurements have no say.
	lead := g.Targets[0]
	_, risk := g.mostAtRisk()
	if e := excess(s.Declared, lead, lead.Expected.Value, lead.Objective); !math.IsNaN(e) {
		return 4*risk + e
	}
	if e := excess(s.Declared, lead, lead.Expected.Value, 1); !math.IsNaN(e) {
		return 4*risk + e - 2
	}
	return 4*risk - 3
}
