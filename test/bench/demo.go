package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"qosd/test/rig"
)

// benchDemo times the large demo until it answers, and counts the services that are still learning then.
func benchDemo(ctx context.Context, o options) error {
	began := time.Now()
	demo, err := startServer(ctx, o.qosd, "demo", "--vms=20", fmt.Sprint("--services=", services))
	if err != nil {
		return err
	}
	if err := demo.awaitMetric(ctx, "qosd_response_time_forecast_seconds{"); err != nil {
		return err
	}
	defer demo.stop()
	took := time.Since(began)
	status, err := rig.Get(ctx, demo.url+"/api/v1/status")
	fmt.Printf("\nThe demo of 20 VMs answers after %s, with %d of %d services still learning.\n",
		rounded(took), bytes.Count(status, []byte(`"condition":"learning"`)), 20*services)
	return err
}
