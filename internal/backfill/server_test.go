package backfill

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func result(streams string) string {
	return `{"status":"success","data":{"resultType":"matrix","result":[` + streams + `]}}`
}

const onePoint = `{"metric":{"instance":"a:1"},"values":[[0,"1"]]}`

func mockServer(t *testing.T, handler http.HandlerFunc) *server {
	mock := httptest.NewServer(handler)
	t.Cleanup(mock.Close)
	s := must(newServer(mock.URL, mock.Client()))(t)
	s.pause = time.Millisecond
	return s
}

func minutes(rows int) grid { return grid{time.Unix(0, 0), time.Minute, rows} }

func TestBadRepliesAreExplained(t *testing.T) {
	with := func(field string) string { return strings.TrimSuffix(result(onePoint), "}") + "," + field + "}" }
	for want, reply := range map[string]string{
		"several results are a/cpu":       result(onePoint + `,{"metric":{"instance":"a:2"},"values":[[0,"2"]]}`),
		"to name its VM":                  result(`{"metric":{},"values":[[0,"1"]]}`),
		"cpu: bad_data: unclosed":         `{"status":"error","errorType":"bad_data","error":"unclosed parenthesis"}`,
		"is --prometheus.url right?":      "<html>",
		"not from Prometheus":             result(onePoint)[:90],
		"so it is not used: store a down": with(`"warnings":["store a down"]`),
		"storage nodes did not answer":    with(`"isPartial":true`),
		"":                                with(`"isPartial":false,"warnings":["PromQL info: metric might not be a counter"]`),
	} {
		mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }))
		f := must(discover(t, Options{URL: mock.URL, Queries: map[string]string{"cpu": "x"}, From: time.Unix(0, 0), To: time.Unix(60, 0), Step: time.Minute}))(t)
		got := "nothing at all"
		for _, err := range must(f.Samples(t.Context(), ""))(t) {
			if got = ""; err != nil {
				got = err.Error()
			}
		}
		if mock.Close(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAQuerysMetricIsNamedAsInAConfiguration(t *testing.T) {
	// A trace is read in lower case, so this series would not survive an export.
	_, err := discover(t, Options{URL: "http://127.0.0.1", Queries: map[string]string{"CPU": "x"}, Step: time.Second})
	if err == nil || !strings.Contains(err.Error(), "lower-case") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyFailuresThatMayPassAreRetried(t *testing.T) {
	for status, want := range map[int]int32{429: attempts, 502: attempts, 503: attempts, 400: 1, 401: 1, 404: 1} {
		var calls atomic.Int32
		s := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.WriteHeader(status)
		})
		if _, err := s.evaluate(t.Context(), "x", minutes(100)); err == nil || !strings.Contains(err.Error(), strconv.Itoa(status)) || calls.Load() != want {
			t.Errorf("status %d: %d calls, %v", status, calls.Load(), err)
		}
	}
}

func TestAReplyThatBreaksOffIsAskedForAgain(t *testing.T) {
	var calls atomic.Int32
	s := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
		reply := result(onePoint)
		if w.Header().Set("Content-Length", strconv.Itoa(len(reply))); calls.Add(1) == 1 {
			reply = reply[:len(reply)-10]
		}
		fmt.Fprint(w, reply)
	})
	if streams := must(s.evaluate(t.Context(), "x", minutes(1)))(t); len(streams) != 1 || streams[0].values[0] != 1 || calls.Load() != 2 {
		t.Errorf("got %v after %d calls", streams, calls.Load())
	}
}

func TestRangesAreCutToTheServersLimitAndFewAreInFlight(t *testing.T) {
	var refused, inFlight atomic.Int32
	s := mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		defer inFlight.Add(-1)
		if n := inFlight.Add(1); n > mostInFlight {
			t.Errorf("%d requests at once", n)
		}
		start, _ := strconv.Atoi(r.FormValue("start"))
		end, _ := strconv.Atoi(r.FormValue("end"))
		if (end-start)/60 >= 300 {
			refused.Add(1)
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprint(w, `{"status":"error","error":"query processing would load too many samples into memory in query execution"}`)
			return
		}
		var points []string
		for at := start; at <= end; at += 60 {
			points = append(points, fmt.Sprintf(`[%d,"%d"]`, at, at/60))
		}
		fmt.Fprint(w, result(`{"metric":{},"values":[`+strings.Join(points, ",")+`]}`))
	})
	read := func() {
		streams, err := s.evaluate(t.Context(), strings.Repeat("x", 2*longestGet), minutes(1000))
		if err != nil || len(streams) != 1 {
			t.Errorf("%d streams, %v", len(streams), err)
			return
		}
		for row, v := range streams[0].values {
			if v != float64(row) {
				t.Errorf("row %d is %v", row, v)
			}
		}
	}
	read()
	var all sync.WaitGroup
	for range 20 {
		all.Go(read)
	}
	if all.Wait(); refused.Load() != 2 {
		t.Errorf("%d requests were refused, though two show the limit", refused.Load())
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(result(onePoint)))
	f.Add([]byte(`{"status":"success","data":["a",{"a":"b"}],"warnings":["x"],"isPartial":true}`))
	f.Add([]byte(`{"status":"success","data":{"result":[{"metric":{},"histograms":[[60,{"buckets":[[0,"0.1","0.2","3"]]}]]}]}}`))
	f.Add([]byte(`{"status":"error","error":"` + strings.Repeat("query ", 40) + `exceeds the limit"}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if message := readMessage(bytes.NewReader(reply)); strings.ContainsAny(message, "\n\x1b") {
			t.Errorf("the message %q is not safe to print", message)
		}
		m := newMatrix(minutes(3))
		for _, data := range []dataReader{m.read, readNames(map[string]bool{}), readSeries(func(labels) {}), readLongest(new([]float64))} {
			_ = readReply(bytes.NewReader(reply), data)
		}
		for _, s := range m.sorted() {
			if len(s.values) != 3 {
				t.Errorf("%d values", len(s.values))
			}
		}
	})
}
