package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/collector"
	"qosd/internal/agent"
	"qosd/internal/sim"
	"qosd/series"
	"qosd/store"
)

// Limits of the simulation, well above a real host's size.
const (
	maxDemoServices = 20_000
	maxDemoHistory  = 200_000
)

// demoOrigin describes the simulated host in its store, so that it can be resumed.
const demoOrigin = "demo --vms %d --services %d --seed %d"

type demo struct {
	dir          string
	host         sim.Options // zero where no flag is given
	history      int
	historyGiven bool
	pace         time.Duration
}

func demoCommand(cmd *kingpin.CmdClause) action {
	flags := declareDaemon(cmd, "warn")
	var d demo
	cmd.Flag("storage.path", "Directory in which to keep the store, or from which to carry on. By default nothing is kept.").PlaceHolder("DIR").StringVar(&d.dir)
	cmd.Flag("vms", "Application VMs, besides a database and a noisy neighbour (default 4).").PlaceHolder("N").IntVar(&d.host.VMs)
	cmd.Flag("services", "Services on each application VM (default 5).").PlaceHolder("N").IntVar(&d.host.Services)
	cmd.Flag("seed", "Seed of the simulation.").PlaceHolder("N").Uint64Var(&d.host.Seed)
	cmd.Flag("history", "Simulated intervals to start with (default 2880, and fewer for over 260 services).").PlaceHolder("N").IsSetByUser(&d.historyGiven).IntVar(&d.history)
	cmd.Flag("pace", "Real time that an interval takes, such as 1s. By default it takes its own length.").PlaceHolder("DURATION").DurationVar(&d.pace)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := d.validate(); err != nil {
			return err
		}
		err := flags.start(stderr, func(o agent.Options, listeners *agent.Listeners) error {
			o.Ready = func() { fmt.Fprintf(stdout, "Serving a simulated host at %s (Ctrl-C stops it)\n", listeners.URL()) }
			return d.serve(ctx, o, listeners)
		})
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
}

func (d *demo) validate() error {
	switch {
	case min(d.host.VMs, d.host.Services, d.history) < 0 || d.pace < 0:
		return errors.New("--vms, --services, --history and --pace cannot be negative")
	case float64(max(d.host.VMs, 4))*float64(max(d.host.Services, 5)) > maxDemoServices:
		return fmt.Errorf("--vms times --services is over the limit of %d", maxDemoServices)
	case d.history > maxDemoHistory:
		return fmt.Errorf("--history is over the limit of %d intervals", maxDemoHistory)
	}
	return nil
}

func (d *demo) serve(ctx context.Context, o agent.Options, listeners *agent.Listeners) (err error) {
	temporary := d.dir == ""
	if temporary {
		if d.dir, err = os.MkdirTemp("", "qosd-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(d.dir)
	}
	if o.Store, err = openStore(d.dir, agent.Limits(o.Config), o.Logger); err != nil {
		return err
	}
	defer o.Store.Close()
	if err := d.adopt(o.Store); err != nil {
		return err
	}
	d.host.Interval = o.Config.Interval
	d.bound()
	host, err := d.catchUp(ctx, o.Store)
	if errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		o.Logger.Error("The simulated history could not be stored; starting without it", "err", err)
	}
	o.VMs = host.VMs()
	a, err := agent.New(o)
	if err != nil {
		return err
	}
	if temporary {
		os.RemoveAll(d.dir) // the open file lives on, and not even kill -9 leaves it behind
	}
	var sampler collector.Sampler = host
	if d.pace > 0 {
		sampler = pacedHost{host, d.pace}
	}
	return a.Run(ctx, sampler, listeners)
}

// bound keeps the start of a large host short. It simulates fewer of each VM's
// requests one by one, and past some size it has less history.
func (d *demo) bound() {
	const requests, day, services = 800, 2880, 260
	d.host.Requests = min(150, max(40, requests/d.host.VMs))
	if !d.historyGiven {
		d.history = min(day, max(120, day*services/(d.host.VMs*d.host.Services)))
	}
}

// adopt takes the host's shape from the store where the flags do not give it.
func (d *demo) adopt(st *store.Store) error {
	stored := sim.Options{VMs: 4, Services: 5}
	if st.Stats().Intervals > 0 {
		if _, err := fmt.Sscanf(st.Origin(), demoOrigin, &stored.VMs, &stored.Services, &stored.Seed); err != nil {
			return fmt.Errorf("%s holds a real host's history, which the demo would spoil; choose another --storage.path", d.dir)
		}
	}
	h := &d.host
	h.VMs, h.Services, h.Seed = cmp.Or(h.VMs, stored.VMs), cmp.Or(h.Services, stored.Services), cmp.Or(h.Seed, stored.Seed)
	st.SetOrigin(fmt.Sprintf(demoOrigin, h.VMs, h.Services, h.Seed))
	return d.validate()
}

// catchUp stores the simulated intervals that the store lacks, at most as many
// as --history. It returns the host, with its next sample due, even after an error.
func (d *demo) catchUp(ctx context.Context, st *store.Store) (*sim.Host, error) {
	interval := d.host.Interval
	end := time.Now().Truncate(time.Second).Add(-interval)
	d.host.Start = end.Add(-time.Duration(d.history) * interval)
	d.host.Faults = end.Add(-sim.FaultLasts / 3) // so that there is an incident to look at
	if newest := st.Stats().Newest; newest.After(d.host.Start) {
		d.host.Start = newest
	}
	host := sim.New(d.host)
	behind := func() bool { return !host.Now().Add(interval).After(end) }
	if !behind() {
		return host, nil
	}
	_, err := st.Import(func(yield func(series.Sample, error) bool) {
		for behind() {
			if !yield(host.Step(), ctx.Err()) {
				return
			}
		}
	}, 0)
	return host, err
}

// pacedHost runs a simulation faster than the clock.
type pacedHost struct {
	host *sim.Host
	pace time.Duration
}

func (p pacedHost) Run(ctx context.Context, emit func(series.Sample)) error {
	for ticks := time.Tick(p.pace); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			emit(p.host.Step())
		}
	}
}
