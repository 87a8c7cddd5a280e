package host

import (
	"fmt"
	"math"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var unknown = math.NaN()

func kernel(files map[string]string) Kernel {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Kernel{root}
}

func pressure(seconds int) string {
	return fmt.Sprintf("some avg10=1.00 avg60=2.00 avg300=3.00 total=%d000000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=7\n", seconds)
}

func v1(seconds int) string {
	return fmt.Sprintf("nr_periods 9\nnr_throttled 8\nthrottled_time %d000000000\n", seconds)
}

func v2(seconds int) string {
	return fmt.Sprintf("usage_usec 5\nnr_periods 9\nnr_throttled 8\nthrottled_usec %d000000\nnr_bursts 0\n", seconds)
}

func TestStalls(t *testing.T) {
	got := kernel(map[string]string{"proc/pressure/cpu": pressure(3), "proc/pressure/io": pressure(4)}).Stalls()
	if diff := cmp.Diff(Stalls{CPU: 3, Memory: unknown, IO: 4}, got, cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
}

func TestWaitsInEachLayout(t *testing.T) {
	const (
		scope  = `sys/fs/cgroup/machine.slice/machine-qemu\x2d1\x2dweb.scope/`
		nested = `sys/fs/cgroup/machine.slice/machine-big\x2dshop.slice/machine-qemu\x2d1.scope/`
		plain  = "/machine/test.partition/qemu-1-web.libvirt-qemu/"
	)
	for name, tc := range map[string]struct {
		partition string
		files     map[string]string
		want      Waits
	}{
		"systemd": {"/machine", map[string]string{
			scope + "cpu.stat": v2(1), scope + "libvirt/cpu.stat": v2(2), scope + "libvirt/emulator/cpu.stat": v2(100),
			scope + "libvirt/vcpu0/cpu.stat": v2(4), scope + "libvirt/vcpu1/cpu.stat": v2(8),
			scope + "memory.pressure": pressure(5), scope + "io.pressure": pressure(6),
		}, Waits{15, 5, 6}},
		"a nested slice": {"/machine/big-shop", map[string]string{
			nested + "cpu.stat": v2(1), nested + "libvirt/cpu.stat": "usage_usec 5\n",
		}, Waits{1, unknown, unknown}},
		"v1 beside v2, without systemd": {"/machine/test", map[string]string{
			"sys/fs/cgroup/cpu" + plain + "cpu.stat": v1(0), "sys/fs/cgroup/cpu" + plain + "vcpu0/cpu.stat": v1(3),
			"sys/fs/cgroup/unified" + plain + "io.pressure": pressure(2),
		}, Waits{3, unknown, 2}},
		"only another VM's": {"/machine", map[string]string{
			`sys/fs/cgroup/machine.slice/machine-qemu\x2d12\x2dweb.scope/cpu.stat`: v2(1),
		}, Waits{unknown, unknown, unknown}},
	} {
		k := kernel(tc.files)
		if diff := cmp.Diff(tc.want, k.Waits(k.Find(tc.partition, 1)), cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func FuzzKernel(f *testing.F) {
	f.Add("/machine", pressure(3), v2(2))
	f.Add("/a.b/c[*", "total=", v1(2))
	f.Fuzz(func(t *testing.T, partition, pressureFile, statFile string) {
		const dir = `sys/fs/cgroup/machine.slice/machine-qemu\x2d1\x2dweb.scope`
		k := kernel(map[string]string{dir + "/io.pressure": pressureFile, dir + "/cpu.stat": statFile, dir + "/vcpu0/cpu.stat": statFile})
		c := k.Find(partition, 1)
		if w := k.Waits(c); c.Found() && c.cpu != dir || w.IO < 0 || w.Throttled < 0 || math.IsInf(w.IO+w.Throttled, 0) {
			t.Errorf("%+v has %+v", c, w)
		}
	})
}
