//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"qosd/test/rig"
)

// testMigration moves db to the other host while web's servlet "orders" queries it.
func (w *world) testMigration(t *testing.T) {
	const input = `qosd_driver_symmetric_uncertainty{instance="jolokia",service_name="shop/orders",primitive="db/cpu"}`
	answers := []string{
		selector(w.jolokia, "response_time_expected_seconds", "orders"),
		selector(w.jolokia, "response_time_forecast_seconds", "orders"),
	}
	w.awaitData(t, append(answers, input, `qosd_domain_info{instance="jolokia",domain="db"}`)...)

	began := time.Now()
	check(t, w.db.Migrate(w.ctx, w.second, w.dbOnSecond))
	moved := time.Now()
	t.Logf("the live migration took %s", moved.Sub(began).Round(100*time.Millisecond))

	w.awaitData(t,
		`qosd_domain_info{instance="other",domain="db"}`,
		`absent(qosd_domain_info{instance="jolokia",domain="db"})`,
		`qosd_source_up{instance="jolokia",kind="peer"} == 1`)
	check(t, rig.Await(w.ctx, func(ctx context.Context) error { return w.inputContinues(ctx, began, moved) }))
	w.awaitData(t, input)
	su, err := w.prometheus.Value(w.ctx, "max("+input+")", time.Now())
	check(t, err)
	t.Logf("db/cpu is an input, with a symmetric uncertainty of %.2f", su)

	// Every scrape that succeeded since the move began must have had both answers.
	since := fmt.Sprintf("[%ds]", int(time.Since(began).Seconds()))
	for _, answer := range answers {
		query := fmt.Sprintf(`max(sum_over_time(up{instance="jolokia"}%s)) - max(count_over_time(%s%[1]s))`, since, answer)
		gaps, err := w.prometheus.Value(w.ctx, query, time.Now().Add(-time.Second))
		check(t, err)
		if gaps != 0 {
			t.Errorf("%s was missing from %v scrapes", answer, gaps)
		}
	}
}

// inputContinues checks that the first host's history holds db's CPU under one
// name, from before the move and, through the peer, from after it.
func (w *world) inputContinues(ctx context.Context, began, moved time.Time) error {
	history, err := w.jolokia.History(ctx)
	if err != nil {
		return err
	}
	var before, after int
	for sample := range history.Samples() {
		switch busy := sample.Value("db/cpu") > 0.01; {
		case busy && sample.Time.Before(began):
			before++
		case busy && sample.Time.After(moved.Add(interval)):
			after++
		}
	}
	if before < 8 || after < 8 {
		return fmt.Errorf("db/cpu shows work in %d intervals before the move and %d after it, want 8 of each", before, after)
	}
	return nil
}
