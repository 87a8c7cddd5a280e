package fleet

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/client"
	"qosd/internal/incident"
	"qosd/internal/slo"
	"qosd/internal/web/api"
	"qosd/series"
)

// daemon asks a running daemon for the parts of a review.
type daemon struct{ *client.Client }

// ReviewDaemon is Review for the host of a running daemon. Its sizes and budgets are as of now.
func ReviewDaemon(ctx context.Context, c *client.Client, from, to time.Time) (Review, error) {
	status, err := client.Get[api.Status](ctx, c, "status", nil)
	if err != nil {
		return Review{}, err
	}
	if to.IsZero() || to.After(status.Time) {
		to = status.Time
	}
	if to.Before(from) {
		return Review{}, nil
	}
	d := daemon{c}
	r := Review{From: to, To: to, Interval: time.Duration(status.Interval * float64(time.Second)), VMs: status.VMs, Services: len(status.Services), LeftOut: status.LeftOut}
	if err := d.addCapacity(ctx, &r); err != nil {
		return r, err
	}
	list, err := client.Get[incident.List](ctx, c, "incidents", spanQuery(from, to))
	if err != nil {
		return r, err
	}
	if len(list.Incidents) > 0 && list.Incidents[0].Start.Before(r.From) {
		r.From = list.Incidents[0].Start
	}
	if from.After(r.From) {
		r.From = from
	}
	read := func(name series.Name, from, to time.Time) (Track, error) { return d.track(ctx, name, from, to) }
	if r.Problems, err = Problems(list.Incidents, r.Interval, read); err != nil {
		return r, err
	}
	if r.Budgets, err = d.budgets(ctx); err != nil {
		return r, err
	}
	r.Load, err = d.load(ctx, r)
	return r, err
}

func spanQuery(from, to time.Time) url.Values {
	return url.Values{"from": {strconv.FormatInt(max(from.Unix(), 1), 10)}, "to": {strconv.FormatInt(to.Unix()+1, 10)}}
}

// addCapacity also moves the review's start back to that of the history.
func (d daemon) addCapacity(ctx context.Context, r *Review) (err error) {
	if r.Sizes, err = client.Get[[]capacity.Recommendation](ctx, d.Client, "recommend", nil); err != nil {
		return err
	}
	for _, size := range r.Sizes {
		if from := size.Basis.From; !from.IsZero() && from.Before(r.From) {
			r.From = from
		}
	}
	headroom, err := client.Get[[]capacity.Headroom](ctx, d.Client, "headroom", nil)
	for _, row := range headroom {
		r.Shortages = append(r.Shortages, row.RunsOut...)
	}
	return err
}

func (d daemon) track(ctx context.Context, name series.Name, from, to time.Time) (Track, error) {
	t, query := Track{Series: name}, spanQuery(from, to)
	if name == "" {
		return t, nil
	}
	query.Set("name", string(name))
	past, err := client.Get[api.Series](ctx, d.Client, "series", query)
	for _, line := range past.Series {
		for i, at := range line.Time[:min(len(line.Time), len(line.Measured))] {
			t.Times, t.Values = append(t.Times, time.Unix(at, 0)), append(t.Values, float64(line.Measured[i]))
		}
	}
	return t, err
}

func (d daemon) budgets(ctx context.Context) (all []slo.Budget, err error) {
	budgets, err := client.Get[[]api.ServiceBudget](ctx, d.Client, "budgets", nil)
	for _, b := range budgets {
		all = append(all, slo.Budget{
			Name: series.Name(b.Service + "/" + b.Metric), Threshold: float64(b.Threshold), Target: float64(b.Target), Since: b.Since,
			Requests: float64(b.Requests), Bad: float64(b.Bad), Remaining: float64(b.Remaining), RunsOut: b.RunsOut, Burn: b.Burn,
		})
	}
	return all, err
}

// load reads the host's own last week. With one host there is nowhere to move a VM, so theirs is not read.
func (d daemon) load(ctx context.Context, r Review) (*Load, error) {
	var samples []series.Sample
	for _, metric := range []string{series.CPU, series.CPULimit, series.Memory, series.MemoryLimit} {
		t, err := d.track(ctx, series.Join(series.Host, "", metric), r.To.Add(-week), r.To)
		if err != nil {
			return nil, err
		}
		for i, at := range t.Times {
			samples = append(samples, series.Sample{Time: at, Values: map[series.Name]float64{t.Series: t.Values[i]}})
		}
	}
	if len(samples) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(samples, func(a, b series.Sample) int { return a.Time.Compare(b.Time) })
	h := &Host{Interval: r.Interval, History: series.BlockOf(samples...)}
	return h.load(h, nil, nil), nil
}
