package endpoint

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
)

func serve(t *testing.T, credentials settings.Credentials, h http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	c := New(Options{URL: settings.URL(server.URL), Credentials: credentials, Interval: time.Minute})
	t.Cleanup(c.Close)
	return c
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if problem, advice := source.Explain(err); !strings.Contains(problem, want) || advice == "" {
		t.Errorf("problem %q, advice %q; want %q and some advice", problem, advice, want)
	}
}

func TestWrongPasswordIsNotRepeatedUntilItChanges(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "password"), "wrong\n")
	var tries atomic.Int32
	c := serve(t, settings.Credentials{Username: "qosd", PasswordFile: file}, func(w http.ResponseWriter, r *http.Request) {
		tries.Add(1)
		if user, password, _ := r.BasicAuth(); user != "qosd" || password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	for range 10 {
		_, err := c.Get(t.Context(), "", nil)
		wantFault(t, err, "HTTP 401")
	}
	if tries.Load() != 1 {
		t.Errorf("%d tries", tries.Load())
	}
	write(t, file, "right\r\n")
	if _, err := c.Get(t.Context(), "", nil); err != nil {
		t.Error(err)
	}
	if got := c.Excerpt("you sent right, or cW9zZDpyaWdodA=="); got != "you sent <secret>, or <secret>" {
		t.Errorf("an echo reads %q", got)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	c := serve(t, settings.Credentials{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("followed")
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	_, err := c.Post(t.Context(), "/", nil, []byte("[]"))
	wantFault(t, err, "HTTP 307")
}

func TestEndlessReplyIsCutAndNotAskedForAgain(t *testing.T) {
	var tries atomic.Int32
	c := serve(t, settings.Credentials{}, func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		for chunk := make([]byte, 64<<10); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	for range 2 {
		_, err := c.Get(t.Context(), "", nil)
		wantFault(t, err, "larger than the limit of 4 MiB")
	}
	if tries.Load() != 1 {
		t.Errorf("%d tries", tries.Load())
	}
}

func TestReplyThatStopsHalfWayMeetsTheDeadline(t *testing.T) {
	c := serve(t, settings.Credentials{}, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := c.Get(ctx, "", nil)
	wantFault(t, err, "did not answer in time")
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	get := func(credentials settings.Credentials) (string, error) {
		c := New(Options{URL: settings.URL(server.URL), Credentials: credentials})
		defer c.Close()
		reply, err := c.Get(t.Context(), "", nil)
		return string(reply), err
	}
	_, err := get(settings.Credentials{})
	wantFault(t, err, "unknown authority")
	_, err = get(settings.Credentials{BearerTokenFile: filepath.Join(dir, "missing")})
	wantFault(t, err, "cannot use the credentials")
	ca := write(t, filepath.Join(dir, "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	got, err := get(settings.Credentials{BearerTokenFile: write(t, filepath.Join(dir, "token"), "t"), TLS: settings.TLS{CAFile: ca}})
	if err != nil || got != "Bearer t" {
		t.Errorf("got %q, %v", got, err)
	}
}
