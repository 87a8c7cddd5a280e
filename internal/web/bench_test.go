package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"qosd/internal/web/webtest"
)

// The reference host has 20 VMs of 26 services.
const referenceVMs, referenceServices = 20, 26

// discard is a ResponseWriter that costs nothing.
type discard struct {
	http.ResponseWriter
	bytes int
}

func (d *discard) Write(p []byte) (int, error) {
	d.bytes += len(p)
	return io.Discard.Write(p)
}

func BenchmarkRequest(b *testing.B) {
	snap := webtest.Snapshot(referenceVMs, referenceServices, 0)
	for _, c := range []struct{ name, path string }{{"scrape", "/metrics"}, {"status", "/api/v1/status"}} {
		b.Run(c.name, func(b *testing.B) {
			s := New(Options{})
			s.Publish(snap)
			handler, r := s.Handler(), httptest.NewRequest(http.MethodGet, c.path, nil)
			r.Header.Set("Accept-Encoding", "gzip")
			before := cpuTime()
			for b.Loop() {
				w := &discard{ResponseWriter: httptest.NewRecorder()}
				handler.ServeHTTP(w, r)
				b.ReportMetric(float64(w.bytes)/1024, "KiB-sent")
			}
			b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "CPU-ms/op")
		})
	}
}

// cpuTime is the process's, which unlike the clock says little of what else the machine does.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkPublish(b *testing.B) {
	snap, s := webtest.Snapshot(referenceVMs, referenceServices, 0), New(Options{})
	b.ReportAllocs()
	for b.Loop() {
		s.Publish(snap)
	}
}
