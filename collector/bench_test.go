package collector

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"qosd/collector/settings"
	"qosd/collector/tomcat/tomcattest"
)

// BenchmarkTomcat measures one interval of one VM with 26 servlets: a reading
// and four polls. The server, whose time is included, repeats its first replies.
func BenchmarkTomcat(b *testing.B) {
	var state tomcattest.State
	for i := range 26 {
		name := fmt.Sprint("servlet", i)
		state.Servlets = append(state.Servlets, tomcattest.Servlet{App: "shop", Name: name, Requests: 1e6, Millis: 1e8})
		state.Requests = append(state.Requests, tomcattest.Request{Path: "/shop/" + name})
	}
	replies := map[string][]byte{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key := r.URL.RawQuery + string(body)
		if replies[key] == nil {
			reply := httptest.NewRecorder()
			r.Body = io.NopCloser(bytes.NewReader(body))
			tomcattest.Handler(func() tomcattest.State { return state }).ServeHTTP(reply, r)
			replies[key] = reply.Body.Bytes()
		}
		_, _ = w.Write(replies[key])
	}))
	defer server.Close()
	for kind, path := range map[string]string{"jolokia": tomcattest.JolokiaPath, "jmxproxy": tomcattest.JMXProxyPath} {
		b.Run(kind, func(b *testing.B) {
			p := spec{kind: kind, tomcat: settings.Tomcat{Endpoint: settings.Endpoint{URL: settings.URL(server.URL + path)}}}.open(time.Millisecond)
			defer p.Close()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Read(b.Context()); err != nil {
					b.Fatal(err)
				}
				for range 4 {
					p.Poll(b.Context())
				}
			}
		})
	}
}
