package incident

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"time"

	"qosd/series"
)

const (
	mostSymptoms = 150
	// lastRanking is the age in intervals after which an incident's causes stay as they are.
	lastRanking = 256
)

func newID(start time.Time, vm string) string {
	return fmt.Sprintf("%s-%04x", start.UTC().Format("20060102-150405"), uint16(crc32.ChecksumIEEE([]byte(vm))))
}

// extended returns the incident with one more bad interval.
func (in Incident) extended(h Host, row int, bad []*watch) Incident {
	earlier := in
	in = in.withRequests(h, row, bad).withSymptoms(h, row, bad)
	for _, w := range bad {
		w.frozen = w.frozen || slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return s.Series == w.name })
	}
	// Evidence grows fastest at first, so the causes are ranked again whenever the age doubles.
	start := rowAt(h.Window, in.Start)
	age, was := row-start+1, rowAt(h.Window, earlier.Last)-start+1
	if len(earlier.Symptoms) == 0 || age <= lastRanking && (age <= 4 || bits.Len(uint(age)) > bits.Len(uint(was)) || len(in.Services) > len(earlier.Services)) {
		in = in.withCauses(h, row)
	}
	return in
}

func (in Incident) withSymptoms(h Host, row int, bad []*watch) Incident {
	in.Last, in.Symptoms, in.Services = h.Window.Time(row).UTC(), slices.Clone(in.Symptoms), slices.Clone(in.Services)
	for _, w := range bad {
		i := slices.IndexFunc(in.Symptoms, func(s Symptom) bool { return s.Series == w.name })
		if i < 0 && len(in.Symptoms) < mostSymptoms {
			i, in.Symptoms = len(in.Symptoms), append(in.Symptoms, Symptom{Series: w.name, Reason: w.reason, Since: w.since, Usual: jsonNumber(w.baseline.usual)})
		}
		if i >= 0 {
			s := &in.Symptoms[i]
			s.Reason, s.Last, s.Objective = moreSevere(s.Reason, w.reason), in.Last, jsonNumber(w.objective)
			s.Worst = jsonNumber(worse(*w.metric, fromJSONNumber(s.Worst), w.worst))
		}
		in.Services = append(in.Services, w.name.Owner())
	}
	slices.Sort(in.Services)
	in.Services = slices.Compact(in.Services)
	withServices := map[string]bool{}
	for _, s := range in.Services {
		withServices[vmOf(s)] = withServices[vmOf(s)] || s != vmOf(s)
	}
	in.Services = slices.DeleteFunc(in.Services, func(s string) bool { return withServices[s] })
	severity := make(map[series.Name]float64, len(in.Symptoms))
	for _, s := range in.Symptoms {
		severity[s.Series] = in.severity(h, s)
	}
	slices.SortFunc(in.Symptoms, func(a, b Symptom) int {
		return cmp.Or(cmp.Compare(severity[b.Series], severity[a.Series]), cmp.Compare(a.Series, b.Series))
	})
	in.Summary = in.summary(h)
	return in
}

func (s Symptom) change(h Host) change {
	return change{name: s.Series, metric: h.Declared.Describe(s.Series.Metric()), value: fromJSONNumber(s.Worst), usual: fromJSONNumber(s.Usual)}
}

// severity orders symptoms: outages, then what users feel by how many times worse it is, then the waits of
// VMs that have services, and last those of other VMs.
func (in Incident) severity(h Host, s Symptom) float64 {
	const step = 100 // more than any size
	c := s.change(h)
	size := worseBy(c.metric, c.value, c.usual)
	switch {
	case s.Reason == Down || s.Reason == Silent:
		return step * float64(s.Reason.severity())
	case c.metric.Role != series.QoS && len(h.loadsOf(s.Series.VM())) == 0:
		return size - 2*step
	case c.metric.Role != series.QoS:
		return size - step
	case c.metric.Basis == series.ShareOfRequests && in.Requests > 0: // its worst interval may have had few requests
		return min(size, worseBy(c.metric, 1-in.Failed/in.Requests, 1))
	case c.metric.Basis == series.RateOfRequests: // it falls with whatever else is wrong
		return size / 4
	}
	return size * meanPreference(c.metric)
}

func (in Incident) summary(h Host) string {
	first := in.Symptoms[0]
	c := first.change(h)
	text := c.sentence()
	told := func(service string) bool { return service == first.Series.Owner() }
	switch {
	case first.Reason == Silent:
		text = silence(first.Series.VM())
		told = func(service string) bool { return vmOf(service) == first.Series.VM() }
	case first.Reason == Missed && first.Objective != nil:
		text += c.against(*first.Objective)
	}
	others := len(slices.DeleteFunc(slices.Clone(in.Services), func(s string) bool { return told(s) || s == vmOf(s) }))
	if in.Flapping {
		text += ", on and off"
	}
	switch others {
	case 0:
		return text + "."
	case 1:
		return text + ". One more service is affected."
	}
	return fmt.Sprintf("%s. %d more services are affected.", text, others)
}

// withRequests counts an interval's requests to the services that were bad in it.
// For a service that was not yet part of the incident, it counts from its first bad interval.
func (in Incident) withRequests(h Host, row int, bad []*watch) Incident {
	from := map[*series.Column]int{}
	var services []*watch
	for _, w := range bad {
		if w.arrivals == nil || w.metric.Role != series.QoS {
			continue
		}
		if _, seen := from[w.arrivals]; !seen {
			from[w.arrivals], services = row, append(services, w)
		}
		if !in.lists(w.name.Owner()) {
			from[w.arrivals] = min(from[w.arrivals], rowAt(h.Window, w.since))
		} else if !w.frozen {
			from[w.arrivals] = min(from[w.arrivals], max(rowAt(h.Window, w.since), rowAt(h.Window, in.Last)+1))
		}
	}
	for _, w := range services {
		availability := h.Window.Column(w.name.WithMetric(series.Availability))
		for r := from[w.arrivals]; r <= row; r++ {
			rate, served := w.arrivals.At(r), availability.At(r)
			if math.IsNaN(rate) || rate == 0 && served == 0 { // in an outage nothing counts the requests, so take the usual rate
				rate = ifNaN(median(w.arrivals.At, baselineBefore(rowAt(h.Window, in.Start))), 0)
			}
			requests := max(0, rate) * h.seconds(r)
			in.Requests += math.Round(requests)
			in.Failed += math.Round(requests * clamp(1-served))
		}
	}
	return in
}

// withCauses ranks the causes of the incident so far.
func (in Incident) withCauses(h Host, row int) Incident {
	all := analyse(h, rows{min(row, rowAt(h.Window, in.Start)), row + 1}, in.Services)
	for _, s := range in.Symptoms {
		// A slow drift, such as a leak, is part of the baseline here. The VM still counts as affected, since the tracker flagged it.
		if g, c := all[0].guest(s.Series.VM()), s.change(h); g.trouble < leastTrouble && c.metric.Role == series.QoS {
			if g.trouble, g.silent = leastTrouble, s.Reason == Silent; !g.worst.significant() {
				g.worst = c
			}
		}
	}
	if causes := all.causes(); len(causes) > 0 {
		in.Causes = causes
	} else if len(in.Causes) == 0 {
		c := in.Symptoms[0].change(h)
		kind := Kind(cmp.Or(string(c.metric.Resource), string(Service)))
		only := candidate{finding: finding{vm: c.name.VM(), kind: kind, evidence: []change{c}, says: c.sentence(), next: "Check the VM and the host."}}
		in.Causes = []Cause{only.cause(1)}
	}
	return in
}
