package libvirt

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

const (
	partition = "<resource><partition>/machine</partition></resource>"
	quota     = "<cputune><quota>25000</quota></cputune>"
)

// kernel replaces the machine's files, and returns what sets one.
func (h *fixture) kernel() func(path, format string, d time.Duration) {
	files := fstest.MapFS{}
	h.source.kernel.Root = files
	return func(path, format string, d time.Duration) {
		files[path] = &fstest.MapFile{Data: fmt.Appendf(nil, format, d.Microseconds())}
	}
}

func TestThrottlingIsNotStealAndShowsTheQuotaAtOnce(t *testing.T) {
	h := newFixture(t)
	write := h.kernel()
	pass := func(n time.Duration, tune string) source.Values {
		const scope, stat, psi = `sys/fs/cgroup/machine.slice/machine-qemu\x2d7\x2db.scope/`, "nr_periods 1\nthrottled_usec %d\n", "some total=%d\n"
		const ms = time.Millisecond
		write(scope+"cpu.stat", stat, 0)
		write(scope+"libvirt/cpu.stat", stat, 0)
		write(scope+"libvirt/vcpu0/cpu.stat", stat, min(n, 1)*120*ms)
		write(scope+"io.pressure", psi, n*20*ms)
		write("proc/pressure/cpu", psi, n*100*ms)
		h.change(func(s *libvirttest.State, b *libvirttest.Domain) {
			s.Busy, b.ID, b.XML, b.CPU, b.Steal = n*200*ms, 7, partition+tune, n*40*ms, n*160*ms
		})
		r := h.read()
		if n > 0 {
			sourcetest.Want(t, r.Host, source.Values{"cpu_pressure": r.Host["cpu"] / 2, "io_pressure": unknown})
		}
		return r.Domains[1].Values
	}
	pass(0, "")
	v := pass(1, quota)
	sourcetest.Want(t, v, source.Values{"cpu_limit": 0.25, "steal": v["cpu"], "throttled": 3 * v["cpu"], "io_pressure": v["cpu"] / 2, "memory_pressure": unknown})
	v = pass(2, "")
	sourcetest.Want(t, v, source.Values{"cpu_limit": 1, "steal": 4 * v["cpu"], "throttled": 0})
}

func TestStealUnderAQuotaIsUnknownWithoutTheCgroup(t *testing.T) {
	h := newFixture(t)
	h.kernel()
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.XML, b.Used = partition+quota, 1<<20 })
	h.read()
	b := h.read().Domains[1]
	sourcetest.Want(t, b.Values, source.Values{"cpu": 0, "cpu_limit": 0.25, "steal": unknown, "throttled": unknown})
	sourcetest.WantFault(t, b.Warning, "quota", "/sys/fs/cgroup")
}

func TestCPUTimesOfTwoCountersAreNeverSubtracted(t *testing.T) {
	h := newFixture(t)
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.CPU, b.ProcessCPU = time.Minute, time.Hour })
	h.read()
	h.change(func(s *libvirttest.State, _ *libvirttest.Domain) { s.NoBulk = true })
	sourcetest.Want(t, h.read().Domains[1].Values, source.Values{"cpu": unknown, "cpu_limit": 1})
	sourcetest.Want(t, h.read().Domains[1].Values, source.Values{"cpu": 0})
}

func TestGuestCountersAreOverTheTimeBetweenReports(t *testing.T) {
	h := newFixture(t)
	now := time.Now()
	report := func(ago time.Duration, n int64) source.Values {
		h.change(func(_ *libvirttest.State, b *libvirttest.Domain) {
			b.Devices = `<memballoon><stats period="10"/></memballoon>`
			b.Used, b.Reported, b.SwapIn, b.SwapOut, b.MajorFaults = 1<<20, now.Add(-ago), n<<10, n<<20, n
		})
		return h.read().Domains[1].Values
	}
	report(time.Hour, 0)
	sourcetest.Want(t, report(10*time.Second, 100), source.Values{"swap_in": unknown}) // a mean over an hour
	sourcetest.Want(t, report(10*time.Second, 100), source.Values{"swap_in": unknown, "memory": 1 << 20})
	sourcetest.Want(t, report(0, 150), source.Values{"swap_in": 5 << 10, "swap_out": 5 << 20, "major_faults": 5, "disk_requests": 0, "disk_latency": unknown})
}

func TestXenGivesAllDisksOrNoneAndIsNotAskedForMemory(t *testing.T) {
	h := newFixture(t)
	h.source.routes = routes(h.daemon.XenURI(), "")
	h.change(func(s *libvirttest.State, b *libvirttest.Domain) {
		s.Xen, b.Held = true, true
		s.Domains[0].Devices = `<disk><driver name="qemu" type="qcow2"/><target dev="xvdb"/></disk>`
		b.Devices = `<disk device="cdrom"><driver name="qemu" type="raw"/><target dev="hdc"/></disk>`
		s.Domains[2].Devices = `<disk><driver name="phy" type="raw"/><target dev="xvdb"/></disk>`
	})
	h.read()
	for i, d := range h.read().Domains {
		sourcetest.Want(t, d.Values, source.Values{"cpu": 0, "net_rx": 0, "disk_read": []float64{unknown, 0, unknown}[i]})
	}
}

func TestPinning(t *testing.T) {
	h := newFixture(t)
	cases := []struct {
		xml         string
		cpus, group float64
	}{
		{`<vcpu cpuset="2,18">2</vcpu>`, 2, 2},
		{`<vcpu cpuset="3-6,^4">2</vcpu>`, 3, 3},
		{`<vcpu cpuset="9">1</vcpu>`, 1, 3}, // joined to the one above by the one below
		{`<vcpu current="2">8</vcpu><cputune><vcpupin vcpu="0" cpuset="6"/><vcpupin vcpu="1" cpuset="9"/></cputune>`, 2, 3},
		{`<vcpu cpuset="4">2</vcpu><cputune><vcpupin vcpu="0" cpuset="100"/></cputune>`, 2, 4},
		{`<vcpu>2</vcpu><cputune><vcpupin vcpu="0" cpuset="2"/></cputune>`, unknown, unknown},
		{`<vcpu>1</vcpu>`, unknown, unknown},
	}
	h.change(func(s *libvirttest.State, _ *libvirttest.Domain) {
		s.Domains = nil
		for i, tc := range cases {
			s.Domains = append(s.Domains, libvirttest.Domain{Name: fmt.Sprint(i), XML: tc.xml})
		}
	})
	for i, d := range h.read().Domains {
		sourcetest.Want(t, d.Values, source.Values{"cpu_limit": 1, "pinned_cpus": cases[i].cpus, "pin_group": cases[i].group})
	}
}
