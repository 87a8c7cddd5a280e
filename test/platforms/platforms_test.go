//go:build e2e

// Package platforms runs the packaged qosd where the end-to-end tests do not: on Xen,
// from the .rpm, on arm64, and beside a libvirt that systemd makes cgroups for.
package platforms

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

type world struct {
	*rig.Rig
	ctx context.Context // ends on an interrupt too, so that cleanups run
}

func start(t *testing.T) world {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGINT, syscall.SIGTERM)
	t.Cleanup(stop)
	r, err := rig.New(ctx)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return world{r, ctx}
}

func (w world) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := rig.Run(w.ctx, w.Checkout, program, args...)
	check(t, err)
	return output
}

// build makes one package in the rig's directory.
func (w world) build(t *testing.T, version, arch, format string) {
	w.run(t, "make", "package", "VERSION="+version, "ARCHS="+arch, "FORMATS="+format, "DIST="+w.Dir)
}

// binary returns the program of an architecture's tarball.
func (w world) binary(t *testing.T, arch string) string {
	w.build(t, "1.0.0", arch, "tar")
	tree := filepath.Join(w.Dir, "qosd-1.0.0.linux-"+arch)
	w.run(t, "tar", "-xf", tree+".tar.gz", "-C", w.Dir)
	return filepath.Join(tree, "usr/bin/qosd")
}

// between is the range in which a series must lie.
type between struct{ low, high float64 }

// awaitSample waits for a sample with every series in its range.
func (w world) awaitSample(t *testing.T, a rig.Agent, want map[series.Name]between) (last series.Sample) {
	t.Helper()
	check(t, rig.Await(w.ctx, func(ctx context.Context) error {
		history, err := a.History(ctx)
		if err != nil {
			return err
		}
		last = history.Sample(history.Len() - 1)
		for name, r := range want {
			if v := last.Value(name); !(v >= r.low && v <= r.high) {
				err = errors.Join(err, fmt.Errorf("%s = %v, want %v to %v", name, v, r.low, r.high))
			}
		}
		return err
	}))
	t.Log(last.Values)
	return last
}

func TestXen(t *testing.T) {
	w := start(t)
	a, err := w.StartXen(w.ctx, w.binary(t, "amd64"))
	check(t, err)
	const mib = 1 << 20
	got := w.awaitSample(t, a, map[series.Name]between{
		"@host/cpu": {0.25, 2}, "@host/cpu_limit": {2, 2}, "@host/memory": {1280 * mib, 1500 * mib}, "@host/memory_limit": {2000 * mib, 2048 * mib},
		"Domain-0/cpu": {0.001, 1}, "Domain-0/cpu_limit": {1, 1}, "Domain-0/memory_limit": {1000 * mib, 1024 * mib},
		"busy/cpu": {0.2, 0.35}, "busy/cpu_limit": {0.3, 0.3}, "busy/memory_limit": {250 * mib, 257 * mib},
		"busy/disk_read": {10_000, 100_000}, "busy/disk_write": {0, 0},
	})
	for _, name := range []series.Name{"busy/memory", "busy/steal", "@host/cpu_pressure"} {
		if v := got.Value(name); !math.IsNaN(v) {
			t.Errorf("%s = %v, which Xen cannot know", name, v)
		}
	}
}

// TestARM64 has the emulated binary read a guest, store that, and export it.
func TestARM64(t *testing.T) {
	w := start(t)
	emulated := filepath.Join(w.Dir, "qosd")
	script := fmt.Sprintf("#!/bin/sh\nexec qemu-aarch64-static %s \"$@\"\n", w.binary(t, "arm64"))
	check(t, os.WriteFile(emulated, []byte(script), 0o700))
	host, err := w.StartHost(w.ctx, "host")
	check(t, err)
	_, err = host.StartWorker(w.ctx, rig.Domain{Name: "db"})
	check(t, err)
	port, err := w.Port()
	check(t, err)
	a := rig.Agent{Name: "arm64", Binary: emulated, Address: rig.Address(port), Interval: 2 * time.Second, Host: host}
	_, err = w.StartAgent(w.ctx, a)
	check(t, err)
	w.awaitSample(t, a, map[series.Name]between{"db/cpu": {0, 1}, "db/memory_limit": {192 << 20, 192 << 20}})
}

// TestRPM takes the package through its life in a guest: see testdata/rpm.sh.
func TestRPM(t *testing.T) {
	w := start(t)
	w.build(t, "1.0.0", "amd64", "rpm")
	w.build(t, "1.0.1", "amd64", "rpm")
	w.runUnderSystemd(t, "rpm", map[string]string{
		"old.rpm": filepath.Join(w.Dir, "qosd-1.0.0-1.x86_64.rpm"),
		"new.rpm": filepath.Join(w.Dir, "qosd-1.0.1-1.x86_64.rpm"),
	})
}

// TestSystemdCgroups reads a VM's throttling where systemd keeps it: see testdata/cgroups.sh.
func TestSystemdCgroups(t *testing.T) {
	w := start(t)
	w.build(t, "1.0.0", "amd64", "deb")
	w.runUnderSystemd(t, "cgroups", map[string]string{"qosd.deb": filepath.Join(w.Dir, "qosd_1.0.0_amd64.deb")})
}

func (w world) runUnderSystemd(t *testing.T, script string, inputs map[string]string) {
	host, err := w.StartHost(w.ctx, "host")
	check(t, err)
	inputs["check.sh"] = filepath.Join(w.Checkout, "test/platforms/testdata", script+".sh")
	check(t, host.RunUnderSystemd(w.ctx, script, inputs))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
