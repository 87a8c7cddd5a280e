// Package tomcattest is a fake Tomcat for tests and benchmarks. It serves the
// caller's counters through Jolokia and jmxproxy.
package tomcattest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"qosd/collector/tomcat/mbean"
)

// Password is that of the database pool, which a client must never be sent.
const Password = "pool-secret"

// State is what the server holds at one moment.
type State struct {
	Domain  string // of Tomcat's beans; Catalina if empty
	Tomcat9 bool   // servlets have countAllocated
	Started int64  // the JVM's start time

	Servlets []Servlet
	Deployed int64    // the start time of every application
	Stopped  []string // applications, such as "shop"

	Requests   []Request // those being served, without the client's own
	MaxThreads int       // of the executor; 200 if zero
	Queue      int
	Virtual    bool  // the applications' connector has virtual threads, and there is no executor
	Streams    int   // requests being served over HTTP/2, which are not listed
	Finished   int64 // over HTTP/2, which the connector speaks only if this is not zero

	Heap, HeapMax, GCMillis int64
	Connections, PoolSize   int // there is a database pool if PoolSize is not zero

	Extra []Bean
}

// Servlet holds a servlet's totals. Its service is App/Name.
type Servlet struct {
	App, Name                string
	Requests, Errors, Millis int64
	Open                     int // Tomcat 9's countAllocated
}

// Request holds a thread. A servlet's own path is /App/Name.
type Request struct {
	Path string
	Age  time.Duration
}

// Bean is an MBean. A value is a number, a string or a map[string]int64.
type Bean struct {
	Name       string
	Attributes map[string]any
}

// beans lists what may match a pattern while a request for ownPath is served.
func (s State) beans(pattern mbean.Name, ownPath string) []Bean {
	domain := cmp.Or(s.Domain, "Catalina")
	var beans []Bean
	add := func(name string, attributes map[string]any) {
		if !strings.HasPrefix(name, "java.lang:") {
			name = domain + ":" + name
		}
		beans = append(beans, Bean{name, attributes})
	}
	switch cmp.Or(pattern.Key("j2eeType"), pattern.Key("type")) {
	case "Servlet":
		s.addServlets(add)
	case "WebModule":
		s.addModules(add)
	case "RequestProcessor":
		s.addRequests(add, ownPath)
	default:
		s.addOthers(add)
	}
	return append(beans, s.Extra...)
}

type adder func(name string, attributes map[string]any)

func (s State) addServlets(add adder) {
	for _, v := range s.Servlets {
		attributes := map[string]any{"requestCount": v.Requests, "errorCount": v.Errors, "processingTime": v.Millis, "servletClass": "Handler"}
		if s.Tomcat9 {
			attributes["countAllocated"] = v.Open
		}
		if strings.ContainsAny(v.Name, ",=:\"*?\n") {
			v.Name = mbean.Quote(v.Name)
		}
		add("j2eeType=Servlet,WebModule=//localhost/"+v.App+",name="+v.Name+",J2EEApplication=none,J2EEServer=none", attributes)
	}
}

func (s State) addModules(add adder) {
	seen := map[string]bool{}
	module := func(app, state string, started int64) {
		if !seen[app] {
			seen[app] = true
			add("j2eeType=WebModule,name=//localhost/"+app+",J2EEApplication=none,J2EEServer=none", map[string]any{"stateName": state, "startTime": started})
		}
	}
	for _, app := range s.Stopped {
		module(app, "STOPPED", 0)
	}
	for _, v := range s.Servlets {
		module(v.App, "STARTED", s.Deployed)
	}
}

func (s State) addRequests(add adder, ownPath string) {
	name := func(port, i int) string {
		return fmt.Sprintf(`type=RequestProcessor,worker="http-nio-%d",name=HttpRequest%d`, port, i)
	}
	add(name(8778, 0), map[string]any{"stage": 3, "currentUri": ownPath, "requestProcessingTime": 0})
	for i := range max(len(s.Requests), 10) {
		attributes := map[string]any{"stage": 7, "currentUri": nil, "requestProcessingTime": 0}
		if i < len(s.Requests) {
			attributes = map[string]any{"stage": 3, "currentUri": s.Requests[i].Path, "requestProcessingTime": s.Requests[i].Age.Milliseconds()}
		}
		add(name(8080, i), attributes)
	}
}

// addOthers describes an executor for the applications, and a small connector
// for monitoring.
func (s State) addOthers(add adder) {
	if busy := len(s.Requests) + s.Streams; s.Virtual {
		add(`type=ThreadPool,name="http-nio-8080"`, map[string]any{"currentThreadsBusy": -1, "maxThreads": 200, "connectionCount": busy + 1})
	} else {
		add("type=Executor,name=pool", map[string]any{"activeCount": busy, "maxThreads": cmp.Or(s.MaxThreads, 200), "queueSize": s.Queue})
		add(`type=ThreadPool,name="http-nio-8080"`, map[string]any{"currentThreadsBusy": busy, "maxThreads": -1, "connectionCount": busy + s.Queue + 1})
	}
	if s.Finished != 0 {
		add(`type=GlobalRequestProcessor,name="http-nio-8080"`, map[string]any{"requestCount": 0})
		add(`name="http-nio-8080",type=GlobalRequestProcessor,Upgrade=h2c`, map[string]any{"requestCount": s.Finished})
	}
	add(`type=ThreadPool,name="http-nio-8778"`, map[string]any{"currentThreadsBusy": 1, "maxThreads": 2, "connectionCount": 2})
	add("java.lang:type=Runtime", map[string]any{"StartTime": s.Started})
	add("java.lang:type=Memory", map[string]any{"HeapMemoryUsage": map[string]int64{"used": s.Heap, "max": cmp.Or(s.HeapMax, -1)}})
	add("java.lang:type=GarbageCollector,name=G1 Young Generation", map[string]any{"CollectionTime": s.GCMillis})
	if s.PoolSize != 0 {
		const pool = `host=localhost,context=/shop,class=javax.sql.DataSource,name="jdbc/db"`
		add("type=Resource,resourcetype=Context,"+pool, map[string]any{"scope": "Shareable"})
		add("type=DataSource,"+pool, map[string]any{"numActive": s.Connections, "maxTotal": s.PoolSize, "password": Password})
	}
}

// match returns the beans that fit a name, judged by the keys that Tomcat uses.
func (s State) match(name, ownPath string) (matches []Bean, pattern bool, err error) {
	p, err := mbean.Parse(name)
	if err != nil {
		return nil, false, err
	}
	for _, b := range s.beans(p, ownPath) {
		n, _ := mbean.Parse(b.Name)
		fits := p.Domain == "*" || p.Domain == n.Domain
		for _, key := range []string{"type", "j2eeType", "name", "class", "host", "context"} {
			fits = fits && (p.Key(key) == n.Key(key) || p.Pattern && (p.Key(key) == "" || p.Key(key) == "*"))
		}
		if fits {
			matches = append(matches, b)
		}
	}
	return matches, p.Pattern, nil
}

// text writes a value as jmxproxy does.
func text(value any) string {
	composite, ok := value.(map[string]int64)
	if !ok {
		return fmt.Sprint(value)
	}
	var parts []string
	for key, v := range composite {
		parts = append(parts, key+"="+strconv.FormatInt(v, 10))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
