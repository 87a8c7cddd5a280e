package web

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/series"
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
	window, err := s.window(q, from, to)
	if err != nil {
		return incident.Explanation{}, fmt.Errorf("%w: %w", errStore, err)
	}
	host := incident.Host{Window: window, VMs: q.Sample.VMs, Declared: q.Declared}
	return incident.Explain(host, incident.Query{From: from, To: to, Service: q.Get("service")})
}

// window reads every series over a span and the baseline before it. Of a span
// that would take too much memory, it reads intervals at even steps.
func (s *Server) window(q question, from, to time.Time) (*series.Window, error) {
	const (
		mostValues = 2 << 20
		leastRows  = 240
		reach      = 2 // baselines back, in case the daemon was stopped or sampled less often
	)
	rows := min(max(mostValues/(len(q.Sample.Values)+1), leastRows), int(to.Sub(from)/time.Second)+1)
	window, step := series.NewWindow(incident.Baseline+rows+1), to.Sub(from)/time.Duration(rows)
	var last time.Time
	err := s.options.Store.Range(q.ctx, from.Add(-reach*incident.Baseline*q.Interval), to, func(b series.Block) error {
		begin := 0 // of the run of rows to keep
		for row, t := range b.Times {
			if last.Before(from) || t.Sub(last) >= step {
				last = t
				continue
			}
			if begin < row {
				window.AppendBlock(b.Slice(begin, row))
			}
			begin = row + 1
		}
		window.AppendBlock(b.Slice(begin, b.Len()))
		return nil
	})
	return window, err
}
