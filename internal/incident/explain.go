package incident

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"qosd/series"
)

const (
	// Baseline is how many intervals before a window Explain should have. It looks further back if it can.
	Baseline = 4 * baselineLength
	// ShortBaseline is enough of them, unless incidents spoil it.
	ShortBaseline = baselineLength
)

// SpoilBaseline reports whether incidents cover so much of the ShortBaseline
// before a time that Explain needs the longer Baseline.
func SpoilBaseline(incidents []Incident, t time.Time, interval time.Duration) bool {
	span := ShortBaseline * interval
	var troubled time.Duration
	for _, in := range incidents {
		troubled += max(0, min(in.Last.Sub(t), 0)-max(in.Start.Sub(t), -span))
	}
	return troubled >= span/4
}

// Query asks about a window. Both ends belong to it, and a zero To is the latest sample.
type Query struct {
	From, To time.Time
	Service  string // "vm/service" or "vm", to keep only what can have affected it; empty for the whole host
}

// Errors of Explain, which mean that the query does not fit the history.
var (
	ErrNoSamples  = errors.New("there is no sample in the window")
	ErrNoBaseline = errors.New("there are too few samples to tell what is usual")
	ErrNoService  = errors.New("there is no such service")
)

// Explain ranks the causes of whatever changed in a window. The host's window
// must hold its rows, and should hold the Baseline rows before them.
func Explain(h Host, q Query) (Explanation, error) {
	window := rows{rowAt(h.Window, q.From), h.Window.Len()}
	if !q.To.IsZero() {
		window.to = rowAt(h.Window, q.To.Add(1))
	}
	switch {
	case window.len() <= 0 && h.Window.Len() > 0:
		first, last := h.Window.Time(0).UTC(), h.Window.Time(h.Window.Len()-1).UTC()
		return Explanation{}, fmt.Errorf("%w; those at hand are from %s to %s", ErrNoSamples, first.Format(time.RFC3339), last.Format(time.RFC3339))
	case window.len() <= 0:
		return Explanation{}, ErrNoSamples
	case window.to < leastRows:
		return Explanation{}, ErrNoBaseline
	}
	var services []string
	if q.Service != "" {
		services = []string{q.Service}
		if !slices.ContainsFunc(h.seriesOf(vmOf(q.Service)), func(name series.Name) bool { return name.Owner() == q.Service || name.VM() == q.Service }) {
			return Explanation{}, fmt.Errorf("%w: %q", ErrNoService, q.Service)
		}
	}
	return analyse(h.indexed(), window, services).explanation(), nil
}

// During corrects an explanation that found no trouble although an incident was going on. That happens if the incident is
// older than the baseline, and so looks usual. The incident's own summary and causes are then used.
func (e Explanation) During(incidents []Incident, service string) Explanation {
	for _, in := range incidents {
		inQuestion := service == "" || in.Affects(service) || slices.ContainsFunc(in.Services, func(s string) bool { return vmOf(s) == service })
		if e.Trouble == 0 && inQuestion && in.Start.Before(e.From) && in.Last.After(e.From) && !in.Flapping {
			e.Summary, e.Causes, e.Trouble = fmt.Sprintf("Since %s, %s", in.Start.Format(time.RFC3339), in.Summary), in.Causes, leastTrouble
		}
	}
	return e
}

// analyses are of several stretches of one window, the most important first.
type analyses []*analysis

// analyse compares a window with the rows before it. If nothing stands out, the
// trouble may have lasted long enough to look usual, so earlier rows are tried.
func analyse(h Host, window rows, services []string) analyses {
	usual := baselineBefore(window.from)
	if usual.len() < leastRows { // the history begins with the window, so its start must stand in
		usual.to = min(baselineLength, max(leastRows, window.to/3))
	}
	first := compare(newScope(h, usual, services), window)
	const doubled = 0.7
	for end := window.from - baselineLength; first[0].trouble() < doubled && end > max(leastRows, window.from-Baseline); end -= baselineLength {
		if s := newScope(h, baselineBefore(end), services); s.looksTwiceAsBad(window) {
			if earlier := compare(s, window); earlier[0].trouble() >= max(doubled, 2*first[0].trouble()) {
				return earlier
			}
		}
	}
	// Further back, daily changes of load would pass for trouble. So only a threefold change counts, and not if load caused it.
	const tripled, furthest = 1.1, 24 * baselineLength
	oldest := max(baselineLength, window.from-furthest)
	for end := window.from - Baseline + baselineLength; first[0].trouble() < doubled && end > oldest; {
		end = max(oldest, end-(window.from-end)/2)
		if s := newScope(h, baselineBefore(end), services); s.looksTwiceAsBad(window) {
			if earlier := compare(s, window); earlier[0].trouble() >= tripled && !slices.ContainsFunc(earlier.causes(), func(c Cause) bool { return c.Kind == Load }) {
				return earlier
			}
		}
	}
	return first
}

// compare analyses the worst stretch of a window. If that is mild or short, it also analyses the whole window.
// If some VMs had their trouble at another time, it also analyses their worst stretch.
func compare(s *scope, window rows) analyses {
	s.countRequests(window)
	badness := s.troubleByRow(window)
	worst := s.analyse(worstStretch(badness, s.inQuestion, window), s.inQuestion)
	all := analyses{worst}
	if worst.during != window && (worst.trouble() < leastTrouble || worst.during.len() <= leastRows) {
		all = append(all, s.analyse(window, s.inQuestion))
	}
	// The VMs whose peak the worst stretch does not account for.
	missed := slices.DeleteFunc(slices.Clone(s.inQuestion), func(vm string) bool {
		return slices.Max(badness[vm]) <= 2*worst.guest(vm).trouble*s.trafficWeight(vm)
	})
	if other := worstStretch(badness, missed, window); other != worst.during && other != window {
		all = append(all, s.analyse(other, missed))
	}
	slices.SortStableFunc(all, func(a, b *analysis) int { return cmp.Compare(b.importance(), a.importance()) })
	if all[0].trouble() < leastTrouble {
		return all
	}
	return slices.DeleteFunc(all, func(a *analysis) bool { return a.trouble() < leastTrouble })
}

// causes ranks what any of the stretches points at.
func (all analyses) causes() []Cause {
	merged := candidates{}
	for _, a := range all {
		for key, c := range a.candidates() {
			if c.score *= a.lengthWeight() / all[0].lengthWeight(); merged[key] == nil || c.score > merged[key].score {
				merged[key] = c
			}
		}
	}
	return merged.causes()
}

func (all analyses) explanation() Explanation {
	a := all[0]
	out := Explanation{Causes: all.causes(), From: a.Window.Time(a.during.from).UTC(), To: a.Window.Time(a.during.to - 1).UTC()}
	switch starved := a.mostStarved(); {
	case a.trouble() >= leastTrouble:
		out.Summary, out.Trouble = a.affected[0].symptomText()+".", math.Round(a.trouble()*100)/100
	case starved.name != "":
		out.Summary, out.Trouble = starved.sentence()+".", leastTrouble
	case len(out.Causes) > 0:
		out.Summary = "No service was clearly worse than usual."
	default:
		out.Summary = "Nothing was worse than usual."
	}
	return out
}
