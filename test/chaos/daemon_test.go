//go:build chaos

// Package chaos puts the built binary through kills and faults. Run it with make chaos.
package chaos

import (
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const binary = "../../bin/qosd"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// daemon is a process of the binary.
type daemon struct {
	t       *testing.T
	cmd     *exec.Cmd
	log     strings.Builder // may be read once the process has ended
	address chan string
	url     string
}

func start(t *testing.T, args ...string) *daemon {
	t.Helper()
	d := &daemon{t: t, address: make(chan string, 1)}
	d.cmd = exec.Command(binary, append(args, "--web.listen-address=127.0.0.1:0", "--log.level=info")...)
	d.cmd.Stderr = d
	check(t, d.cmd.Start())
	t.Cleanup(func() {
		if d.cmd.ProcessState == nil {
			d.kill()
			if t.Failed() {
				t.Log(d.log.String())
			}
		}
	})
	return d
}

var listening = regexp.MustCompile(`"Listening on" address=(\S+)`)

func (d *daemon) Write(p []byte) (int, error) {
	if m := listening.FindSubmatch(p); m != nil {
		d.address <- string(m[1])
	}
	return d.log.Write(p)
}

// serving waits until the daemon listens.
func (d *daemon) serving() *daemon {
	d.t.Helper()
	await(d.t, "the daemon to listen", func() bool { return len(d.address) > 0 })
	d.url = "http://" + <-d.address
	return d
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill()
	if _ = d.cmd.Wait(); d.cmd.ProcessState.Exited() {
		d.t.Errorf("the daemon had ended by itself:\n%s", &d.log)
	}
}

func (d *daemon) stop() {
	d.t.Helper()
	check(d.t, d.cmd.Process.Signal(syscall.SIGTERM))
	if err := d.cmd.Wait(); err != nil {
		d.t.Fatalf("%v:\n%s", err, &d.log)
	}
}

func (d *daemon) metric(prefix string) float64 { return metric(d.url, prefix) }

func (d *daemon) has(prefix string) {
	d.t.Helper()
	await(d.t, prefix, func() bool { return !math.IsNaN(d.metric(prefix)) })
}

// rises waits until a metric has risen by some amount.
func (d *daemon) rises(prefix string, by float64) {
	d.t.Helper()
	d.has(prefix)
	from := d.metric(prefix)
	await(d.t, prefix+" to rise", func() bool { return d.metric(prefix) >= from+by })
}

func (d *daemon) reaches(prefix string, value float64) {
	d.t.Helper()
	await(d.t, prefix+" to be "+strconv.FormatFloat(value, 'g', -1, 64), func() bool { return d.metric(prefix) == value })
}

// metric returns the first value whose line starts so, or NaN if none does or nothing answers.
func metric(url, prefix string) float64 {
	reply, err := http.Get(url + "/metrics")
	if err != nil {
		return math.NaN()
	}
	defer reply.Body.Close()
	for line := range strings.Lines(string(must(io.ReadAll(reply.Body)))) {
		if strings.HasPrefix(line, prefix) {
			return must(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64))
		}
	}
	return math.NaN()
}

// command runs the binary to its end and returns what it printed.
func command(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(binary, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("qosd %v: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func configFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "qosd.yml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
