package tomcat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/collector/servlet"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
)

func readJolokia(t *testing.T, origin string, h http.HandlerFunc) (*source.Reading, error) {
	t.Helper()
	target := settings.Tomcat{Origin: origin}
	target.URL = sourcetest.Serve(t, h) + tomcattest.JolokiaPath
	s := NewJolokia(target, settings.Credentials{}, interval)
	defer s.Close()
	return s.Read(t.Context())
}

func TestJolokiasRefusalIsShown(t *testing.T) {
	const refusal = `{"error":"java.lang.Exception : Origin null is not allowed\n\tat org.jolokia","status":403}`
	for _, reply := range []string{refusal, "[" + strings.Repeat(refusal+",", len(jolokiaAt("").full)-1) + refusal + "]"} {
		agent := func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Origin") != "http://qosd" {
				_, _ = io.WriteString(w, reply)
				return
			}
			tomcattest.Handler(func() tomcattest.State { return tomcattest.State{} }).ServeHTTP(w, r)
		}
		_, err := readJolokia(t, "", agent)
		sourcetest.WantFault(t, err, "Origin null is not allowed (status 403)", "set origin")
		if _, err := readJolokia(t, "http://qosd", agent); err != nil {
			t.Error(err)
		}
	}
}

func TestJolokiaIsAskedOnceForNamedAttributes(t *testing.T) {
	var requests atomic.Int32
	_, err := readJolokia(t, "", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		var reads []struct{ Attribute []string }
		if err := json.NewDecoder(r.Body).Decode(&reads); err != nil || r.Method != http.MethodPost {
			t.Errorf("%s: %v", r.Method, err)
		}
		for _, read := range reads {
			if n := len(read.Attribute); n == 0 || n > 5 {
				t.Errorf("asked for %v", read.Attribute)
			}
		}
		_, _ = io.WriteString(w, "<html>")
	})
	sourcetest.WantFault(t, err, "not Jolokia's")
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestJolokiaVersions(t *testing.T) {
	q := &query{name: "*:j2eeType=Servlet,*", attributes: []string{"requestCount", "errorCount"}}
	for version, reply := range map[string]string{
		"1.x": `[{"request":{"mbean":"*:j2eeType=Servlet,*"},"value":{"Catalina:WebModule=\/\/localhost\/a,j2eeType=Servlet,name=\"b,c\"":` +
			`{"errorCount":"ERROR: No such attribute","requestCount":4294967299}},"timestamp":1,"status":200}]`,
		"2.x, no echo, longs as strings": `[{"status":200,"value":{"Catalina:name=\"b,c\",j2eeType=Servlet,WebModule=//localhost/a":` +
			`{"requestCount":"4294967299","errorCount":{".error":true}}}}]`,
	} {
		a, err := parseJolokia([]byte(reply), []*query{q}, source.Excerpt)
		if err != nil || len(a.beans[q]) != 1 {
			t.Fatalf("%s: %v, %v", version, a, err)
		}
		if b := a.beans[q][0]; b.name.Key("name") != "b,c" || b.name.Key("WebModule") != "//localhost/a" || !slices.Equal(b.values, []string{"4294967299", ""}) {
			t.Errorf("%s: %+v", version, b)
		}
	}
}

const listing = "OK - Number of results: 2\n\n" +
	"Name: d:type=A\r\nnote: one\\n\n used: 9\r\nName: Linux\r\nlist: Array[int] of length 1\n\tused: 8\r\nHeap: {max=-1, used=4}\r\nused: 1\r\n\r\n" +
	"Name: d:type=B\r\nused: 2\r\n\r\n"

func TestListing(t *testing.T) {
	q := &query{attributes: []string{"used", "Heap.used"}}
	beans, err := parseListing(listing, q, source.Excerpt)
	if err != nil || len(beans) != 2 || !slices.Equal(beans[0].values, []string{"1", "4"}) || !slices.Equal(beans[1].values, []string{"2", ""}) {
		t.Errorf("got %+v, %v", beans, err)
	}
	_, err = parseListing("Error - java.lang.Oops\n\tat a.b", q, source.Excerpt)
	sourcetest.WantFault(t, err, "jmxproxy failed: Error - java.lang.Oops\n")
}

// interpretJolokia reads the nth of a run of replies, given by query.
func interpretJolokia(t *testing.T, s *Source, n int, values map[*query]string) *source.Reading {
	t.Helper()
	var items []string
	for _, q := range s.full {
		items = append(items, `{"status":200,"value":{`+values[q]+`}}`)
	}
	a, err := parseJolokia([]byte("["+strings.Join(items, ",")+"]"), s.full, source.Excerpt)
	if err != nil {
		t.Fatal(err)
	}
	a.at[&s.queries.servlets] = time.Unix(30*int64(n), 0)
	return s.interpret(a)
}

func jolokiaAt(path string) *Source {
	return NewJolokia(settings.Tomcat{Endpoint: settings.Endpoint{URL: settings.URL("http://guest" + path)}}, settings.Credentials{}, interval)
}

func TestWhichThreadsAreTheApplications(t *testing.T) {
	const ours = `"C:type=RequestProcessor,worker=\"a\",name=1":{"stage":3,"currentUri":"/jolokia/"}`
	const theirs = `,"C:type=RequestProcessor,worker=\"a\",name=2":{"stage":3,"currentUri":"/shop/"}`
	pool := func(name, busy, limit string) string {
		return `"` + name + `,type=ThreadPool":{"currentThreadsBusy":` + busy + `,"maxThreads":` + limit + `,"connectionCount":15}`
	}
	for _, tc := range []struct {
		name, requests, pools, connectors string
		want                              source.Values
	}{
		{"one connector", ours, pool("C:name=a", "4", "200"), "", source.Values{"threads": 3, "threads_limit": 200, "queue": 0}},
		{"a small one for us", ours, pool("C:name=a", "1", "4") + "," + pool("C:name=b", "10", "10"), "", source.Values{"threads": 10, "threads_limit": 10, "queue": 4}},
		{"another engine for us", ours, pool("qosd:name=a", "1", "4") + "," + pool("C:name=b", "1", "2"), "", source.Values{"threads": 1, "threads_limit": 2}},
		{"a small one that is shared", ours + theirs, pool("C:name=a", "2", "4") + "," + pool("C:name=b", "1", "10"), "", source.Values{"threads": 2, "threads_limit": 14}},
		{"one never used", ours, pool("C:name=a", "2", "200") + "," + pool("C:name=ajp", "0", "200"), `"C:name=ajp":{"requestCount":0}`, source.Values{"threads": 1, "threads_limit": 200}},
		{"virtual threads", ours + theirs, pool("C:name=a", "-1", "-1"), "", source.Values{"threads": 1, "threads_limit": unknown}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := jolokiaAt("/jolokia")
			r := interpretJolokia(t, s, 0, map[*query]string{&s.queries.requests: tc.requests, &s.queries.pools: tc.pools, &s.queries.connectors: tc.connectors})
			sourcetest.Want(t, r.VM, tc.want)
		})
	}
}

func TestOwnPollsThroughTheApplicationsServlet(t *testing.T) {
	s := jolokiaAt("/actuator/jolokia")
	var r *source.Reading
	for i, count := range []string{"100", "135"} {
		s.polls = 5
		r = interpretJolokia(t, s, i, map[*query]string{
			&s.queries.requests: `"Tomcat:type=RequestProcessor,worker=a,name=1":{"stage":3,"currentUri":"/actuator/jolokia/"}`,
			&s.queries.servlets: `"Tomcat:WebModule=//localhost/,name=dispatcherServlet":{"requestCount":` + count + `,"errorCount":0,"processingTime":0}`,
		})
	}
	sourcetest.Want(t, r.Services["ROOT/dispatcherServlet"], source.Values{"workload": 1})
}

func TestRequestsThatEndDuringABulkRequestHaveEnded(t *testing.T) {
	const ours = `"C:type=RequestProcessor,worker=a,name=0":{"stage":3,"currentUri":"/jolokia/"}`
	s := jolokiaAt("/jolokia")
	read := func(n, requests, millis, listedFirst int) source.Values {
		first := ours
		for i := range listedFirst {
			first += fmt.Sprintf(`,"C:type=RequestProcessor,worker=a,name=%d":{"stage":3,"currentUri":"/shop/cart","requestProcessingTime":400}`, i+1)
		}
		return interpretJolokia(t, s, n, map[*query]string{
			&s.queries.requests: first, &s.queries.requestsAgain: ours,
			&s.queries.servlets: fmt.Sprintf(`"Catalina:WebModule=//localhost/shop,name=cart":{"requestCount":%d,"errorCount":0,"processingTime":%d}`, requests, millis),
		}).Services["shop/cart"]
	}
	read(0, 0, 0, 0)
	read(1, 10, 1000, 0)
	sourcetest.Want(t, read(2, 14, 3000, 3), source.Values{"throughput": 4.0 / 30, "response_time": 0.5})
}

func TestAnOldRequestInBothListingsIsOneRequest(t *testing.T) {
	listing := func(age float64) load {
		return load{Activity: servlet.Activity{Requests: []servlet.Request{{Age: age}}}, slots: []slot{{}}}
	}
	for _, tc := range []struct {
		first, second float64
		same          bool
	}{{20, 20.1, true}, {20, 20, true}, {20, 0.05, false}, {0.01, 0.05, false}} {
		l := listing(tc.first)
		if l.compare(listing(tc.second), 0.1); l.Requests[0].Unsure == tc.same {
			t.Errorf("%+v: got %+v", tc, l.Activity)
		}
	}
}

func FuzzJolokia(f *testing.F) {
	reply := func(requests int64) []byte {
		w := httptest.NewRecorder()
		tomcattest.Handler(func() tomcattest.State {
			return tomcattest.State{
				Servlets: []tomcattest.Servlet{{App: "a", Name: "b", Requests: requests, Millis: requests}, {App: "a", Name: "c", Requests: requests}},
				Requests: []tomcattest.Request{{Path: "/a/x", Age: time.Minute}}, PoolSize: 1,
			}
		}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/jolokia/", strings.NewReader(string(bulkRequest(jolokiaAt("").full)))))
		return w.Body.Bytes()
	}
	f.Add(reply(1), reply(9))
	f.Add([]byte(`{"error":"x","status":403}`), []byte("[]"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		s := jolokiaAt("/jolokia")
		for i, reply := range [][]byte{first, second, second} {
			if a, err := parseJolokia(reply, s.full, source.Excerpt); err == nil {
				a.at[&s.queries.servlets] = time.Unix(30*int64(i), 0)
				sourcetest.WantSane(t, s.interpret(a))
			}
		}
	})
}

func FuzzJMXProxy(f *testing.F) {
	f.Add(listing)
	f.Add("OK - Attribute get 'a:b=c' - d = 5\n")
	f.Fuzz(func(t *testing.T, reply string) {
		beans, _ := parseListing(reply, &query{attributes: []string{"used", "Heap.used"}}, source.Excerpt)
		if len(beans) > strings.Count(reply, "Name: ") || !strings.Contains(reply, parseAttribute(reply)) {
			t.Errorf("made something up: %v", beans)
		}
	})
}
