package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/client"
	"qosd/internal/config"
	"qosd/internal/render"
	"qosd/queueing"
	"qosd/series"
)

// adviser holds the flags that whatif, headroom and recommend share.
type adviser struct {
	client                    *client.Client
	trace, configFile, format *string
	objectives                *[]string
}

func adviserFlags(cmd *kingpin.CmdClause) *adviser {
	return &adviser{
		trace:      cmd.Flag("trace", "Answer from this trace instead of the running daemon.").PlaceHolder("TRACE.csv").String(),
		configFile: cmd.Flag("config.file", "With --trace, take dependencies and objectives from this file.").PlaceHolder("FILE").String(),
		objectives: cmd.Flag("objective", "With --trace, the longest acceptable response time, such as 200ms or shop/cart=1s. Repeatable.").
			PlaceHolder("[VM[/SERVICE]=]TIME").Strings(),
		format: render.FormatFlag(cmd),
		client: client.Flags(cmd),
	}
}

// question is one kind of advice: how to ask the daemon, how to ask a trace, and how to show it to people.
type question[T any] struct {
	endpoint string
	query    url.Values
	local    func(*capacity.Host) (T, error)
	print    func(io.Writer, T) error
}

func (q question[T]) answer(ctx context.Context, a *adviser, stdout, stderr io.Writer) error {
	result, err := q.ask(ctx, a, stderr)
	if err != nil {
		return err
	}
	if *a.format == render.FormatJSON {
		return render.JSON(stdout, result)
	}
	return q.print(stdout, result)
}

func (q question[T]) ask(ctx context.Context, a *adviser, stderr io.Writer) (result T, err error) {
	if *a.trace == "" {
		if *a.configFile != "" || len(*a.objectives) > 0 {
			return result, errors.New("--config.file and --objective need --trace; the daemon uses its own configuration")
		}
		return client.Get[T](ctx, a.client, q.endpoint, q.query)
	}
	host, err := a.assess(stderr)
	if err != nil {
		return result, err
	}
	return q.local(host)
}

// assess calibrates every VM of the trace.
func (a *adviser) assess(stderr io.Writer) (*capacity.Host, error) {
	settings, err := config.Load(*a.configFile)
	if err != nil {
		return nil, err
	}
	trace, err := readTrace(*a.trace, stderr)
	if err != nil {
		return nil, err
	}
	window := trace.Window()
	var vms []series.VM
	for _, name := range queueing.VMNames(window) {
		if len(queueing.Services(window, name)) > 0 {
			vms = append(vms, settings.Describe(name))
		}
	}
	if len(vms) == 0 {
		return nil, fmt.Errorf("%s has no VM/SERVICE/workload or VM/SERVICE/throughput series, so there is no load to reason from", *a.trace)
	}
	for _, flag := range *a.objectives {
		if err := addObjective(window, vms, flag); err != nil {
			return nil, fmt.Errorf("--objective %q: %w", flag, err)
		}
	}
	return capacity.Assess(window, vms), nil
}

// addObjective overrides whatever objectives for response time the flag covers.
func addObjective(w *series.Window, vms []series.VM, flag string) error {
	scope, text := cutLast(flag)
	seconds, err := strconv.ParseFloat(text, 64)
	if d, e := time.ParseDuration(text); e == nil {
		seconds, err = d.Seconds(), nil
	}
	if err != nil || !(seconds > 0 && seconds < 1e9) {
		return errors.New("the time must be positive, like 250ms or 0.25")
	}
	name, service, _ := strings.Cut(scope, "/")
	var found bool
	for i := range vms {
		vm := &vms[i]
		if scope != "" && vm.Name != name || service != "" && !slices.Contains(queueing.Services(w, name), service) {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(vm.Objectives), func(o series.Objective) bool {
			return o.Metric == series.ResponseTime && (service == "" || o.Service == service)
		})
		vm.Objectives, found = append(kept, series.Objective{Service: service, Metric: series.ResponseTime, Threshold: seconds}), true
	}
	if !found {
		return fmt.Errorf("the trace has no workload for %q", scope)
	}
	return nil
}

// cutLast splits NAME=VALUE at the last equals sign, since a name may hold one. Without any, the name is empty.
func cutLast(assignment string) (name, value string) {
	i := strings.LastIndexByte(assignment, '=')
	return assignment[:max(0, i)], assignment[i+1:]
}

// printNotes prints sentences under a table.
func printNotes(w io.Writer, notes []string) error {
	var text strings.Builder
	for i, note := range notes {
		if i == 0 {
			text.WriteByte('\n')
		}
		fmt.Fprintln(&text, render.Text(note))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// showEstimate prints a value and its band.
func showEstimate(metric string, e capacity.Estimate) string {
	return fmt.Sprintf("%s (%s to %s)", render.Value(metric, e.Value), render.Value(metric, e.Low), render.Value(metric, e.High))
}
