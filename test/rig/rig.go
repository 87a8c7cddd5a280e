// Package rig starts the real software that qosd works with: libvirtd, QEMU
// guests under software emulation, Tomcat and Prometheus, with a load generator
// to drive them. Everything listens on loopback only.
//
// It needs root on Debian 12 for amd64, with the packages that install.sh names.
package rig

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"
)

//go:embed files
var files embed.FS

// Rig owns a temporary directory and every process started through it. Once
// one guest has booted, it is safe for concurrent use until Close. A Guest is
// not while it migrates.
type Rig struct {
	Checkout string // the root of the source tree
	Dir      string // removed by Close

	mu        sync.Mutex
	processes []*process
	cgroups   []string
	ports     map[int]bool
}

// New returns an empty rig. The working directory must be inside the checkout.
func New(ctx context.Context) (*Rig, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the rig needs root, to give libvirtd namespaces of its own")
	}
	goMod, err := Run(ctx, "", "go", "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	// It holds unix sockets, so its path must be short whatever TMPDIR is.
	dir, err := os.MkdirTemp("/tmp", "qosd-rig-")
	if err != nil {
		return nil, err
	}
	return &Rig{Checkout: filepath.Dir(goMod), Dir: dir, ports: map[int]bool{}}, nil
}

// Close stops everything, leaves the logs in .cache/logs and removes the rest.
func (r *Rig) Close() error {
	for _, p := range slices.Backward(r.processes) {
		p.stop()
	}
	kept := r.cache("logs")
	_, err := Run(context.Background(), r.Dir, "sh", "-c", `mkdir -p "$0" && find . -maxdepth 1 -name '*.log' -exec cp -t "$0" {} +`, kept)
	return errors.Join(err, r.removeCgroups(), os.RemoveAll(r.Dir))
}

func (r *Rig) cache(name string) string { return filepath.Join(r.Checkout, ".cache", name) }

func (r *Rig) log(name string) string { return filepath.Join(r.Dir, name+".log") }

// Port returns a free TCP port that the rig has not handed out before.
func (r *Rig) Port() (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		l, err := net.Listen("tcp", Address(0))
		if err != nil {
			return 0, err
		}
		port := l.Addr().(*net.TCPAddr).Port
		if err := l.Close(); err != nil || !r.ports[port] {
			r.ports[port] = true
			return port, err
		}
	}
}

// Address returns the loopback address of a port.
func Address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// Run runs a program to its end in dir, and returns its trimmed output. An
// error quotes what the program printed.
func Run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", program, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// patience is how long Await waits: several times what a busy machine needs.
const patience = 5 * time.Minute

// errFinal marks a failure that no waiting will mend.
var errFinal = errors.New("it has ended")

// Await repeats check until it passes. If it never does, the error is the last that it gave.
func Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last := context.DeadlineExceeded
	for {
		err := check(ctx)
		if err == nil || errors.Is(err, errFinal) {
			return err
		}
		if ctx.Err() == nil {
			last = err
		}
		if Sleep(ctx, time.Second) != nil {
			return fmt.Errorf("gave up waiting: %w", last)
		}
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// script returns the arguments that run an embedded shell script.
func script(name string, args ...string) ([]string, error) {
	text, err := files.ReadFile("files/" + name)
	return append([]string{"sh", "-c", string(text), name}, args...), err
}

// render writes an embedded template to path.
func render[T any](path, name string, data T) error {
	t, err := template.ParseFS(files, "files/"+name)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, data); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}
