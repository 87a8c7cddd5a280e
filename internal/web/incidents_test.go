package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

// twoIncidents is a host on which vm/shop was starved from step 150 to 159, and vm/cart is since step 190.
func twoIncidents() (all []*snapshot.Snapshot) {
	for step := range 200 {
		s := webtest.Named(step, "vm/shop", "vm/cart", "noisy/job")
		s.Sample.Values["noisy/cpu"] = 0.04
		webtest.Starve(s, "vm/shop", 150, 159)
		webtest.Starve(s, "vm/cart", 190, 500)
		all = append(all, s)
	}
	return all
}

func span(from, to int) string {
	return fmt.Sprintf("from=%d&to=%d", webtest.Time(from).Unix(), webtest.Time(to).Unix())
}

func TestIncidentsAreFoundByTimeServiceAndID(t *testing.T) {
	s := serving(t, twoIncidents()...)
	for query, want := range map[string][]string{
		"": {"at-150", "at-190"}, span(0, 150): {"at-150"}, span(160, 189): nil, "from=1h": {"at-190"},
		"service=vm/shop": {"at-150"}, "limit=1": {"at-190"},
	} {
		var got []string
		for _, in := range get[incident.List](t, s, "incidents?"+query).Incidents {
			got = append(got, in.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
	if in := get[incident.Incident](t, s, "incident?id=at-150"); in.Open() || in.Cause().VM != "noisy" {
		t.Errorf("got %+v", in)
	}
}

func TestAStoreThatCannotBeReadIsNotTheAskersFault(t *testing.T) {
	s := serving(t, twoIncidents()[199])
	s.options.Incidents = func(context.Context, incident.Filter) ([]incident.Incident, error) {
		return nil, errors.New("bad checksum")
	}
	for path, want := range map[string]int{"incidents": 500, "incident?id=at-190": 200, "status": 200} {
		if got := request(s, "GET", api.Prefix+path).Code; got != want {
			t.Errorf("%s: got status %d, want %d", path, got, want)
		}
	}
}

func TestStatusSaysSinceWhenAndWhy(t *testing.T) {
	status := get[api.Status](t, serving(t, twoIncidents()...), "status")
	worst, other := status.Services[0], status.Services[1]
	if worst.ID != "vm/cart" || !worst.Since.Equal(webtest.Time(190)) || worst.Cause == nil || worst.Cause.Kind != incident.Neighbour || len(status.Incidents) != 1 {
		t.Errorf("got %+v", worst)
	}
	if other.Incident != "" || other.Cause != nil || len(other.Trend) != 30 {
		t.Errorf("got %+v, want no incident, and a whole trend from the store", other)
	}
}

func TestHistoryListsIncidentsAsEpisodes(t *testing.T) {
	track := get[api.History](t, serving(t, twoIncidents()...), "history?service=vm/shop").QoS[0]
	if len(track.Time) != 200 || len(track.Episodes) != 1 {
		t.Fatalf("got %d intervals and %+v", len(track.Time), track.Episodes)
	}
	e := track.Episodes[0]
	if e.Start != webtest.Time(150).Unix() || e.End != webtest.Time(159).Unix() || !e.Anomaly || e.Measured != 0.347 || e.Causes[0].Primitive != "noisy/cpu" {
		t.Errorf("got %+v", e)
	}
}

func TestExplainReadsItsWindowFromTheStore(t *testing.T) {
	s := serving(t, twoIncidents()...)
	causes := get[incident.Explanation](t, s, "explain?service=vm/shop&"+span(150, 159)).Causes
	if len(causes) == 0 || causes[0].VM != "noisy" || causes[0].Kind != incident.Neighbour {
		t.Errorf("got %+v", causes)
	}
	for query, want := range map[string]int{span(-20, -10): 400, span(150, 159) + "&service=no/such": 404} {
		if got := request(s, "GET", api.Prefix+"explain?"+query).Code; got != want {
			t.Errorf("%s: got status %d, want %d", query, got, want)
		}
	}
}
