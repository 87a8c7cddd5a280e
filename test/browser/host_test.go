//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"qosd/internal/snapshot"
	"qosd/internal/web"
	"qosd/internal/web/webtest"
)

// host serves snapshots as the daemon does, on loopback.
type host struct {
	url     string
	daemon  *web.Server
	archive *webtest.Archive

	gone    atomic.Bool            // every connection is broken
	stalled atomic.Pointer[string] // requests whose path has this are never answered
}

func serve(t testing.TB, snapshots ...*snapshot.Snapshot) *host {
	h := &host{archive: webtest.NewArchive(t)}
	h.daemon = web.New(web.Options{Store: h.archive, Incidents: h.archive.Incidents})
	handler := h.daemon.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if part := h.stalled.Load(); part != nil && strings.Contains(r.URL.Path, *part) {
			<-r.Context().Done()
			return
		}
		if h.gone.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/"
	h.publish(snapshots...)
	return h
}

// publish stores snapshots, and serves the last.
func (h *host) publish(snapshots ...*snapshot.Snapshot) {
	if len(snapshots) > 0 {
		h.archive.Add(snapshots...)
		h.daemon.Publish(snapshots[len(snapshots)-1])
	}
}

// sample publishes a snapshot, and waits for the page to show it.
func (h *host) sample(b tab, s *snapshot.Snapshot) {
	b.Helper()
	h.publish(s)
	b.poll()
	b.shows("Sampled at " + evaluate[string](b, fmt.Sprintf("new Date(%d).toTimeString().slice(0, 8)", s.Sample.Time.UnixMilli())))
}

// story returns the first intervals of a healthy host, each as edit leaves it. Edit may be nil.
func story(intervals int, services []string, edit func(step int, s *snapshot.Snapshot)) (all []*snapshot.Snapshot) {
	for step := range intervals {
		s := webtest.Named(step, services...)
		if edit != nil {
			edit(step, s)
		}
		all = append(all, s)
	}
	return all
}

// openReport writes a report, and opens the file at an address such as "#/capacity".
func openReport(t *testing.T, snapshots []*snapshot.Snapshot, address string) tab {
	report := web.NewReport()
	for _, s := range snapshots {
		report.Add(s)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := report.Write(file); err != nil {
		t.Fatal(err)
	}
	b := newTab(t, false)
	b.do(chromedp.Navigate("file://" + file.Name() + address))
	return b
}

// open opens a tab at an address such as "#/capacity".
func (h *host) open(t *testing.T, address string) tab {
	b := newTab(t, false)
	b.do(chromedp.Navigate(h.url + address))
	return b
}

// openFailing is like open, where some requests are meant to fail.
func (h *host) openFailing(t *testing.T, address string) tab {
	b := newTab(t, true)
	b.do(chromedp.Navigate(h.url + address))
	return b
}
