package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"qosd/collector/peer"
	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/web/api"
)

func (s *Server) apiHandler() http.Handler {
	queries := http.NewServeMux()
	queries.Handle(api.Prefix+"status", query(s, s.status))
	queries.Handle(api.Prefix+"service", query(s, detail))
	queries.Handle(api.Prefix+"history", query(s, s.past))
	queries.Handle(api.Prefix+"series", query(s, s.series))
	queries.Handle(api.Prefix+"incidents", query(s, s.incidents))
	queries.Handle(api.Prefix+"incident", query(s, s.incident))
	queries.Handle(api.Prefix+"explain", limit(maxExplanations, query(s, s.explain)))
	queries.Handle(api.Prefix+"descriptors", query(s, descriptors))
	queries.Handle(api.Prefix+"sources", query(s, sources))
	queries.Handle(api.Prefix+"whatif", query(s, whatIf))
	queries.Handle(api.Prefix+"curve", query(s, curve))
	queries.Handle(api.Prefix+"headroom", query(s, headroom))
	queries.Handle(api.Prefix+"recommend", query(s, recommend))
	queries.Handle(api.Prefix+"budgets", query(s, func(q question) ([]api.ServiceBudget, error) { return api.NewBudgets(q.Budgets), nil }))
	queries.Handle(api.Prefix+"shortages", query(s, shortages))
	queries.HandleFunc(api.Prefix, func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusNotFound, "no such endpoint")
	})

	downloads := http.NewServeMux()
	downloads.HandleFunc(api.Prefix+"export", s.serveExport)
	downloads.HandleFunc(api.Prefix+"backup", s.serveBackup)
	limited := limit(maxDownloads, downloads)

	mux := http.NewServeMux()
	mux.Handle(api.Prefix, limit(maxQueries, queries))
	mux.Handle(api.Prefix+"export", limited)
	mux.Handle(api.Prefix+"backup", limited)
	mux.Handle(peer.Path, limit(maxPeers, http.HandlerFunc(s.servePrimitives)))
	return mux
}

func (s *Server) servePrimitives(w http.ResponseWriter, _ *http.Request) {
	sample := s.observed.Load()
	if sample == nil {
		failEarly(w)
		return
	}
	reply(w, peer.NewPrimitives(*sample, time.Now()))
}

var (
	errNoService = errors.New("name a service, as in ?service=VM/SERVICE")
	errNoStore   = errors.New("this daemon keeps no store")
	errStore     = errors.New("the store cannot be read")
)

// question is a request's parameters, with the snapshot that it is about. It lasts as long as the request.
type question struct {
	*published
	url.Values
	ctx context.Context
}

// query serves the answer to a question. An error that it does not know is the asker's.
func query[T any](s *Server, answer func(question) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := s.latest.Load()
		if p == nil {
			failEarly(w)
			return
		}
		values, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			fail(w, http.StatusBadRequest, err.Error())
			return
		}
		switch document, err := answer(question{p, values, r.Context()}); {
		case errors.Is(err, errNoStore):
			fail(w, http.StatusNotImplemented, err.Error())
		case errors.Is(err, errStore):
			fail(w, http.StatusInternalServerError, err.Error())
		case errors.Is(err, capacity.ErrUnknown), errors.Is(err, incident.ErrNoService):
			fail(w, http.StatusNotFound, err.Error())
		case errors.Is(err, capacity.ErrLearning):
			fail(w, http.StatusConflict, err.Error())
		case err != nil:
			fail(w, http.StatusBadRequest, err.Error())
		default:
			reply(w, document)
		}
	})
}

func failEarly(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "5")
	fail(w, http.StatusServiceUnavailable, "the daemon is waiting for its first sample: try again after one interval")
}

func reply[T any](w http.ResponseWriter, document T) {
	text, err := json.Marshal(document)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(text, '\n')) // if the client has gone, nobody is left to tell
}

func (s *Server) status(q question) (api.Status, error) {
	status := api.NewStatus(q.Snapshot)
	status.Stale = q.stale()
	s.mu.RLock()
	defer s.mu.RUnlock()
	status.AddTrends(s.trends.Of)
	return status, nil
}

func sources(q question) (api.Sources, error) {
	list := api.NewSources(q.Snapshot)
	list.Host.Stale = q.stale()
	return list, nil
}

func descriptors(q question) (api.Descriptors, error) { return api.NewDescriptors(q.Snapshot), nil }

func detail(q question) (api.Detail, error) {
	g, err := q.group()
	if err != nil {
		return api.Detail{}, err
	}
	d := api.NewDetail(q.Snapshot, g)
	d.Host.Stale = q.stale()
	return d, nil
}

// group finds the service that a question names.
func (q question) group() (api.Group, error) {
	id := q.Get("service")
	if id == "" {
		return api.Group{}, errNoService
	}
	for _, g := range api.Services(q.Snapshot) {
		if g.ID() == id {
			return g, nil
		}
	}
	return api.Group{}, fmt.Errorf("service %q %w", id, capacity.ErrUnknown)
}

// parseSpan reads the parameters from and to. One that is absent is a zero time.
func parseSpan(values url.Values) (from, to time.Time, err error) {
	for name, end := range map[string]*time.Time{"from": &from, "to": &to} {
		if text := values.Get(name); text != "" {
			if *end, err = api.ParseTime(text, time.Now()); err != nil {
				return from, to, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if !to.IsZero() && to.Before(from) {
		return from, to, errors.New("to is before from")
	}
	return from, to, nil
}
