package convention

import (
	"cmp"
	"math"

	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

// addServlets reads Tomcat's own counters from jmx_exporter, with its example rules or with none.
func (p *Plan) addServlets(x index) {
	find := func(attribute string) *metric {
		return x.first("tomcat_servlet_"+attribute+"_total", "tomcat_servlet_"+attribute, "catalina_servlet_"+attribute, "catalina_servlet_"+attribute+"_total")
	}
	if p.servlets = find("requestcount"); p.servlets == nil {
		return
	}
	for i, attribute := range []string{"requestcount", "errorcount", "processingtime"} {
		p.add(find(attribute), true, []string{"module", "webmodule", "servlet", "name"}, func(m *Meter, l labels) *Slot {
			if c := m.servlets.find(servletKey{cmp.Or(l("module"), l("webmodule")), cmp.Or(l("servlet"), l("name"))}); c != nil {
				return &c.rises[i]
			}
			return nil
		})
	}
	p.add(x.first("tomcat_requestcount_total", "tomcat_requestcount"), true, nil, func(m *Meter, _ labels) *Slot { return &m.servlets.connectors })
}

type servletKey struct{ module, name string }

// servletCounters turns the rises of a servlet's counters back into the totals that a servlet.Tracker takes.
type servletCounters struct {
	rises  [3]Slot // requests, errors and milliseconds
	totals servlet.Counters
}

// servlets passes jmx_exporter's counters to a servlet.Tracker, as when they are read over JMX.
type servlets struct {
	all        map[servletKey]*servletCounters
	tracker    *servlet.Tracker
	connectors Slot // requests that the listed connectors served
}

// find returns nil for a servlet through which JMX is read.
func (s *servlets) find(key servletKey) *servletCounters {
	if s.all[key] == nil {
		c := servlet.Counters{App: servlet.NewApp("Catalina", key.module), Name: key.name, Open: math.NaN()}
		if c.Name == "" || c.Monitoring() {
			return nil
		}
		s.all[key] = &servletCounters{totals: c}
	}
	return s.all[key]
}

func (s *servlets) report(r *source.Reading, span float64, now servlet.Activity) {
	var counters []servlet.Counters
	var arrived, seconds float64
	for _, c := range s.all {
		requests, errors, millis := c.rises[0].take(), c.rises[1].take(), c.rises[2].take()
		if requests.lines == 0 {
			continue
		}
		if math.IsNaN(requests.sum + errors.sum + millis.sum) {
			c.totals.Epoch++
		} else {
			c.totals.Requests, c.totals.Errors, c.totals.Millis = c.totals.Requests+requests.sum, c.totals.Errors+errors.sum, c.totals.Millis+millis.sum
			arrived, seconds = arrived+requests.sum, seconds+millis.sum/1000
		}
		totals := c.totals
		if errors.lines == 0 {
			totals.Errors = math.NaN()
		}
		if millis.lines == 0 {
			totals.Millis = math.NaN()
		}
		counters = append(counters, totals)
	}
	// The example rules match no connector with a third part in its name, such as https-jsse-nio-8443.
	listed := s.connectors.take()
	if busy, ok := r.VM[series.Threads]; ok && busy == 0 && arrived >= 10 && (listed.value() < arrived/2 || listed.lines == 0 && seconds/span >= 2) {
		delete(r.VM, series.Threads)
		delete(r.VM, series.ThreadsLimit)
		now.Busy, now.Limit = math.NaN(), math.NaN()
		r.Warning = &source.Fault{
			Problem: "the connector that serves the requests is not among the metrics, so threads and stalls are unknown",
			Advice:  "Give jmx_exporter the rules in /usr/share/qosd/tomcat/jmx_exporter.yml.",
		}
	}
	s.tracker.EndInterval(r, span, counters, now, servlet.Polls{})
}
