package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// transcript collects what a running command prints.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// startDaemon runs run or demo on a free port, and returns once it is ready.
func startDaemon(t *testing.T, args ...string) (url string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var out transcript
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, append(args, "--web.listen-address=127.0.0.1:0", "--log.level=info"), &out, &out)
	}()
	stop = sync.OnceFunc(func() {
		if cancel(); <-status != 0 {
			t.Errorf("the daemon failed:\n%s", out.String())
		}
	})
	t.Cleanup(stop)
	for address := regexp.MustCompile(`127\.0\.0\.1:\d+`); len(status) == 0; time.Sleep(5 * time.Millisecond) {
		if text := out.String(); strings.Contains(text, "msg=Ready") && address.MatchString(text) {
			return "http://" + address.FindString(text), stop
		}
	}
	t.FailNow()
	return "", nil
}

// awaitMetrics returns the daemon's metrics once they hold some text.
func awaitMetrics(t *testing.T, url, want string) (metrics string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(metrics, want); time.Sleep(10 * time.Millisecond) {
		reply, err := http.Get(url + "/metrics")
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("no %s (%v) in\n%s", want, err, metrics)
		}
		body, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		metrics = string(body)
	}
	return metrics
}

func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, &stdout, &stderr); status != 0 {
		t.Fatalf("qosd %v: status %d: %s", args, status, &stderr)
	}
	return stdout.String()
}

func wantRefusal(t *testing.T, message string, args ...string) {
	t.Helper()
	wantExit(t, 1, message, args...)
}

func wantExit(t *testing.T, want int, message string, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a daemon that starts would run for ever
	defer cancel()
	var stderr strings.Builder
	if status := run(ctx, args, io.Discard, &stderr); status != want || !strings.Contains(stderr.String(), message) {
		t.Errorf("qosd %v: status %d and %q, want %d and %q", args, status, &stderr, want, message)
	}
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunStaysUpWithoutLibvirt(t *testing.T) {
	dir := t.TempDir()
	configFile := fileWith(t, "interval: 1s\nlibvirt: {uri: 'qemu+unix:///system?socket="+dir+"/absent'}")
	url, _ := startDaemon(t, "run", "--storage.path", dir, "--config.file", configFile)
	if metrics := awaitMetrics(t, url, `kind="libvirt",source=""} 0`); !strings.Contains(metrics, "qosd_simulated 0") {
		t.Error("a real host is marked as simulated")
	}
	wantRefusal(t, "choose another --web.listen-address", "run", "--config.file", configFile, "--storage.path", t.TempDir(), "--web.listen-address", strings.TrimPrefix(url, "http://"))
	wantRefusal(t, "in use by another process; stop that qosd", "run", "--storage.path", dir, "--config.file", configFile, "--web.listen-address=127.0.0.1:0")
}

func TestRunRefusesABadConfiguration(t *testing.T) {
	for text, want := range map[string]string{"\nintervall: 5s": "intervall", "\ntraining: {model: oracle}": `line 2: training.model: unknown model "oracle"`} {
		wantRefusal(t, want, "run", "--storage.path", t.TempDir(), "--config.file", fileWith(t, text), "--web.listen-address=127.0.0.1:0")
	}
}
