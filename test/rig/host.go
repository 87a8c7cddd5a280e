package rig

import (
	"context"
	"os"
	"path/filepath"
)

// Host is a private libvirtd, which stands for one hypervisor.
type Host struct {
	Name string

	rig       *Rig
	dir       string
	partition string // of its guests' cgroups; empty if they have none
}

// StartHost starts a libvirtd and waits until it answers.
func (r *Rig) StartHost(ctx context.Context, name string) (*Host, error) {
	h := &Host{Name: name, rig: r, dir: filepath.Join(r.Dir, name)}
	if err := os.Mkdir(h.dir, 0o700); err != nil {
		return nil, err
	}
	controllers := ""
	if h.partition = r.makePartition(name); h.HasCgroups() {
		controllers = `"cpu", "cpuacct"`
	}
	libvirtd, err := script("libvirtd.sh", h.dir, name, controllers)
	if err != nil {
		return nil, err
	}
	isolate := []string{"unshare", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"}
	p, err := r.start("libvirtd-"+name, append(isolate, libvirtd...)...)
	if err != nil {
		return nil, err
	}
	return h, p.await(ctx, func(ctx context.Context) error {
		_, err := h.virsh(ctx, "list")
		return err
	})
}

// HasCgroups reports whether the machine let the host have cgroups, which quotas and weights need.
func (h *Host) HasCgroups() bool { return h.partition != "" }

// Socket returns the path of the read-only socket.
func (h *Host) Socket() string { return filepath.Join(h.dir, "libvirt-sock-ro") }

func (h *Host) uri() string {
	return "qemu+unix:///system?socket=" + filepath.Join(h.dir, "libvirt-sock")
}

func (h *Host) virsh(ctx context.Context, args ...string) (string, error) {
	return Run(ctx, "", "virsh", append([]string{"--quiet", "--connect", h.uri()}, args...)...)
}
