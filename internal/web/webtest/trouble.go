package webtest

import (
	"fmt"
	"time"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Time returns the end of an interval.
func Time(step int) time.Time { return time.Unix(1_700_000_000, 0).Add(time.Duration(step) * Interval) }

// Measure changes a QoS in both the sample and the target, which it returns.
func Measure(s *snapshot.Snapshot, name series.Name, v float64) *snapshot.Target {
	t := Target(s, name)
	t.Actual, s.Sample.Values[name] = v, v
	return t
}

// Starve makes a snapshot part of an incident from one step to another, in which the VM
// "noisy" slows a service to 347 ms. It may be called for every step, also outside those.
func Starve(s *snapshot.Snapshot, service string, first, last int) {
	now, name, steal := s.Sample.Time, series.Name(service+"/"+series.ResponseTime), series.Join(series.Name(service).VM(), "", series.Steal)
	if _, ok := s.Sample.Values["noisy/cpu"]; !ok {
		s.Sample.Values["noisy/cpu"] = 0.04
	}
	if now.Before(Time(first)) || now.After(Time(last+1)) {
		return
	}
	in := incident.Incident{ID: fmt.Sprint("at-", first), Start: Time(first), Last: now, Services: []string{service}, Requests: 1200}
	if now.After(Time(last)) {
		in.Last, in.End = Time(last), new(Time(last))
	} else {
		Measure(s, name, 0.347).Anomaly = true
		s.Sample.Values["noisy/cpu"], s.Sample.Values[steal] = 3.1, 0.5
	}
	in.Summary = service + " took 347 ms (usually 100 ms)."
	in.Symptoms = []incident.Symptom{{Series: name, Reason: incident.Missed, Since: in.Start, Last: in.Last, Usual: new(0.1), Worst: new(0.347), Objective: new(0.25)}}
	in.Causes = []incident.Cause{{
		VM: "noisy", Kind: incident.Neighbour, Series: "noisy/cpu", Score: 1, NextStep: "Move or cap noisy.",
		Text:     "noisy used 3.1 cores (usually 0.04) while " + name.VM() + " waited 0.5 cores for the CPU. Move or cap noisy.",
		Evidence: []incident.Evidence{{Series: "noisy/cpu", Value: new(3.1), Usual: new(0.04)}, {Series: steal, Value: new(0.5), Usual: new(0.05)}},
	}}
	s.Incidents = append(s.Incidents, in)
}
