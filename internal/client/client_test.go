package client

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qosd/internal/web"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

func serve(t *testing.T, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Client{URL: server.Listener.Addr().String()}
}

func TestTLSAndPasswordComeFromTheFile(t *testing.T) {
	daemon := web.New(web.Options{})
	daemon.Publish(webtest.Snapshot(1, 2, 0))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "sre" || password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		daemon.Handler().ServeHTTP(w, r)
	}))
	defer server.Close()
	directory := t.TempDir()
	for name, text := range map[string]string{
		"ca.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"password": "sesame\n",
		"http.yml": "tls_config: {ca_file: ca.pem}\nbasic_auth: {username: sre, password_file: password}\n",
	} {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	status, err := Get[api.Status](t.Context(), &Client{URL: server.URL, ConfigFile: filepath.Join(directory, "http.yml")}, "status", nil)
	if err != nil || len(status.Services) != 2 {
		t.Errorf("got %d services, %v", len(status.Services), err)
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	replying := func(status int, body string) *Client {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
	}
	for want, c := range map[string]*Client{
		"waiting for its first sample": serve(t, web.New(web.Options{}).Handler()),
		"give credentials":             replying(http.StatusUnauthorized, ""),
		"answered 302":                 replying(http.StatusFound, ""),
		"is not qosd's":                replying(http.StatusOK, "<html>"),
		`"a\x1b[2J"`:                   replying(http.StatusNotFound, `{"error": "a\u001b[2J"}`),
		"--url must look like":         {URL: "ftp://"},
		"--http.config.file":           {URL: "127.0.0.1:0", ConfigFile: filepath.Join(t.TempDir(), "absent")},
	} {
		if _, err := Get[api.Status](t.Context(), c, "status", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDownloads(t *testing.T) {
	c := serve(t, web.New(web.Options{
		Export: func(_ context.Context, w io.Writer, from, to time.Time) error {
			_, err := fmt.Fprint(w, from.Unix(), to.IsZero())
			return err
		},
		Backup: func(_ context.Context, w io.Writer) error {
			_, err := w.Write(make([]byte, 8<<20))
			return errors.Join(err, errors.New("half-way"))
		},
	}).Handler())
	var out strings.Builder
	if err := c.Export(t.Context(), &out, time.Unix(1000, 0), time.Time{}); err != nil || out.String() != "1000 true" {
		t.Errorf("export gave %q, %v", &out, err)
	}
	if err := c.Backup(t.Context(), io.Discard); err == nil {
		t.Error("a backup that broke off was taken as whole")
	}
}
