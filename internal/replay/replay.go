// Package replay runs the daemon's loop over a trace, and scores and records its answers.
package replay

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"qosd/internal/config"
	"qosd/internal/engine"
	"qosd/internal/monitor"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/sheet"
)

// Options configure a replay. The zero value replays every QoS with the defaults.
type Options struct {
	Config    *config.Config // objectives, dependencies, declared QoS and training; may be nil
	Model     string         // overrides the configuration's
	Metrics   []string       // to model; every QoS
	Baselines bool           // also run the conventional models, to compare with
}

// Run steps through a trace and passes each interval's snapshot to each.
//
// Every series is a candidate input, unless the configuration names what some VM depends on.
func Run(ctx context.Context, trace *series.Trace, o Options, each func(*snapshot.Snapshot) error) error {
	options := engine.Options{Interval: trace.Interval(), Model: o.Model, Metrics: o.Metrics, Baselines: o.Baselines, AllInputs: true, Workers: runtime.GOMAXPROCS(0)}
	var vms []series.VM
	if c := o.Config; c != nil {
		options.Declared, options.Budget, options.History = c.Declared(), c.Training.Budget, c.Training.History
		if o.Model == "" {
			options.Model = c.Training.Model
		}
		for _, name := range trace.Names {
			if !slices.ContainsFunc(vms, func(vm series.VM) bool { return vm.Name == name.VM() }) {
				vms = append(vms, c.Describe(name.VM()))
			}
		}
		options.AllInputs = !slices.ContainsFunc(vms, func(vm series.VM) bool { return len(vm.DependsOn) > 0 })
	}
	var err error
	if options.Metrics, err = metrics(trace, options); err != nil {
		return err
	}
	m, err := monitor.New(monitor.Options{Engine: options})
	if err != nil {
		return err
	}
	for sample := range trace.Samples() {
		if err := ctx.Err(); err != nil {
			return err
		}
		sample.VMs = vms
		if err := each(m.Step(sample)); err != nil {
			return err
		}
		m.Train()
	}
	return nil
}

// metrics returns the metrics to model, or says why the trace holds nothing to
// predict. In a trace with no QoS, the workload is forecast.
func metrics(trace *series.Trace, o engine.Options) ([]string, error) {
	var present []string
	for _, name := range trace.Names {
		present = append(present, name.Metric())
	}
	slices.Sort(present)
	present = slices.Compact(present)
	for _, metric := range o.Metrics {
		if !slices.Contains(present, metric) {
			return nil, fmt.Errorf("no column ends in /%s; the trace has %s", metric, sheet.List(present))
		}
	}
	switch {
	case len(o.Metrics) > 0 || slices.ContainsFunc(present, func(m string) bool { return o.Declared.Role(m) == series.QoS }):
		return o.Metrics, nil
	case slices.Contains(present, series.Workload):
		return []string{series.Workload}, nil
	}
	return nil, fmt.Errorf("no column is a QoS, such as vm/service/%s; choose one of %s with --metric", series.ResponseTime, sheet.List(present))
}
