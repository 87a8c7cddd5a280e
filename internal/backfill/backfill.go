// Package backfill reads the past of hosts, VMs and services from a Prometheus
// server. Discover finds what the server has and joins each guest's targets to
// its VM. The history is then read a host at a time.
package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"qosd/collector/settings"
	"qosd/internal/config"
	"qosd/series"
)

// Options say what to read.
type Options struct {
	URL    string
	Client *http.Client
	Config *config.Config

	Presets []string // the exporters to read; all of them if there are no Queries either
	// Queries map a metric to an expression, for Samples. The label service_name of a result names its service, if it has one.
	Queries map[string]string
	Match   string // label matchers that are added to every selector

	VMLabel string            // names the VM of a guest's series; a port is dropped
	Joins   map[string]string // from a value of that label, or an address, to "VM" or "HOST/VM"
	// KeepUnjoined makes a VM of each guest that no hypervisor reports. That is done anyway if there is no hypervisor.
	KeepUnjoined bool

	From, To time.Time
	Before   time.Duration // how much is read before From as well
	Step     time.Duration // zero for one that suits the period
	Window   time.Duration // how far back a rate looks for two scrapes; zero for rates over each step
}

// Presets returns the values that Options.Presets can hold.
func Presets() []string {
	return []string{ownMetrics, libvirtMetrics, nodeMetrics, requestMetrics, "micrometer", "jmx_exporter"}
}

func (o Options) wants(preset string) bool {
	return slices.Contains(o.Presets, preset) || len(o.Presets)+len(o.Queries) == 0
}

// Fleet is what a server has for a period. It is safe for concurrent use.
type Fleet struct {
	Findings Findings

	options   Options
	server    *server
	exporters []*exporter
	names     map[string]bool // of the server's metrics
	native    map[string]bool // those that are native histograms
	grid      grid

	hosts []*host // sorted by name
	vms   []*vm
}

// host is a hypervisor, or the address of a guest whose hypervisor is not known.
type host struct {
	name    string
	targets []*target
	vms     []*vm // every one that has been here, sorted by name
}

// vm is one VM, on whichever hosts it ran.
type vm struct {
	series.VM
	domains []string // its name as the exporters have it; none if no hypervisor reports it
	aliases []string // other names and addresses by which a guest's series may know it
	stays   []stay   // in order of time; at least one
	targets []*target
}

// stay is a VM's time on a host, which lasts until its next stay.
type stay struct {
	host *host
	from time.Time // zero in the first
}

func (v *vm) hostAt(t time.Time) *host {
	i := len(v.stays) - 1
	for i > 0 && v.stays[i].from.After(t) {
		i--
	}
	return v.stays[i].host
}

func (v *vm) lastHost() *host { return v.stays[len(v.stays)-1].host }

// ErrNothingFound says that the server has no metric that qosd knows.
var ErrNothingFound = errors.New("the server has no metrics of qosd, a libvirt exporter, node_exporter or requests in that period; check --from, --to and --match")

const maxRows = 5_000_000

// Discover finds the hosts, the VMs and their exporters, and chooses the rows to read.
func Discover(ctx context.Context, o Options) (*Fleet, error) {
	s, err := newServer(o.URL, o.Client)
	if err != nil {
		return nil, err
	}
	for metric := range o.Queries {
		if err := settings.CheckMetricName(metric); err != nil {
			return nil, err
		}
	}
	switch {
	case o.To.Before(o.From):
		return nil, errors.New("--from is in the future")
	case o.Step > 0 && o.To.Sub(o.From)/o.Step > maxRows:
		return nil, fmt.Errorf("the span is over the limit of %d intervals", maxRows)
	}
	o.VMLabel = cmp.Or(o.VMLabel, "instance")
	f := &Fleet{options: o, server: s, exporters: exporters(), native: map[string]bool{}}
	if len(o.Queries) > 0 {
		f.grid = newGrid(o.From, o.To, o.Step)
	}
	if len(o.Presets) == 0 && len(o.Queries) > 0 {
		return f, nil
	}
	return f, f.discover(ctx)
}

func (f *Fleet) discover(ctx context.Context) (err error) {
	if f.names, err = f.server.names(ctx, f.from(), f.options.To); err != nil {
		return err
	}
	found, err := f.findTargets(ctx)
	if err != nil {
		return err
	}
	if found, err = f.timeTargets(ctx, found); err != nil {
		return err
	}
	if len(f.options.Queries) == 0 {
		if len(found) == 0 {
			return ErrNothingFound
		}
		f.grid = f.chooseGrid(found)
	}
	if err := f.findVMs(ctx, found); err != nil {
		return err
	}
	f.joinGuests(found)
	f.summarise()
	return nil
}

func (f *Fleet) from() time.Time { return f.options.From.Add(-f.options.Before) }

// chooseGrid covers the part of the period for which there is data, with rows no shorter than most targets' scrapes.
func (f *Fleet) chooseGrid(targets []*target) grid {
	from, to := targets[0].first, targets[0].last
	var scrapes []time.Duration
	for _, t := range targets {
		from, to, scrapes = earlier(from, t.first), later(to, t.last), append(scrapes, t.scrape)
	}
	slices.Sort(scrapes)
	from, to = later(from, f.from()), earlier(to, f.options.To)
	least := max(f.options.Config.Interval, scrapes[len(scrapes)/2])
	return newGrid(from, to, cmp.Or(f.options.Step, suitableStep(to.Sub(from), least)))
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// builder returns the writer of queries with the operator's matchers.
func (f *Fleet) builder() builder {
	return builder{names: f.names, matchers: []string{f.options.Match}, step: f.grid.step, window: f.options.Window}
}
