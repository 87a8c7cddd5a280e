package host

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// Cgroup is where the kernel accounts for one VM. The zero value has no figures.
type Cgroup struct {
	cpu      string // its directory under the CPU controller
	pressure string // its directory under cgroup v2
}

// Found reports whether the VM's throttling can be read.
func (c Cgroup) Found() bool { return c.cpu != "" }

// Waits is the time for which a VM was kept waiting.
type Waits struct {
	Throttled  float64 // by its own quotas, added up over its vCPUs
	Memory, IO float64 // in which one of its threads waited for the host's memory or disks
}

// Find looks for the cgroup of the running QEMU domain with this ID, in a
// resource partition such as "/machine". It goes by libvirt's names
// (https://libvirt.org/cgroups.html), as the domain's process is hidden from qosd.
func (k Kernel) Find(partition string, id int) Cgroup {
	const mounts = "sys/fs/cgroup"
	if dir := k.findUnder(mounts, partition, id); dir != "" {
		return Cgroup{cpu: dir, pressure: dir}
	}
	// cgroup v1, perhaps with v2 beside it.
	return Cgroup{cpu: k.findUnder(mounts+"/cpu", partition, id), pressure: k.findUnder(mounts+"/unified", partition, id)}
}

func (k Kernel) findUnder(mount, partition string, id int) string {
	slice, plain := mount, mount // with systemd, and without
	parts := strings.Split(strings.Trim(partition, "/"), "/")
	for i, part := range parts {
		slice = path.Join(slice, unit.UnitNameEscape(path.Join(parts[:i+1]...))+".slice")
		if !strings.Contains(part, ".") && (i > 0 || !slices.Contains([]string{"machine", "system", "user"}, part)) {
			part += ".partition"
		}
		plain = path.Join(plain, part)
	}
	for _, pattern := range []string{
		fmt.Sprintf(`%s/machine-qemu\\x2d%d[^0-9]*`, literal(slice), id),
		fmt.Sprintf(`%s/qemu-%d[^0-9]*`, literal(plain), id),
	} {
		if dirs, _ := fs.Glob(k.Root, pattern); len(dirs) > 0 {
			return dirs[0]
		}
	}
	return ""
}

// literal escapes a path for use in a pattern.
func literal(dir string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(dir)
}

// Waits reads a VM's cgroup.
func (k Kernel) Waits(c Cgroup) Waits {
	w := Waits{math.NaN(), math.NaN(), math.NaN()}
	if c.cpu != "" {
		w.Throttled = k.throttled(c.cpu)
	}
	if c.pressure != "" {
		w.Memory, w.IO = k.stalled(c.pressure+"/memory.pressure"), k.stalled(c.pressure+"/io.pressure")
	}
	return w
}

// throttled adds up the cgroups that can hold a vCPU back: the VM's, the one
// that libvirt nests in a systemd scope, and each vCPU's. Each counts only its own quota.
func (k Kernel) throttled(dir string) float64 {
	stat := k.read(dir + "/cpu.stat")
	seconds := numberAfter(stat, "\nthrottled_usec ") / 1e6
	if math.IsNaN(seconds) {
		seconds = numberAfter(stat, "\nthrottled_time ") / 1e9 // cgroup v1
	}
	children, _ := fs.ReadDir(k.Root, dir)
	for _, child := range children {
		if name := child.Name(); name == "libvirt" || strings.HasPrefix(name, "vcpu") {
			// A child without the CPU controller has no quota, and no such figure.
			if own := k.throttled(dir + "/" + name); own > 0 {
				seconds += own
			}
		}
	}
	return seconds
}
