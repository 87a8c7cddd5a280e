package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"qosd/collector/peer"
	"qosd/internal/capacity"
	"qosd/internal/web/api"
)

func (s *Server) apiHandler() http.Handler {
	queries := http.NewServeMux()
	queries.Handle(api.Prefix+"status", query(s, s.status))
	queries.Handle(api.Prefix+"service", query(s, detail))
	queries.Handle(api.Prefix+"history", query(s, s.past))
	queries.Handle(api.Prefix+"sources", query(s, sources))
	queries.Handle(api.Prefix+"whatif", query(s, whatIf))
	queries.Handle(api.Prefix+"curve", query(s, curve))
	queries.Handle(api.Prefix+"headroom", query(s, headroom))
	queries.Handle(api.Prefix+"recommend", query(s, recommend))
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

var errNoService = errors.New("name a service, as in ?service=VM/SERVICE")

// query serves the answer to a question about the latest snapshot. An error is the asker's.
func query[T any](s *Server, answer func(*published, url.Values) (T, error)) http.Handler {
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
		switch document, err := answer(p, values); {
		case errors.Is(err, capacity.ErrUnknown):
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

func (s *Server) status(p *published, _ url.Values) (api.Status, error) {
	status := api.NewStatus(p.Snapshot)
	status.Stale = p.stale()
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.history.AddTrends(&status)
	return status, nil
}

func (s *Server) past(p *published, values url.Values) (api.History, error) {
	g, err := p.group(values)
	if err != nil {
		return api.History{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.history.Service(g), nil
}

func sources(p *published, _ url.Values) (api.Sources, error) {
	list := api.NewSources(p.Snapshot)
	list.Host.Stale = p.stale()
	return list, nil
}

func detail(p *published, values url.Values) (api.Detail, error) {
	g, err := p.group(values)
	if err != nil {
		return api.Detail{}, err
	}
	d := api.NewDetail(p.Snapshot, g)
	d.Host.Stale = p.stale()
	return d, nil
}

// group finds the service that a query names.
func (p *published) group(values url.Values) (api.Group, error) {
	id := values.Get("service")
	if id == "" {
		return api.Group{}, errNoService
	}
	for _, g := range api.Groups(p.Snapshot) {
		if g.ID() == id {
			return g, nil
		}
	}
	return api.Group{}, fmt.Errorf("service %q %w", id, capacity.ErrUnknown)
}
