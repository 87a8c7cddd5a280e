package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// RunUnderSystemd boots a Debian guest with systemd as process 1, and runs the
// shell script /check/check.sh in it. The host's files named by inputs, among
// them that script, are in /check under their keys. The guest's
// /run/libvirt/libvirt-sock-ro leads to this host's read-only socket.
//
// It returns an error, with the end of the console, unless the script succeeds.
func (h *Host) RunUnderSystemd(ctx context.Context, name string, inputs map[string]string) (err error) {
	port, err := h.rig.Port()
	if err != nil {
		return err
	}
	proxy, err := h.rig.start("libvirt-proxy", "systemd-socket-activate", "--listen", Address(port),
		"/lib/systemd/systemd-socket-proxyd", h.Socket())
	if err != nil {
		return err
	}
	defer proxy.stop()

	add := func(root string) error {
		for name, path := range inputs {
			if _, err := Run(ctx, "", "install", "-D", path, filepath.Join(root, "root/check", name)); err != nil {
				return err
			}
		}
		return os.WriteFile(filepath.Join(root, "root/etc/libvirt-proxy"), fmt.Appendf(nil, "PORT=%d\n", port), 0o600)
	}
	g, err := h.boot(ctx, Domain{Name: name}, image{kind: "systemd", mib: 1024, borrowsUsr: true, add: add})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Stop(ctx)) }()
	return g.await(ctx, func(context.Context) error {
		console, err := os.ReadFile(g.console())
		switch {
		case err != nil:
			return err
		case strings.Contains(string(console), "check ended: success"):
			return nil
		case strings.Contains(string(console), "check ended: "):
			return errFinal
		}
		return errors.New("the check is still running")
	})
}
