package servlet

import (
	"math"
	"strings"
	"unicode"

	"qosd/collector/source"
)

// How much of a request's path is looked at.
const (
	maxPath     = 512
	maxSegments = 6
)

// App is a web application.
type App struct {
	Path   string // of its URLs: "/shop", or "" for the root
	Prefix string // of its services' names: "shop/"
}

// NewApp reads the name of a WebModule, such as "//localhost/shop##2". The
// version and the usual host and JMX domain are left out of service names.
func NewApp(domain, module string) App {
	module, _, _ = strings.Cut(strings.TrimPrefix(module, "//"), "##")
	host, context, _ := strings.Cut(module, "/")
	app := App{Path: "/" + context, Prefix: context}
	if context == "" {
		app = App{Prefix: "ROOT"}
	}
	if host != "localhost" {
		app.Prefix = host + "/" + app.Prefix
	}
	if domain != "Catalina" && domain != "Tomcat" {
		app.Prefix = domain + "/" + app.Prefix
	}
	app.Prefix = source.ServiceName(app.Prefix) + "/"
	return app
}

// Monitoring reports whether the servlet is one through which JMX is read.
func (c Counters) Monitoring() bool {
	return strings.HasPrefix(c.Class, "org.jolokia.") || strings.HasPrefix(c.Class, "org.apache.catalina.manager.") ||
		c.App.Path == "/jolokia" || c.Name == "JMXProxy"
}

// app finds the servlets of the applications at one URL path. JMX does not
// expose servlet mappings as attributes, so it goes by names.
type app struct {
	servlets  []*state
	byWord    map[string]*state // nil for a word that several share
	used      []*state          // those that have had requests, except the one for static files
	ambiguous bool              // some request could not be traced
}

func (l *Tracker) index() {
	apps := map[string]*app{}
	for _, a := range l.servlets {
		p := apps[a.App.Path]
		if p == nil {
			old := l.apps[a.App.Path]
			p = &app{ambiguous: old != nil && old.ambiguous}
			apps[a.App.Path] = p
		}
		p.servlets = append(p.servlets, a)
		if a.Requests != 0 && a.Name != "default" {
			p.used = append(p.used, a)
		}
	}
	l.apps = apps
}

// named returns the servlet whose name, or else whose class, is like the word.
func (p *app) named(text string) *state {
	if p.byWord == nil {
		p.byWord = words(p.servlets, func(a *state) string { return a.Class })
		for w, a := range words(p.servlets, func(a *state) string { return a.Name }) {
			p.byWord[w] = a
		}
		delete(p.byWord, "")
	}
	return p.byWord[word(text)]
}

func words(servlets []*state, text func(*state) string) map[string]*state {
	m := make(map[string]*state, len(servlets))
	for _, a := range servlets {
		w := word(text(a))
		if _, taken := m[w]; taken {
			a = nil
		}
		m[w] = a
	}
	return m
}

// word reduces "view-item" and "org.shop.ViewItemServlet" to "viewitem".
func word(s string) string {
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s[strings.LastIndexByte(s, '.')+1:]), "servlet")
}

// trace returns the servlet that serves a path, if that can be told, and its
// application, if there is one.
func (l *Tracker) trace(path string) (*state, *app) {
	path = path[:min(len(path), maxPath)]
	longest := ""
	for prefix := range l.options.Paths {
		if len(prefix) > len(longest) && strings.HasPrefix(path, prefix) {
			longest = prefix
		}
	}
	if a := l.servlets[l.options.Paths[longest]]; a != nil {
		return a, l.apps[a.App.Path]
	}
	path, _, _ = strings.Cut(path, ";")
	context := path
	for l.apps[context] == nil {
		if context == "" {
			return nil, nil
		}
		context = context[:max(0, strings.LastIndexByte(context, '/'))]
	}
	p := l.apps[context]
	return p.trace(path[len(context):]), p
}

func (p *app) trace(path string) *state {
	segments := strings.SplitN(strings.TrimPrefix(path, "/"), "/", maxSegments+1)
	for _, segment := range segments[:min(len(segments), maxSegments)] {
		// The whole segment first, whose word is its extension, as in index.jsp.
		stem, _, _ := strings.Cut(segment, ".")
		for _, text := range []string{segment, stem} {
			if a := p.named(text); a != nil {
				return a
			}
		}
	}
	if len(p.used) == 1 {
		return p.used[0]
	}
	return nil
}

// Observe counts one reading of the threads that each servlet holds. It uses
// Counters.Open where servlets has it, and otherwise the paths of the requests.
// It never looks at the timers, which would give the models their answer.
func (l *Tracker) Observe(servlets []Counters, now Activity) {
	held := map[*state]float64{}
	for _, request := range now.Requests {
		if a, p := l.trace(request.Path); a != nil {
			held[a]++
			a.identified = true
		} else if p != nil {
			p.ambiguous = true
		}
	}
	told := merge(servlets)
	for service, a := range l.servlets {
		if c, ok := told[service]; ok && !math.IsNaN(c.Open) {
			a.threads.Add(c.Open)
		} else if now.Listed && !now.HTTP2 && (a.identified || !l.apps[a.App.Path].ambiguous) {
			a.threads.Add(held[a])
		}
	}
}
