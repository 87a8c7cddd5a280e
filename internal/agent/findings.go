package agent

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// driversEvery is after how many intervals the shares of a QoS's inputs are stored again, if the inputs stay the same.
const driversEvery = 72

// recorder turns snapshots into what the store keeps of them, and logs the incidents.
type recorder struct {
	store *store.Store
	log   *slog.Logger

	answers   []store.Answer // reused
	intervals int
	previous  time.Time
	logged    map[string]blame // of each open incident
}

// blame is what the log last said of an incident's cause.
type blame struct {
	vm   string
	kind incident.Kind
}

func blameOf(in incident.Incident) blame { return blame{in.Cause().VM, in.Cause().Kind} }

// findings prepares a snapshot's answers, with some incidents.
func (r *recorder) findings(in store.Interval, s *snapshot.Snapshot, incidents []incident.Incident) store.Findings {
	r.answers = r.answers[:0]
	for i := range s.Targets {
		t := &s.Targets[i]
		a := store.Answer{Name: t.Name, Expected: store.Estimate(t.Expected.Estimate), Forecast: store.Estimate(t.Forecast.Estimate), Anomaly: t.Anomaly}
		if !t.Trained.IsZero() && (r.intervals%driversEvery == 0 || !t.DriversChanged.Before(r.previous)) {
			a.Drivers = make(map[series.Name]float64, len(t.Drivers))
			for _, d := range t.Drivers {
				a.Drivers[d.Primitive] += d.Share
			}
		}
		r.answers = append(r.answers, a)
	}
	r.intervals, r.previous = r.intervals+1, s.Sample.Time
	return r.store.PrepareFindings(in, s.Sample.Time, r.answers, r.encode(incidents))
}

func (r *recorder) encode(incidents []incident.Incident) (encoded []store.Incident) {
	for _, in := range incidents {
		data, err := in.Encode()
		if err != nil {
			r.log.Error("An incident cannot be stored", "id", in.ID, "err", err)
			continue
		}
		encoded = append(encoded, store.Incident{ID: in.ID, Start: in.Start, Last: in.Last, Open: in.Open(), VMs: in.VMs(), Data: data})
	}
	return encoded
}

// missing prepares those of some incidents, found in stored history, that the store does not have in any form.
func (r *recorder) missing(ctx context.Context, found []incident.Incident) store.Findings {
	if len(found) == 0 {
		return store.Findings{}
	}
	stored, err := storedIncidents(ctx, r.store, incident.Filter{From: found[0].Start})
	if err != nil {
		return store.Findings{}
	}
	found = slices.DeleteFunc(found, func(in incident.Incident) bool {
		return slices.ContainsFunc(stored, func(old incident.Incident) bool {
			if old.ID == in.ID {
				return old.Last.After(in.Last) || !old.Open() && old.Last.Equal(in.Last)
			}
			return !old.Start.After(in.Last) && !in.Start.After(old.Last) && slices.ContainsFunc(in.Services, old.Affects)
		})
	})
	return r.store.PrepareFindings(store.Interval{}, time.Time{}, nil, r.encode(found))
}

// storedIncidents decodes as few as it can, since that is most of the work.
func storedIncidents(ctx context.Context, st *store.Store, f incident.Filter) (list []incident.Incident, err error) {
	err = st.Incidents(ctx, f.From, f.To, func(listed []store.Listed) error {
		for _, l := range slices.Backward(listed) {
			if !f.MayPick(l.ID, l.VMs) || f.Latest > 0 && len(list) == f.Latest {
				continue
			}
			data, errRead := l.Read()
			in, errDecode := incident.Decode(data)
			if err := cmp.Or(errRead, errDecode); err != nil {
				return err
			}
			if in = in.Renamed(l.Renamed); f.Picks(in) {
				list = append(list, in)
			}
		}
		return nil
	})
	slices.Reverse(list)
	return list, err
}

// resume takes note of the incidents that were logged before a restart.
func (r *recorder) resume(stored []incident.Incident) {
	r.logged = map[string]blame{}
	for _, in := range stored {
		if in.Open() {
			r.logged[in.ID] = blameOf(in)
		}
	}
}

// logChanges says when an incident opens, gets another cause, and ends.
func (r *recorder) logChanges(incidents []incident.Incident) {
	open := make(map[string]blame, len(incidents))
	for _, in := range incidents {
		before, known := r.logged[in.ID]
		say := func(message string, more ...slog.Attr) {
			r.log.LogAttrs(context.Background(), slog.LevelInfo, message, append([]slog.Attr{
				slog.String("id", in.ID), slog.String("services", strings.Join(in.Services, ",")), slog.String("summary", in.Summary),
				slog.String("vm", in.Cause().VM), slog.String("kind", string(in.Cause().Kind)), slog.String("cause", in.Cause().Text),
			}, more...)...)
		}
		switch {
		case !in.Open():
			say("An incident has ended", slog.Time("start", in.Start), slog.Time("end", *in.End))
			continue
		case !known:
			say("An incident has opened", slog.Time("start", in.Start))
		case before != blameOf(in):
			say("An incident has another cause")
		}
		open[in.ID] = blameOf(in)
	}
	r.logged = open
}
