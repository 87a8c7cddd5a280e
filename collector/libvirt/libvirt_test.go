package libvirt

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

const timeout = 2 * time.Second

var unknown = math.NaN()

// fixture is a daemon with the domains a, b and c, and a source that reads it.
type fixture struct {
	*testing.T
	daemon *libvirttest.Daemon
	source *Source

	mu    sync.Mutex
	state libvirttest.State
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	h := &fixture{T: t, state: libvirttest.State{Domains: []libvirttest.Domain{{Name: "a"}, {Name: "b"}, {Name: "c"}}}}
	var err error
	if h.daemon, err = libvirttest.Start(func() libvirttest.State {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.state
	}); err != nil {
		t.Fatal(err)
	}
	h.source = New(h.daemon.URI(), 4*time.Second, timeout)
	t.Cleanup(h.daemon.Close)
	t.Cleanup(h.source.Close)
	return h
}

// change edits the state and its domain b.
func (h *fixture) change(edit func(s *libvirttest.State, b *libvirttest.Domain)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state.Domains = slices.Clone(h.state.Domains)
	edit(&h.state, &h.state.Domains[1])
}

// try reads after long enough for rates.
func (h *fixture) try() (*Reading, error) {
	time.Sleep(250 * time.Millisecond)
	ctx, cancel := context.WithTimeout(h.Context(), timeout)
	defer cancel()
	return h.source.Read(ctx)
}

func (h *fixture) read() *Reading {
	h.Helper()
	r, err := h.try()
	if err != nil {
		h.Fatal(err)
	}
	return r
}

// wantOnlyBMissing checks that b's trouble is its own.
func (h *fixture) wantOnlyBMissing(r *Reading, problem string) {
	h.Helper()
	for _, d := range r.Domains {
		if _, ok := d.Values["cpu_limit"]; ok == (d.Name == "b") {
			h.Errorf("%s: values %v, error %v", d.Name, d.Values, d.Err)
		}
	}
	sourcetest.WantFault(h.T, r.Domains[1].Err, problem)
}

func TestBothWaysOfReading(t *testing.T) {
	for name, xen := range map[string]bool{"bulk": false, "per domain": true} {
		t.Run(name, func(t *testing.T) {
			h := newFixture(t)
			if xen {
				h.source.routes = routes(h.daemon.XenURI(), "")
			}
			h.change(func(s *libvirttest.State, b *libvirttest.Domain) {
				s.Xen, b.VCPUs, b.Used, b.CapPercent = xen, 4, 1<<20, 150
				b.XML = `<title>plain</title><metadata><n:instance xmlns:n="http://openstack.org/xmlns/libvirt/nova/1.1">` +
					`<n:name>Shop</n:name></n:instance><q:qosd xmlns:q="urn:qosd:1"><q:depends_on vm="c"/></q:qosd></metadata>`
			})
			sourcetest.Want(t, h.read().Domains[1].Values, source.Values{"cpu": unknown})
			h.change(func(s *libvirttest.State, b *libvirttest.Domain) {
				s.Busy, b.CPU, b.Steal, b.DiskRead, b.DiskWrite, b.NetRx, b.NetTx = time.Second, time.Second, time.Second/2, 10, 20, 30, 40
				b.DiskRequests, b.DiskTime = 50, time.Second
			})
			r := h.read()
			b := r.Domains[1]
			cpu := b.Values["cpu"] // one over the span
			want := source.Values{
				"cpu_limit": 4, "steal": cpu / 2, "throttled": unknown, "disk_requests": 50 * cpu, "disk_latency": 0.02, "memory": 1 << 20, "memory_limit": 1 << 30, "rss": 1 << 29,
				"disk_read": 10 * cpu, "disk_write": 20 * cpu, "net_rx": 30 * cpu, "net_tx": 40 * cpu,
			}
			if xen {
				want["cpu_limit"], want["steal"], want["memory"], want["rss"], want["disk_latency"] = 1.5, unknown, unknown, unknown, unknown
			}
			sourcetest.Want(t, b.Values, want)
			sourcetest.Want(t, r.Host, source.Values{"cpu_limit": 8, "memory": 16 << 30, "memory_limit": 64 << 30})
			if cpu <= 0 || cpu > 4 || r.Host["cpu"] <= 0 || b.Title != "Shop" || b.Metadata != `<q:depends_on vm="c"/>` || len(b.UUID) != 36 || b.Warning != nil {
				t.Errorf("host %v, domain %+v", r.Host, b)
			}
		})
	}
}

func TestFrozenVMCostsOnlyItsOwnSample(t *testing.T) {
	h := newFixture(t)
	h.read()
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.Frozen = true })
	for range 4 {
		h.wantOnlyBMissing(h.read(), "did not answer for this VM")
	}
	if n := h.daemon.Blocked(); n != 2 {
		t.Errorf("%d calls are stuck, want one for all domains and one for b", n)
	}
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.Frozen = false })
	for h.read().Domains[1].Err != nil || len(h.source.waiting) > 0 {
		t.Log("not thawed yet")
	}
}

func TestManyFrozenVMsDoNotUseUpTheDaemonsWorkers(t *testing.T) {
	h := newFixture(t)
	h.change(func(s *libvirttest.State, _ *libvirttest.Domain) {
		for i := range 30 {
			s.Domains = append(s.Domains, libvirttest.Domain{Name: fmt.Sprint("frozen", i), Frozen: true})
		}
	})
	h.read()
	r := h.read()
	if n := h.daemon.Blocked(); n > maxWaiting {
		t.Errorf("%d calls are stuck", n)
	}
	sourcetest.Want(t, r.Domains[len(r.Domains)-1].Values, source.Values{"cpu_limit": 1})
}

func TestVMThatAnotherJobHoldsIsReadInPart(t *testing.T) {
	h := newFixture(t)
	h.read()
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.Held = true })
	b := h.read().Domains[1]
	sourcetest.Want(t, b.Values, source.Values{"cpu": 0, "rss": unknown, "disk_read": unknown})
	sourcetest.WantFault(t, b.Warning, "another job")
}

func TestVMThatVanishesMidReadIsItsOwnError(t *testing.T) {
	h := newFixture(t)
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) { b.Vanishing = true })
	h.wantOnlyBMissing(h.read(), "Domain not found")
}

func TestReconnectsAfterRestartAndHang(t *testing.T) {
	h := newFixture(t)
	h.read()
	resume := func() {
		if err := h.daemon.Resume(); err != nil {
			t.Fatal(err)
		}
	}
	h.daemon.Stop()
	resume()
	sourcetest.Want(t, h.read().Domains[0].Values, source.Values{"cpu": 0}) // without even a gap

	h.change(func(s *libvirttest.State, _ *libvirttest.Domain) { s.Hung = true })
	_, err := h.try()
	sourcetest.WantFault(t, err, "did not answer in time", "virsh")
	h.change(func(s *libvirttest.State, _ *libvirttest.Domain) { s.Hung = false })
	h.read()

	h.daemon.Stop()
	for range 4 {
		_, err = h.try()
		sourcetest.WantFault(t, err, "no libvirt socket")
	}
	resume()
	if _, err = h.try(); err == nil {
		t.Error("it did not back off")
	}
	for err != nil {
		_, err = h.try()
	}
}

func TestStatesAndRestarts(t *testing.T) {
	h := newFixture(t)
	for i, tc := range []struct {
		state, reason int32
		want          State
	}{{libvirttest.Paused, 1, Stopped}, {libvirttest.Paused, 2, Away}, {libvirttest.ShutOff, 4, Away}, {0, 0, Running}, {libvirttest.ShutOff, 2, Stopped}, {0, 0, Running}, {0, 0, Running}} {
		h.change(func(_ *libvirttest.State, b *libvirttest.Domain) {
			b.State, b.Reason, b.ID, b.CPU = tc.state, tc.reason, int32(i), b.CPU+time.Hour
		})
		if b := h.read().Domains[1]; b.State != tc.want || b.Values["cpu"] != 0 || b.Err != nil {
			t.Errorf("step %d: %+v", i, b)
		}
	}
}

func TestAbsentOrStaleGuestMemoryIsUnknown(t *testing.T) {
	h := newFixture(t)
	h.change(func(_ *libvirttest.State, b *libvirttest.Domain) {
		b.Used, b.Reported = 1<<20, time.Now().Add(-time.Hour)
	})
	h.read()
	for i, advice := range []string{"load its driver", "no statistics period"} {
		d := h.read().Domains[i]
		sourcetest.Want(t, d.Values, source.Values{"memory": unknown, "rss": 1 << 29})
		sourcetest.WantFault(t, d.Warning, advice, "virsh dommemstat --period")
	}
}

func TestCPUIsCoresOverMeasuredTime(t *testing.T) {
	g, start := &guest{watch: source.Stopwatch{Interval: 30 * time.Second}}, time.Now()
	at := func(seconds time.Duration, cpu float64) source.Values {
		return g.advance(stats{at: start.Add(seconds * time.Second), cpu: total{cpu * 1e9, 1}, vcpus: total{2, 1}}, waits{}).Values
	}
	at(0, 100)
	sourcetest.Want(t, at(40, 200), source.Values{"cpu": 2.5, "cpu_limit": 2})
	sourcetest.Want(t, at(70, 199), source.Values{"cpu": unknown})
}

func TestDefaultURIFindsTheDriverThatHasTheVMs(t *testing.T) {
	for _, tc := range []struct {
		socket string
		xen    bool
	}{{"virtxend", true}, {"virtqemud", false}, {"libvirt", true}, {"libvirt", false}} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			h := newFixture(t)
			h.change(func(s *libvirttest.State, _ *libvirttest.Domain) { s.Xen = tc.xen })
			dir := t.TempDir()
			_, socket, _ := strings.Cut(h.daemon.URI(), "socket=")
			if err := os.Symlink(socket, filepath.Join(dir, tc.socket+"-sock-ro")); err != nil {
				t.Fatal(err)
			}
			h.source.routes = routes("", dir)
			if r := h.read(); len(r.Domains) != 3 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func FuzzDefinition(f *testing.F) {
	f.Add(`<domain><vcpu cpuset="0-3,^2">2</vcpu><cputune><period>1000</period><global_quota>500</global_quota></cputune><metadata><qosd xmlns="urn:qosd:1"><a/></qosd></metadata></domain>`)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseDefinition(text); err == nil && !(d.cpuLimit(2) >= 0 && d.cpuLimit(2) <= 2) {
			t.Errorf("two vCPUs may use %v cores", d.cpuLimit(2))
		}
	})
}

func FuzzCPUSet(f *testing.F) {
	f.Add("0-3,^2,8", uint8(1))
	f.Fuzz(func(t *testing.T, text string, cpu uint8) {
		set := parseCPUSet(text)
		if set == nil {
			return
		}
		with, without := parseCPUSet(fmt.Sprintf("%s,%d", text, cpu)), parseCPUSet(fmt.Sprintf("%s,^%d", text, cpu))
		if set.Sign() < 0 || set.BitLen() > maxCPUs || with.Bit(int(cpu)) != 1 || without.Bit(int(cpu)) != 0 {
			t.Errorf("it reads as %b, with CPU %d as %b, and without as %b", set, cpu, with, without)
		}
	})
}
