package web

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"qosd/internal/web/api"
)

// The limits on requests. Each kind has its own count, so that a crowd of one
// kind cannot keep out another.
const (
	maxURL          = 8 << 10 // bytes of path and query
	maxBody         = 4 << 10 // bytes; no endpoint reads one
	maxScrapes      = 16      // at a time
	maxQueries      = 32      // at a time
	maxExplanations = 2       // at a time, since each holds a window of every series
	maxPeers        = 64      // at a time
	maxDownloads    = 2       // exports and backups at a time

	// writeTimeout is how long a client may take over a reply, or over one piece of a download.
	writeTimeout = time.Minute
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses what is too large, and what another site makes a browser send.
func guard(allowedHosts []string, next http.Handler) http.Handler {
	hostname, _ := os.Hostname() // without one, the other names still work
	hosts := append([]string{"localhost", hostname}, allowedHosts...)
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		extendDeadline(w)
		switch {
		case len(r.RequestURI) > maxURL:
			fail(w, http.StatusRequestURITooLong, fmt.Sprintf("the URL is longer than %d bytes", maxURL))
		case r.ContentLength > maxBody || r.ContentLength < 0:
			h.Set("Connection", "close")
			fail(w, http.StatusRequestEntityTooLarge, "qosd takes no request bodies")
		case rebound(r, hosts):
			fail(w, http.StatusMisdirectedRequest, "unknown host name on a loopback connection: use 127.0.0.1, or name it with --web.allowed-host")
		case crossOrigin.Check(r) != nil || fromAnotherSite(r) && strings.HasPrefix(r.URL.Path, api.Prefix):
			fail(w, http.StatusForbidden, "requests from other sites are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// rebound reports whether a request came over loopback under a foreign name,
// as when a site points its own name at 127.0.0.1 to read what listens there.
// Over TLS, the certificate already rules that out.
func rebound(r *http.Request, hosts []string) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() || r.TLS != nil || r.Host == "" {
		return false
	}
	name := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if _, err := netip.ParseAddr(name); err == nil {
		return false
	}
	return !slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) })
}

func fromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

// limit refuses a request at once while n others are being served.
func limit(n int, next http.Handler) http.Handler {
	slots := make(chan struct{}, n)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			fail(w, http.StatusTooManyRequests, fmt.Sprintf("the limit of %d such requests at a time is reached: try again shortly", n))
		}
	})
}

// extendDeadline keeps a client that stops reading from holding its slot for ever.
func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // a writer without deadlines needs none
}

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Error{Error: message}) // if the client has gone, nobody is left to tell
}
