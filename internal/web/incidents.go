package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"qosd/internal/capacity"
	"qosd/internal/incident"
)

// incidentsIn returns the incidents that a filter picks. The snapshot's are laid
// over the stored ones, so that a store that cannot be written hides none.
func (s *Server) incidentsIn(q question, f incident.Filter) ([]incident.Incident, error) {
	list := []incident.Incident{}
	if s.options.Incidents != nil {
		stored, err := s.options.Incidents(q.ctx, f)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errStore, err)
		}
		list = append(list, stored...)
	}
	return f.Apply(incident.Update(list, q.Incidents...)), nil
}

func (s *Server) incidents(q question) (incident.List, error) {
	from, to, err := parseSpan(q.Values)
	if err != nil {
		return incident.List{}, err
	}
	f := incident.Filter{From: from, To: to, Service: q.Get("service")}
	if text := q.Get("limit"); text != "" {
		if f.Latest, err = strconv.Atoi(text); err != nil || f.Latest < 1 {
			return incident.List{}, fmt.Errorf("limit must be a whole number above zero, not %q", text)
		}
	}
	list, err := s.incidentsIn(q, f)
	return incident.List{Incidents: list}, err
}

func (s *Server) incident(q question) (incident.Incident, error) {
	f := incident.Filter{ID: q.Get("id")}
	if f.ID == "" {
		return incident.Incident{}, errors.New("name an incident, as in ?id=ID")
	}
	if i := slices.IndexFunc(q.Incidents, f.Picks); i >= 0 {
		return q.Incidents[i], nil
	}
	list, err := s.incidentsIn(q, f)
	if len(list) == 0 {
		return incident.Incident{}, cmp.Or(err, fmt.Errorf("incident %q %w", f.ID, capacity.ErrUnknown))
	}
	return list[0], nil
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
	known, err := s.incidentsIn(q, incident.Filter{From: from.Add(-incident.ShortBaseline * q.Interval), To: from})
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
