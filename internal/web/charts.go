package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/web/api"
	"qosd/internal/web/history"
	"qosd/series"
)

// Store is the part of a store.Store that the API reads.
type Store interface {
	history.Tracker
	Window(ctx context.Context, from, to time.Time, earlier int) (*series.Window, error)
	Range(ctx context.Context, from, to time.Time, each func(series.Block) error) error
}

const (
	chartPoints    = 1500 // for each series, besides those of the latest intervals
	exactIntervals = 240  // the latest, of which none is left out
	defaultSpan    = 24 * time.Hour
	maxSeries      = 32 // in one query
)

// past serves a service's history, also once the service has gone.
func (s *Server) past(q question) (api.History, error) {
	g, unknown := q.group()
	if errors.Is(unknown, errNoService) {
		return api.History{}, unknown
	}
	id := q.Get("service")
	var names []series.Name
	for _, t := range g.Targets {
		names = append(names, t.Name)
	}
	present := len(names)
	for _, metric := range api.QoSMetrics(q.Declared) {
		if name := series.Name(id + "/" + metric); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	lines, from, to, err := s.lines(q, names)
	if err != nil {
		return api.History{}, err
	}
	incidents, err := s.incidentsIn(q, incident.Filter{From: from, To: to, VM: names[0].VM()})
	out := api.History{ID: id}
	for i, l := range lines {
		if i < present || l.Measured() {
			track := l.Track(q.Declared)
			track.AddEpisodes(incidents, q.Declared)
			out.QoS = append(out.QoS, track)
		}
	}
	if len(out.QoS) == 0 {
		return out, fmt.Errorf("service %q %w", id, capacity.ErrUnknown)
	}
	return out, err
}

func (s *Server) series(q question) (api.Series, error) {
	var names []series.Name
	for _, name := range q.Values["name"] {
		if !slices.Contains(names, series.Name(name)) {
			names = append(names, series.Name(name))
		}
	}
	if len(names) == 0 || len(names) > maxSeries {
		return api.Series{}, fmt.Errorf("name from 1 to %d series, as in ?name=VM/cpu&name=VM/steal", maxSeries)
	}
	lines, _, _, err := s.lines(q, names)
	var out api.Series
	for _, l := range lines {
		out.Series = append(out.Series, l.Track(q.Declared))
	}
	return out, err
}

// lines reads some series over the span that a question gives, which by default is the last day.
func (s *Server) lines(q question, names []series.Name) (lines []*history.Line, from, to time.Time, err error) {
	if from, to, err = parseSpan(q.Values); err != nil {
		return nil, from, to, err
	}
	if s.options.Store == nil {
		return nil, from, to, errNoStore
	}
	// What was stored after the snapshot has no answers yet.
	if to.IsZero() || to.After(q.Sample.Time) {
		to = q.Sample.Time
	}
	if from.IsZero() {
		from = to.Add(-defaultSpan)
	}
	for _, name := range names {
		lines = append(lines, &history.Line{Name: name, Limit: chartPoints, Interval: q.Interval, Exact: q.Sample.Time.Add(-exactIntervals * q.Interval)})
	}
	if err := history.Read(q.ctx, s.options.Store, lines, from, to); err != nil {
		return nil, from, to, fmt.Errorf("%w: %w", errStore, err)
	}
	return lines, from, to, nil
}
