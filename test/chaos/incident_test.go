//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/internal/incident"
)

func get[T any](d *daemon, path string, into *T) {
	d.t.Helper()
	reply, err := http.Get(d.url + "/api/v1/" + path)
	check(d.t, err)
	defer reply.Body.Close()
	check(d.t, json.NewDecoder(reply.Body).Decode(into))
}

func (d *daemon) incidents() []incident.Incident {
	var list incident.List
	get(d, "incidents", &list)
	return list.Incidents
}

// forecasts returns those that the chart draws, by time.
func (d *daemon) forecasts() map[int64]float64 {
	var chart struct {
		QoS []struct {
			Time     []int64
			Forecast []*float64
		}
	}
	get(d, "history?service=web/shop/Cart", &chart)
	drawn := map[int64]float64{}
	for i, v := range chart.QoS[0].Forecast {
		if v != nil {
			drawn[chart.QoS[0].Time[i]] = *v
		}
	}
	return drawn
}

func TestAKillLosesNeitherAnIncidentNorItsChart(t *testing.T) {
	var requests, millis, each atomic.Int64
	each.Store(20)
	tomcat := httptest.NewServer(tomcattest.Handler(func() tomcattest.State {
		return tomcattest.State{Started: 1, Deployed: 1, Servlets: []tomcattest.Servlet{
			{App: "shop", Name: "Cart", Requests: requests.Add(100), Millis: millis.Add(100 * each.Load())},
		}}
	}))
	t.Cleanup(tomcat.Close)
	libvirt := must(libvirttest.Start(func() libvirttest.State {
		return libvirttest.State{Domains: []libvirttest.Domain{{Name: "web", ID: 1}}}
	}))
	t.Cleanup(libvirt.Close)
	args := []string{"run", "--storage.path", t.TempDir(), "--config.file", configFile(t, fmt.Sprintf(
		"interval: 1s\nlibvirt: {uri: %q}\nobjectives: {response_time: 100ms}\nvms: {web: {jolokia: %q}}", libvirt.URI(), tomcat.URL+tomcattest.JolokiaPath))}

	d := start(t, args...).serving()
	d.rises("qosd_store_intervals", 8)
	each.Store(900)
	await(t, "an incident", func() bool { return len(d.incidents()) > 0 })
	opened, drawn := d.incidents()[0], d.forecasts()
	d.kill()

	d = start(t, args...).serving()
	d.rises("qosd_store_intervals", 3)
	if list := d.incidents(); len(list) != 1 || list[0].ID != opened.ID || !list[0].Open() || !list[0].Last.After(opened.Last) {
		t.Errorf("%+v became %+v", opened, list)
	}
	again := d.forecasts()
	for at, v := range drawn {
		if again[at] != v {
			t.Errorf("the forecast for %d was %v, and is %v", at, v, again[at])
		}
	}
	if len(drawn) < 5 {
		t.Errorf("only %d forecasts were drawn", len(drawn))
	}
	each.Store(20)
	await(t, "the incident to end", func() bool { return !d.incidents()[0].Open() })
}
