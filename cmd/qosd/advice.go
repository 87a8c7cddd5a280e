package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/capacity"
	"qosd/internal/client"
	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/queueing"
	"qosd/series"
)

// adviser holds the flags that whatif, headroom and recommend share.
type adviser struct {
	*dataSource
	format     *string
	objectives *[]string
}

func adviserFlags(cmd *kingpin.CmdClause) *adviser {
	return &adviser{
		dataSource: declareSource(cmd),
		objectives: cmd.Flag("objective", "The longest acceptable mean response time, such as 200ms or shop/cart=1s. Repeatable. Not for the daemon.").
			PlaceHolder("[VM[/SERVICE]=]TIME").Strings(),
		format: render.FormatFlag(cmd),
	}
}

// question is one kind of advice: how to ask the daemon, how to ask recorded hosts, and how to show it to people.
type question[T any] struct {
	endpoint string
	query    url.Values
	local    func(*fleet.Host, *capacity.Host) (T, error)
	join     func([]T) (T, error) // the answers of several hosts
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
	if err := a.validate(); err != nil {
		return result, err
	}
	objectives, err := parseObjectives(*a.objectives)
	if err != nil {
		return result, err
	}
	if !a.recorded() {
		if len(objectives) > 0 {
			return result, errors.New("--objective needs --trace or --prometheus.url; the daemon uses its own configuration")
		}
		return client.Get[T](ctx, a.daemon, q.endpoint, q.query)
	}
	type reply struct {
		value T
		err   error
	}
	replies, err := eachHost(ctx, a.dataSource, stderr, func(_ context.Context, h *fleet.Host) (reply, error) {
		h = h.Current()
		for _, o := range objectives {
			o.apply(h)
		}
		value, err := q.local(h, capacity.Assess(h.History, h.Interval, h.VMs, h.Config.Declared()))
		if errors.Is(err, capacity.ErrUnknown) { // another host may have it
			return reply{err: err}, nil
		}
		return reply{value: value}, err
	})
	if err != nil {
		return result, err
	}
	for _, o := range objectives {
		if !o.applied.Load() {
			return result, fmt.Errorf("--objective %q: there is no workload for %q", o.flag, cmp.Or(o.scope, "any service"))
		}
	}
	var values []T
	for _, r := range replies {
		if r.err == nil {
			values = append(values, r.value)
		}
	}
	if len(values) == 0 {
		return result, replies[0].err
	}
	return q.join(values)
}

// concatenate joins lists. The result is never nil, so that it encodes as a list.
func concatenate[T any](lists [][]T) ([]T, error) {
	return append([]T{}, slices.Concat(lists...)...), nil
}

// objectiveFlag is one --objective.
type objectiveFlag struct {
	flag, scope string
	seconds     float64
	applied     atomic.Bool // on some host
}

func parseObjectives(flags []string) (all []*objectiveFlag, err error) {
	for _, flag := range flags {
		scope, text := cutLast(flag)
		seconds, err := strconv.ParseFloat(text, 64)
		if d, e := time.ParseDuration(text); e == nil {
			seconds, err = d.Seconds(), nil
		}
		if err != nil || !(seconds > 0 && seconds < 1e9) {
			return nil, fmt.Errorf("--objective %q: the time must be positive, like 250ms or 0.25", flag)
		}
		all = append(all, &objectiveFlag{flag: flag, scope: scope, seconds: seconds})
	}
	return all, nil
}

// apply overrides whatever objectives for the mean response time the flag covers.
func (f *objectiveFlag) apply(h *fleet.Host) {
	name, service, _ := strings.Cut(f.scope, "/")
	served := map[string]bool{}
	for n := range h.History.Columns {
		if queueing.IsLoad(n) && (name == "" || n.VM() == name) && (service == "" || n.Service() == service) {
			served[n.VM()] = true
		}
	}
	for i := range h.VMs {
		vm := &h.VMs[i]
		if !served[vm.Name] {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(vm.Objectives), func(o series.Objective) bool {
			return o.Metric == series.ResponseTime && (service == "" || o.Service == service)
		})
		vm.Objectives = append(kept, series.Objective{Service: service, Metric: series.ResponseTime, Threshold: f.seconds})
		f.applied.Store(true)
	}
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
