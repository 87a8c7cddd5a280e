package web

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
)

// incidentsIn returns the incidents that overlap a span. The snapshot's are laid
// over the stored ones, so that a store that cannot be written hides none.
func (s *Server) incidentsIn(q question, from, to time.Time) ([]incident.Incident, error) {
	list := []incident.Incident{}
	if s.options.Incidents != nil {
		stored, err := s.options.Incidents(q.ctx, from, to)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errStore, err)
		}
		list = incident.Update(list, stored...)
	}
	list = incident.Update(list, q.Incidents...)
	return slices.DeleteFunc(list, func(in incident.Incident) bool { return !in.Overlaps(from, to) }), nil
}

func (s *Server) incidents(q question) (incident.List, error) {
	from, to, err := parseSpan(q.Values)
	if err != nil {
		return incident.List{}, err
	}
	list, err := s.incidentsIn(q, from, to)
	if service := q.Get("service"); service != "" {
		list = slices.DeleteFunc(list, func(in incident.Incident) bool { return !in.Affects(service) })
	}
	if text := q.Get("limit"); text != "" {
		latest, err := strconv.Atoi(text)
		if err != nil || latest < 1 {
			return incident.List{}, fmt.Errorf("limit must be a whole number above zero, not %q", text)
		}
		list = list[max(0, len(list)-latest):]
	}
	return incident.List{Incidents: list}, err
}

func (s *Server) incident(q question) (incident.Incident, error) {
	id := q.Get("id")
	if id == "" {
		return incident.Incident{}, errors.New("name an incident, as in ?id=ID")
	}
	named := func(in incident.Incident) bool { return in.ID == id }
	if i := slices.IndexFunc(q.Incidents, named); i >= 0 {
		return q.Incidents[i], nil
	}
	list, err := s.incidentsIn(q, time.Time{}, time.Time{})
	if err != nil {
		return incident.Incident{}, err
	}
	if i := slices.IndexFunc(list, named); i >= 0 {
		return list[i], nil
	}
	return incident.Incident{}, fmt.Errorf("incident %q %w", id, capacity.ErrUnknown)
}

func (s *Server) explain(q question) (incident.Explanation, error) {
	from, to, err := parseSpan(q.Values)
	switch {
	case err != nil:
		return incident.Explanation{}, err
	case from.IsZero():
		return incident.Explanation{}, errors.New("name a window, as in ?from=30m&to=10m")
	case s.options.Store == nil:
		return incident.Explanation{}, errNoStore
	case to.IsZero() || to.After(q.Sample.Time):
		to = q.Sample.Time
	}
	if to.Before(from) {
		return incident.Explanation{}, incident.ErrNoSamples
	}
	// Reading the history is most of the work, and only long trouble before the window needs much of it.
	earlier := incident.ShortBaseline
	known, err := s.incidentsIn(q, from.Add(-incident.ShortBaseline*q.Interval), from)
	if err != nil || incident.SpoilBaseline(known, from, q.Interval) {
		earlier = incident.Baseline
	}
	window, err := s.options.Store.Window(q.ctx, from, to, earlier)
	if err != nil {
		return incident.Explanation{}, fmt.Errorf("%w: %w", errStore, err)
	}
	host := incident.Host{Window: window, VMs: q.Sample.VMs, Declared: q.Declared}
	answer, err := incident.Explain(host, incident.Query{From: from, To: to, Service: q.Get("service")})
	return answer.During(known, q.Get("service")), err
}
