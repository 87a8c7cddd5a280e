//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qosd/test/rig"
)

// buildPackage builds the one package that the tests use, and unpacks it outside the checkout.
func (w *world) buildPackage() error {
	w.deb, w.installed = filepath.Join(w.Dir, "qosd_1.0.0_amd64.deb"), filepath.Join(w.Dir, "installed")
	_, err := rig.Run(w.ctx, w.Checkout, "make", "package", "VERSION=1.0.0", "ARCHS=amd64", "FORMATS=deb", "DIST="+w.Dir)
	if err == nil {
		_, err = rig.Run(w.ctx, "", "dpkg-deb", "--extract", w.deb, w.installed)
	}
	return err
}

func (w *world) testExposure(t *testing.T) {
	// The threshold is in tenths.
	report := w.run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20",
		filepath.Join(w.installed, "usr/lib/systemd/system/qosd.service"))
	t.Log(report[strings.LastIndexByte(report, '\n')+1:])
}

// testSystemd takes the package through its whole life in a guest: see testdata/lifecycle.sh.
func (w *world) testSystemd(t *testing.T) {
	config := filepath.Join(t.TempDir(), "qosd.yml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `
gauge_readings: 1
credentials:
  tomcat: {username: qosd, password_file: tomcat.password}
vms:
  web:
    jolokia: {url: "http://10.0.2.2:%d/jolokia", credentials: tomcat}
`, w.web.MonitorPort), 0o600))

	check(t, w.first.RunUnderSystemd(w.ctx, "debian", map[string]string{
		"check.sh":        w.path("test/e2e/testdata/lifecycle.sh"),
		"qosd.deb":        w.deb,
		"qosd.yml":        config,
		"tomcat.password": w.web.PasswordFile,
	}))
}

// testClone builds what is committed, as a new user would, and runs the demo.
func (w *world) testClone(t *testing.T) {
	clone := t.TempDir()
	w.run(t, "git", "clone", "--quiet", "file://"+w.Checkout, clone)
	w.run(t, "make", "-C", clone, "build")
	port, err := w.Port()
	check(t, err)
	demo := rig.Agent{Name: "demo", Binary: filepath.Join(clone, "bin/qosd"), Address: rig.Address(port)}
	stop, err := w.StartDemo(w.ctx, demo)
	check(t, err)
	defer stop()
	check(t, rig.Await(w.ctx, func(ctx context.Context) error {
		metrics, err := rig.Get(ctx, demo.URL()+"/metrics")
		if err == nil && !strings.Contains(string(metrics), "\nqosd_response_time_forecast_seconds{") {
			return errors.New("the demo serves no forecast")
		}
		return err
	}))
}
