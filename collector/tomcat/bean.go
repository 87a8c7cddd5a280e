package tomcat

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"qosd/collector/source"
	"qosd/collector/tomcat/mbean"
)

// maxBeans is the most that one query may match.
const maxBeans = 10_000

// query asks for some attributes of the beans that match a name.
type query struct {
	name       string
	attributes []string // "attribute", or "attribute.key" for a part of a composite
	// whole says that the beans hold no secret, so jmxproxy may list all their attributes.
	whole bool
}

// bean is one match, with the text of each attribute of its query.
type bean struct {
	name   mbean.Name
	query  *query
	values []string
}

func newBean(name mbean.Name, q *query) bean {
	return bean{name: name, query: q, values: make([]string, len(q.attributes))}
}

func (b bean) text(attribute string) string {
	if i := slices.Index(b.query.attributes, attribute); i >= 0 {
		return b.values[i]
	}
	return ""
}

// number returns NaN for an attribute that is absent or not a number.
func (b bean) number(attribute string) float64 {
	text := b.text(attribute)
	switch text {
	case "":
		return math.NaN()
	case "true":
		return 1
	case "false":
		return 0
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(v) <= 1<<64 {
		return v
	}
	return math.NaN()
}

// sum adds up the values that are numbers. It is NaN if none is.
func sum(beans []bean, value func(bean) float64) float64 {
	total, found := 0.0, false
	for _, b := range beans {
		if v := value(b); !math.IsNaN(v) {
			total, found = total+v, true
		}
	}
	if !found {
		return math.NaN()
	}
	return total
}

func splitAttribute(attribute string) (name, key string) {
	name, key, _ = strings.Cut(attribute, ".")
	return name, key
}

// answers holds the beans of each query, and why some have none.
type answers struct {
	beans    map[*query][]bean
	refusals map[*query]string // not for a mere lack of matches
	at       map[*query]time.Time
}

// mark notes that a query was answered just now.
func (a answers) mark(q *query) { a.at[q] = time.Now() }

func newAnswers() answers {
	return answers{beans: map[*query][]bean{}, refusals: map[*query]string{}, at: map[*query]time.Time{}}
}

// protocol reads beans, in the order of the queries.
type protocol interface {
	// read also returns how many HTTP requests it made.
	read(ctx context.Context, queries []*query) (answers, int, error)
}

// queries are what is asked of every Tomcat, in any JMX domain.
type queries struct {
	requests, requestsAgain, servlets, open, modules, pools, executors, connectors query
	dataSources, runtime, memory, collectors                                       query
}

func newQueries() *queries {
	listed := func(name string, attributes ...string) query { return query{name, attributes, true} }
	requests := listed("*:type=RequestProcessor,*", "stage", "currentUri", "requestProcessingTime")
	return &queries{
		requests: requests, requestsAgain: requests,
		servlets:    listed("*:j2eeType=Servlet,*", "requestCount", "errorCount", "processingTime", "countAllocated", "servletClass"),
		open:        listed("*:j2eeType=Servlet,*", "countAllocated"),
		modules:     listed("*:j2eeType=WebModule,*", "stateName", "startTime"),
		pools:       listed("*:type=ThreadPool,name=*", "currentThreadsBusy", "maxThreads", "connectionCount"),
		executors:   listed("*:type=Executor,*", "activeCount", "maxThreads", "queueSize"),
		connectors:  listed("*:type=GlobalRequestProcessor,*", "requestCount"),
		collectors:  listed("java.lang:type=GarbageCollector,*", "CollectionTime"),
		memory:      listed("java.lang:type=Memory", "HeapMemoryUsage.used", "HeapMemoryUsage.max"),
		runtime:     query{name: runtimeName, attributes: []string{"StartTime"}},
		dataSources: query{name: dataSourcePattern, attributes: []string{"numActive", "maxTotal", "maxActive"}},
	}
}

const (
	dataSourcePattern = "*:type=DataSource,*"
	runtimeName       = "java.lang:type=Runtime"
)

func tooMany(q *query, limit int) error {
	return &source.Fault{
		Problem: fmt.Sprintf("more than %d MBeans match %s", limit, q.name),
		Advice:  "qosd does not read a server this large. Check that it is not leaking MBeans.",
	}
}
