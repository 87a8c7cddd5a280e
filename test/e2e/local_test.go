//go:build e2e

package e2e

import (
	"context"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

// local runs servers and one agent directly on loopback, without libvirt.
type local struct {
	*rig.Rig
	t     *testing.T
	ctx   context.Context
	agent rig.Agent
}

func startLocal(t *testing.T) *local {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGINT, syscall.SIGTERM)
	t.Cleanup(stop)
	r, err := rig.New(ctx)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	l := &local{Rig: r, t: t, ctx: ctx}
	l.agent = rig.Agent{Binary: filepath.Join(r.Dir, "qosd"), Address: l.address()}
	_, err = rig.Run(ctx, r.Checkout, "go", "build", "-o", l.agent.Binary, "./cmd/qosd")
	check(t, err)
	return l
}

func (l *local) address() string {
	port, err := l.Port()
	check(l.t, err)
	return rig.Address(port)
}

// file writes a file in the rig's directory, and returns its path.
func (l *local) file(name, text string) string {
	path := filepath.Join(l.Dir, name)
	check(l.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (l *local) serve(name, ready string, argv ...string) (stop func()) {
	stop, err := l.StartLocal(l.ctx, name, ready, argv...)
	check(l.t, err)
	return stop
}

// startAgent returns what `qosd check` prints for the configuration.
func (l *local) startAgent(config string) (checked string) {
	path := l.file("qosd.yml", "interval: "+interval.String()+"\nlibvirt: {disabled: true}\n"+config)
	checked, err := rig.Run(l.ctx, l.Dir, l.agent.Binary, "check", "--config.file", path)
	check(l.t, err)
	l.serve("qosd-"+l.t.Name(), l.agent.URL()+"/-/ready",
		l.agent.Binary, "run", "--config.file", path, "--storage.path", "store", "--web.listen-address", l.agent.Address)
	return checked
}

// stretch is some whole intervals of the agent's history.
type stretch struct {
	from, to time.Time
	samples  []series.Sample
}

// watch lets the given number of whole intervals pass, and returns the next few.
func (l *local) watch(skip, intervals int) stretch {
	s := stretch{from: time.Now().Truncate(interval).Add(time.Duration(skip+1) * interval)}
	s.to = s.from.Add(time.Duration(intervals) * interval)
	check(l.t, rig.Sleep(l.ctx, time.Until(s.to)+interval/3))
	trace, err := l.agent.History(l.ctx)
	check(l.t, err)
	for sample := range trace.Samples() {
		if sample.Time.After(s.from) && !sample.Time.After(s.to) {
			s.samples = append(s.samples, sample)
		}
	}
	return s
}

// mean returns a series' mean over the stretch, which is NaN if any interval lacks it.
func (s stretch) mean(name series.Name) (sum float64) {
	for _, sample := range s.samples {
		sum += sample.Value(name)
	}
	return sum / float64(len(s.samples))
}

// median returns NaN unless most intervals have the series.
func (s stretch) median(name series.Name) float64 {
	values := []float64{math.NaN()}
	for _, sample := range s.samples {
		values = append(values, sample.Value(name))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func wantBetween(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	report := t.Logf
	if !(got >= low && got <= high) {
		report = t.Errorf
	}
	report("%s: %.4g, wanted between %.4g and %.4g", what, got, low, high)
}
