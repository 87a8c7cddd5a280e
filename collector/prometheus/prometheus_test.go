package prometheus

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

func TestRestartDropsTheInterval(t *testing.T) {
	for _, after := range []string{gauge(startTime, 2) + requests("/", 200, 500, 50), gauge(startTime, 1) + requests("/", 200, 5, 1)} {
		before := gauge(startTime, 1) + requests("/", 200, 100, 5)
		r := read(t, "", before+requests("/", 500, 1, 1), before+requests("/", 500, 2, 2), after)
		if values, ok := r.Services["ROOT"]; !ok || len(values) > 0 {
			t.Errorf("got %v", r.Services)
		}
		r = read(t, "", before+requests("/", 500, 1, 1), before+requests("/", 500, 2, 2), after, after)
		sourcetest.Want(t, r.Services["ROOT"], source.Values{"workload": 0})
	}
}

func TestLinesThatComeAndGo(t *testing.T) {
	good := func(n float64) string { return requests("/", 200, 50_000+20*n, 500+n) }
	bad := func(n float64) string { return requests("/", 500, 20*n, n) }
	for name, tc := range map[string]struct {
		replies                []string
		workload, availability float64
	}{
		"absent":                     {[]string{good(0) + bad(0), good(1) + bad(1), bad(2)}, unknown, unknown},
		"back":                       {[]string{good(0) + bad(0), bad(1), bad(2), good(3) + bad(3)}, unknown, unknown},
		"back for good":              {[]string{good(0) + bad(0), bad(1), good(2) + bad(2), good(3) + bad(3)}, 4, 0.5},
		"back after an empty reply":  {[]string{good(0), "", good(2)}, unknown, unknown},
		"absent from the first":      {[]string{bad(0), bad(1), good(2) + bad(2)}, unknown, unknown},
		"the first failures":         {[]string{good(0), good(1) + bad(1)}, 4, 0.5},
		"nothing but first failures": {[]string{good(0), good(100), good(100) + bad(100)}, 200, 0},
		"expired while idle":         {[]string{good(0) + bad(1), good(1) + bad(1), good(2)}, 2, 1},
		"given twice":                {[]string{good(0) + good(0), good(1) + good(1)}, 2, 1},
		"labels in another order":    {[]string{good(0), strings.ReplaceAll(good(1), `method="GET",status="200"`, `status="200",method="GET"`)}, 2, 1},
		"a missed reading":           {[]string{good(0), "{broken", good(3) + bad(1)}, unknown, 0.75},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Want(t, read(t, "", tc.replies...).Services["ROOT"], source.Values{"workload": tc.workload, "availability": tc.availability})
		})
	}
}

func TestSpellingsOfOneReply(t *testing.T) {
	for name, spell := range map[string]func(string) string{
		"Windows":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline":   strings.TrimSpace,
		"indented":          func(s string) string { return "  " + strings.ReplaceAll(s, "\n", "\n\t") },
		"timestamps":        func(s string) string { return strings.ReplaceAll(s, "\n", " 1700000000000\n") },
		"a type said twice": func(s string) string { return s + "# TYPE a gauge\na 1\n# TYPE a gauge\na{b=\"c\"} 1\n" },
		"other lines malformed": func(s string) string {
			return "# TYPE a Gauge\n\n  cache-size 1\nb{c=\"two\n\nlines\"} 1\nuptime_seconds 1,5\nd{e=\"open} 1\n" + s + "f null"
		},
		"quoted names": strings.NewReplacer(
			"http_server_requests_seconds_count{", `{"http.server.requests_seconds_count",`, "http_server_requests_seconds_sum{", `{"http.server.requests_seconds_sum",`).Replace,
	} {
		t.Run(name, func(t *testing.T) {
			r := steady(t, "", func(n float64) string { return spell(requests("/a", 200, 100*n, 5*n)) })
			sourcetest.Want(t, r.Services["a"], source.Values{"workload": 10, "response_time": 0.05})
		})
	}
}

func jobs(n float64) string {
	return gauge(`jobs_total{queue="mail",result="done"}`, 15*n) + gauge(`jobs_total{queue="mail",result="lost"}`, 5*n) +
		gauge(`jobs_total{queue="fax",result="lost"}`, 10*n) + gauge(`backlog{queue="mail"}`, 4) + gauge(`backlog{queue="fax"}`, 100) +
		summary("job_millis", `queue="mail"`, 20*n, 4000*n) + summary("job_millis", `queue="fax"`, 10*n, 9000*n) +
		"# TYPE keys_total gauge\nkeys_total 7\n# TYPE sent counter\n" + gauge("sent", 30*n)
}

func TestOperatorsMetrics(t *testing.T) {
	r := steady(t, `
preset: none
metrics:
- {metric: throughput, from: jobs_total, service_label: queue}
- {metric: availability, from: jobs_total, labels: {result: done}, per: jobs_total, service_label: queue}
- {metric: response_time, service: mail, from: job_millis_sum, labels: {queue: mail}, per: job_millis_count, scale: 0.001}
- {metric: lost, from: 'jobs_total{result!="done",queue=~"m.*"}', per: 'jobs_total{queue!~"f.."}'}
- {metric: backlog, from: backlog, labels: {queue: mail}}
- {metric: keys, from: keys_total}
- {metric: sent, from: sent}
- {metric: sent_ever, from: sent, counter: false}
- {metric: absent, from: typo}`, func(n float64) string { return jobs(n) + gauge(`jvm_memory_used_bytes{area="heap"}`, 5) })
	sourcetest.Want(t, r.Services["mail"], source.Values{"throughput": 2, "response_time": 0.2, "availability": 0.75})
	sourcetest.Want(t, r.Services["fax"], source.Values{"throughput": 1, "availability": 0})
	sourcetest.Want(t, r.VM, source.Values{"lost": 0.25, "backlog": 4, "keys": 7, "sent": 3, "sent_ever": 60, "heap": unknown})
	sourcetest.WantFault(t, r.Warning, "no matching line of typo")
}

func TestOperatorsChoiceOfRequests(t *testing.T) {
	reply := func(n float64) string {
		line := func(labels string, count float64) string {
			return buckets("work", labels, count*n, 150, 100, 0, 200, 1)
		}
		return requests("/a", 200, 100*n, n) + line(`queue="mail",end="done"`, 300) + line(`queue="mail",end="lost"`, 100) + line(`queue="test",end="done"`, 9)
	}
	r := steady(t, `requests: {from: 'work{queue!="test"}', service_label: queue, failed: 'end!="done"', scale: 0.001}`, reply)
	sourcetest.Want(t, r.Services["mail"], source.Values{"throughput": 40, "availability": 0.75, "response_time": 0.15, p99: 0.199})
	if len(r.Services) != 1 || !slices.Contains(r.Describe(), "not read: http_server_requests_seconds") {
		t.Errorf("%v, %q", r.Services, r.Describe())
	}
	sourcetest.WantFault(t, steady(t, "requests: typo", reply).Warning, "no metric typo")

	r = steady(t, "metrics: {metric: workload, service: all, from: http_server_requests_seconds_count, counter: true}", reply)
	if sourcetest.Want(t, r.Services["all"], source.Values{"workload": 10}); len(r.Services) != 1 {
		t.Errorf("requests are counted twice: %v", r.Services)
	}
}

func TestBadReplies(t *testing.T) {
	sourcetest.WantFault(t, read(t, "", "up 1\n").Warning, "no request metrics")
	var routes, names strings.Builder
	for i := range maxMetrics + 1 {
		fmt.Fprintf(&routes, "http_requests_total{path=\"/%d\"} 1\n", i)
		fmt.Fprintf(&names, "m%d 1\n", i)
	}
	for text, want := range map[string]string{
		"<html>": "cannot read the metrics", routes.String(): "more than 5000 services", names.String(): "more than 20000 metrics",
		strings.Repeat("requests_total 1\n", maxLines+1):                                            "more than 100000 wanted lines",
		requests("/a", 200, 1, 1) + `http_server_requests_seconds_count{uri="/a",status="500"} 1,5`: "cannot read the metrics",
		requests("/a", 200, 1, 1) + strings.Repeat("-\n", maxMalformed+1):                           "cannot read the metrics",
	} {
		_, err := scrape(t, "", text)
		sourcetest.WantFault(t, err, want)
	}
}

func TestEverNewLinesDoNotPileUp(t *testing.T) {
	s := New(settings.Prometheus{}, settings.Credentials{}, wanted)
	for i := range 45 {
		var text strings.Builder
		for j := range 500 {
			fmt.Fprintf(&text, "http_requests_total{path=\"/%d/%d\"} 0\n", i, j)
		}
		if _, err := s.interpret(reply{body: []byte(text.String())}, time.Unix(int64(10*i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	if len(s.lines.byText) > maxLines/5 || s.slots > maxLines/5 {
		t.Errorf("%d lines and %d slots are kept", len(s.lines.byText), s.slots)
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(pool("a", 1, 1)+requests("/a", 200, 1, 1)), []byte(requests("/a", 500, 5, 2)+fmt.Sprintf(exampleRules, 1, 2, 3)), false)
	f.Add([]byte(buckets(duration, `route="slo"`, 1, 1, 1, 1)), []byte(buckets(duration, `route="slo"`, 200, 1, 1, 0.5)), false)
	f.Add([]byte(startTime+`{"a"} 1`), []byte(startTime+`{"a"="b",} NaN 5`+"\n"+startTime+"{} 1"), false)
	native := func(count byte) []byte { // request_seconds, with one bucket
		return append([]byte("\x25\x0a\x0frequest_seconds\x18\x04\x22\x10\x3a\x0e\x08"), count, 0x28, 0, 0x62, 4, 8, 0, 0x10, 1, 0x6a, 2, 0x80|2*count, 0)
	}
	f.Add(native(1), native(50), true)
	f.Fuzz(func(t *testing.T, first, second []byte, protobuf bool) {
		s := New(settings.Prometheus{}, settings.Credentials{}, wanted)
		for i, body := range [][]byte{first, second, first} {
			text := reply{body: body}
			if protobuf {
				text.contentType = "application/vnd.google.protobuf"
			}
			if r, err := s.interpret(text, time.Unix(int64(10*i), 0)); err == nil {
				sourcetest.WantSane(t, r)
			}
		}
	})
}

// BenchmarkRead measures one reading of 26 services, each with three statuses.
func BenchmarkRead(b *testing.B) {
	for _, bounds := range []int{12, 70} { // as the Prometheus clients have, and Micrometer
		var pairs []float64
		for i := range bounds {
			pairs = append(pairs, float64(i+1)/100, float64(i+1)/float64(bounds))
		}
		var replies [2]reply
		for i := range 2 * 26 * 3 {
			r := &replies[i%2]
			labels := fmt.Sprintf(`error="none",exception="none",method="GET",outcome="SUCCESS",status="%d",uri="/api/route%d"`, 200+i/2%3, i/6)
			r.body = append(r.body, buckets("http_server_requests_seconds", labels, float64(1000*(i%2)), 0.1, pairs...)...)
		}
		b.Run(fmt.Sprint(bounds, " buckets"), func(b *testing.B) {
			s := New(settings.Prometheus{}, settings.Credentials{}, wanted)
			b.SetBytes(int64(len(replies[0].body)))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := s.interpret(replies[i%2], time.Unix(int64(10*i), 0)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
