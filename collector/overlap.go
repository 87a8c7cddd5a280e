package collector

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"qosd/collector/servlet"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

// overlap is two endpoints of one Java server that count the same requests: one
// by servlet and one by route. The routes are kept, since they have percentiles
// and true status codes. Otherwise the VM's load would be counted twice.
type overlap struct {
	guest    *guest
	byRoute  *worker
	routes   *description // from the latest reading that had services, so a failed scrape changes nothing
	servlets *description
}

// overlapOf returns the overlap of a worker's servlets with the routes of another, if there is one.
func (g *guest) overlapOf(w *worker) (overlap, bool) {
	for _, other := range g.workers {
		servlets, routes := g.latest[w.id()], g.latest[other.id()]
		if servlets == nil || routes == nil || !servlets.ByServlet || !routes.ByJavaRoute || other.prefix() != w.prefix() {
			continue
		}
		for _, route := range routes.services {
			if g.settings.Services.Wants(w.prefix() + route) {
				return overlap{g, other, routes, servlets}, true
			}
		}
	}
	return overlap{}, false
}

// application returns how the names of the servlets behind the routes begin. Metrics
// that one web application serves cover it alone; an agent's cover the whole server.
func (o overlap) application() string {
	metricsPath := o.byRoute.endpoint.URL.Parsed().Path
	context, _, isActuator := strings.Cut(metricsPath, "/actuator/")
	if !isActuator {
		if context = path.Dir(metricsPath); context == "/" {
			return ""
		}
	}
	prefix := servlet.NewApp("Catalina", "//localhost"+context).Prefix
	for _, name := range o.servlets.services {
		if strings.HasPrefix(name, prefix) {
			return prefix
		}
	}
	return ""
}

// duplicates returns the servlets that are not to be services. One with the name of
// a route is already the same service, and one that the operator names stays.
func (o overlap) duplicates(w *worker) (names []string) {
	application, rules := o.application(), o.guest.settings
	for _, name := range o.servlets.services {
		service := w.prefix() + name
		named := slices.Contains(rules.Services.Include, settings.Glob(service)) ||
			slices.ContainsFunc(rules.VM.Objectives, func(o series.Objective) bool { return o.Service == service }) ||
			slices.ContainsFunc(w.tomcat.MBeans, func(m settings.MBean) bool { return m.Service == name })
		if strings.HasPrefix(name, application) && !o.routes.has(name) && !named {
			names = append(names, name)
		}
	}
	return names
}

// dropDuplicates takes the servlets that are also counted by route out of this interval's readings.
func (g *guest) dropDuplicates(outcomes []outcome) {
	for i, w := range g.workers {
		o, found := g.overlapOf(w)
		if !found || outcomes[i].reading == nil {
			continue
		}
		servlets, routes := outcomes[i].reading, outcomes[slices.Index(g.workers, o.byRoute)].reading
		var completed float64
		var stalled bool
		for _, name := range o.duplicates(w) {
			values := servlets.Services[name]
			completed += values[series.Throughput]
			stalled = stalled || values[series.Throughput] == 0 && values[series.ResponseTime] > 0 // which is then the age of its requests
			delete(servlets.Services, name)
			delete(g.modelled.active, w.prefix()+name)
		}
		if routes == nil {
			continue
		}
		routed := totalThroughput(routes)
		if stalled && completed+routed == 0 {
			// Only Tomcat knows the ages of open requests. To the routes, a hang looks like no traffic.
			for _, values := range routes.Services {
				values[series.Availability] = 0
			}
		}
		if servlets.Warning == nil && completed > 2*routed+1 {
			servlets.Warning = &source.Fault{
				Problem: fmt.Sprintf("the servlets are left out for the routes of %s, which count under half of their requests", o.byRoute.endpoint.URL.Parsed().Host),
				Advice:  "Give each servlet that the routes miss an objective. If that endpoint is another server, give it a name.",
			}
		}
	}
}

func totalThroughput(r *source.Reading) (total float64) {
	for _, values := range r.Services {
		total += values[series.Throughput]
	}
	return total
}
