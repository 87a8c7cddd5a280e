// Package sourcetest helps to test sources.
package sourcetest

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"qosd/collector/settings"
	"qosd/collector/source"
)

// Serve starts a server on loopback. It keeps no connection open, so a client
// can run on synctest's clock, provided that Serve is called outside the bubble.
func Serve(t *testing.T, h http.Handler) settings.URL {
	t.Helper()
	server := httptest.NewUnstartedServer(h)
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	t.Cleanup(server.Close)
	return settings.URL(server.URL)
}

// Want checks some of the values to within 1%. NaN stands for an absent one.
func Want[K ~string](t *testing.T, got map[K]float64, want map[K]float64) {
	t.Helper()
	for key, w := range want {
		if g, ok := got[key]; ok == math.IsNaN(w) || math.Abs(g-w) > math.Abs(w)/100 {
			t.Errorf("%s: want %v in %v", key, w, got)
		}
	}
}

// WantFault checks that an error's problem and advice together mention each text.
func WantFault(t *testing.T, err error, texts ...string) {
	t.Helper()
	problem, advice := source.Explain(err)
	for _, text := range texts {
		if !strings.Contains(problem+"\n"+advice, text) {
			t.Errorf("want %q in problem %q or advice %q", text, problem, advice)
		}
	}
}

// WantSane checks what must hold of a reading whatever the guest said.
func WantSane(t *testing.T, r *source.Reading) {
	t.Helper()
	for service, values := range r.Services {
		for metric, v := range values {
			if !(v >= 0 && v <= source.MaxValue) || metric == "availability" && v > 1 || metric == "response_time" && v == 0 {
				t.Errorf("%q has %s = %v", service, metric, v)
			}
		}
	}
	for metric, v := range r.VM {
		if !(v >= 0 && v <= source.MaxValue) {
			t.Errorf("%s = %v", metric, v)
		}
	}
}
