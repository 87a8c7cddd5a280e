package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const (
	oneVM      = onHost + `, domain="$vm"`
	oneService = oneVM + `, service_name="$service"`

	ofExpected = `qos="response_time", answer="expected"`
)

// ofService and ofVM drop the host from a series, so that a line goes on when its VM migrates.
func ofService(metric string, matchers ...string) string {
	return "max(" + selector(metric, matchers...) + ")"
}

func ofVM(metric string) string { return "max(" + metric + "{" + oneVM + "})" }

func selector(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(append([]string{oneService}, matchers...), ", ") + "}"
}

func serviceDashboard() *board {
	d := newDashboard("qosd-service", "qosd / Service", "One service: measured against expected and forecast, its drivers, and its VM.").
		WithVariable(variable("vm", "VM", "qosd_anomaly{"+onHost+"}", "domain")).
		WithVariable(variable("service", "Service", "qosd_anomaly{"+oneVM+"}", "service_name")).
		Annotation(incidents(oneService, oneVM+`, service_name=""`))
	serviceFigures(d)
	responseTime(d.WithRow(dashboard.NewRowBuilder("Response time")))
	budgets(d.WithRow(dashboard.NewRowBuilder("Error budgets")))
	loadAndCapacity(d.WithRow(dashboard.NewRowBuilder("Load and capacity")))
	models(d.WithRow(dashboard.NewRowBuilder("The models")))
	return d
}

func serviceFigures(d *board) {
	d.WithPanel(figure("Measured", "Mean response time in the last interval.", "s", ofService("qosd_response_time_seconds"), "text").NoValue("No traffic"))
	d.WithPanel(figure("Expected", "Given the resources that it used.", "s", ofService("qosd_response_time_expected_seconds"), "blue"))
	d.WithPanel(figure("In 15 minutes", "Forecast response time.", "s", ofService("qosd_response_time_forecast_seconds", `horizon="15m"`), "orange"))
	d.WithPanel(figure("Risk to the objective", "The probability of a miss at any time within the hour.", "percentunit",
		ofService("qosd_objective_miss_within_hour_probability")+" or "+ofService("qosd_objective_miss_probability"),
		"green", from(0.2, "orange"), from(0.5, "red")).Decimals(0).NoValue("No objective"))
	d.WithPanel(figure("Headroom", "The multiple of the recent load at which an objective is missed or the VM saturates.", "suffix:×",
		ofService("qosd_headroom_ratio"), "red", from(1, "orange"), from(1.2, "green")).Decimals(1))
	d.WithPanel(figure("Error budget left", "Of the objective that has the least.", "percentunit",
		"min("+selector("qosd_error_budget_remaining_ratio")+")", "red", from(0, "orange"), from(0.25, "green")).Decimals(0).NoValue("No objective"))
}

// againstExpected charts a time, given by the start of its metrics' names.
func againstExpected(title, description, name string) *timeseries.PanelBuilder {
	return banded(chart(title, description, "s",
		line{"measured", ofService(name + "_seconds")},
		line{"expected", ofService(name + "_expected_seconds")},
		line{"low", ofService(name + "_expected_low_seconds")},
		line{"high", ofService(name + "_expected_high_seconds")},
		line{"objective", ofService(name + "_objective_seconds")},
	), "expected", "blue").Min(0).OverrideByName("objective", dashed("red"))
}

func budgets(d *board) {
	d.WithPanel(chart("Error budget left", "Of each objective. Below zero it is overspent.", "percentunit",
		line{"{{qos}}", "min by (qos) (" + selector("qosd_error_budget_remaining_ratio") + ")"},
	).Max(1).NoValue("No objective"))
	d.WithPanel(chart("Burn rate", "Of the budget that burns fastest. At 1 it lasts for exactly its window.", "suffix:×",
		line{"{{qos}} over {{window}}", "max by (qos, window) (" + selector("qosd_error_budget_burn_rate", `window=~"5m|1h|6h"`) + ")"},
	).Min(0).NoValue("No objective"))
}

func responseTime(d *board) {
	measured := line{"measured", ofService("qosd_response_time_seconds")}
	d.WithPanel(againstExpected("Mean against expected", "The band should hold 90% of the intervals.", "qosd_response_time"))
	d.WithPanel(againstExpected("p99 against expected", "Of a service that has a histogram.", "qosd_response_time_p99").NoValue("No histogram"))
	var percentiles []line
	for _, p := range []string{"p50", "p90", "p95", "p99"} {
		percentiles = append(percentiles, line{p, ofService("qosd_response_time_" + p + "_seconds")})
	}
	d.WithPanel(chart("Percentiles", "Those that are read. Objectives are judged with the wait for a thread added.", "s",
		append(percentiles, line{"wait for a thread", ofVM("qosd_domain_queue_wait_seconds")})...).Min(0))
	d.WithPanel(banded(chart("Forecast", "Each forecast is drawn at the time when it was made. The band is that of the next interval.", "s",
		measured,
		line{"{{horizon}}", "max by (horizon) (" + selector("qosd_response_time_forecast_seconds") + ")"},
		line{"low", ofService("qosd_response_time_forecast_low_seconds", `horizon="next"`)},
		line{"high", ofService("qosd_response_time_forecast_high_seconds", `horizon="next"`)},
	), "next", "orange").Min(0))
	d.WithPanel(chart("Anomalies and risk", "An anomaly is an interval that is worse than load and resources explain.", "percentunit",
		line{"anomaly", "max(max_over_time(" + selector("qosd_anomaly") + "[$__rate_interval]))"},
		line{"miss at {{horizon}}", "max by (horizon) (" + selector("qosd_objective_miss_probability") + ")"},
	).Min(0).Max(1).OverrideByName("anomaly", []dashboard.DynamicConfigValue{colour("red"), property("custom.fillOpacity", 30)}))
	d.WithPanel(chart("Drivers", "Symmetric uncertainty of the leading inputs with response time. This is association, not cause.", "none",
		line{"{{primitive}}", "max by (primitive) (" + selector("qosd_driver_symmetric_uncertainty", `qos="response_time"`) + ")"},
	).Min(0).LineInterpolation(common.LineInterpolationStepAfter))
}

func loadAndCapacity(d *board) {
	d.WithPanel(chart("Load and throughput", "Requests that arrived and that were completed.", "reqps",
		line{"arrived", ofService("qosd_workload_requests_per_second")},
		line{"completed", ofService("qosd_throughput_requests_per_second")},
		line{"expected", ofService("qosd_throughput_expected_requests_per_second")},
	).Span(8).Min(0))
	d.WithPanel(chart("Availability", "", "percentunit",
		line{"measured", ofService("qosd_availability_ratio")},
		line{"expected", ofService("qosd_availability_expected_ratio")},
	).Span(8).Max(1))
	d.WithPanel(chart("Headroom", "The multiple of the recent load that the service can take, by what runs out first.", "suffix:×",
		line{"{{resource}}", "min by (resource) (" + selector("qosd_headroom_ratio") + ")"},
	).Span(8).Min(0))
	d.WithPanel(chart("CPU of the VM", "In cores. Steal is the time that its vCPUs waited for the host, and throttled that for its own cap.", "none",
		line{"in use", ofVM("qosd_domain_cpu_cores")},
		line{"limit", ofVM("qosd_domain_cpu_limit_cores")},
		line{"steal", ofVM("qosd_domain_steal_cores")},
		line{"throttled", ofVM("qosd_domain_throttled_cores")},
		line{"advised", ofVM("qosd_domain_advised_cpu_cores")},
	).Min(0).OverrideByName("advised", dashed("green")))
	d.WithPanel(chart("Memory of the VM", "In use by the guest's account.", "bytes",
		line{"in use", ofVM("qosd_domain_memory_bytes")},
		line{"limit", ofVM("qosd_domain_memory_limit_bytes")},
		line{"advised", ofVM("qosd_domain_advised_memory_bytes")},
	).Min(0).OverrideByName("advised", dashed("green")))
	d.WithPanel(chart("Disk latency of the VM", "For each request.", "s",
		line{"latency", ofVM("qosd_domain_disk_latency_seconds")},
	).Min(0))
	d.WithPanel(chart("Threads of the VM", "", "none",
		line{"busy", ofVM("qosd_domain_threads")},
		line{"limit", ofVM("qosd_domain_threads_limit")},
	).Min(0))
}

func models(d *board) {
	d.WithPanel(chart("Model error", "Running SMAPE of the expected response time, beside that of repeating the last value.", "percentunit",
		line{"qosd", ofService("qosd_smape_ratio", ofExpected)},
		line{"last value", ofService("qosd_last_value_smape_ratio", ofExpected)},
	).Span(8).Min(0))
	d.WithPanel(chart("Band coverage", "The share of intervals inside the 90% band.", "percentunit",
		line{"covered", ofService("qosd_band_coverage_ratio", ofExpected)},
	).Span(8).Max(1))
	d.WithPanel(chart("Answering model", "The model with the most weight in the expected response time.", "none",
		line{"{{model}}", "max by (model) (" + selector("qosd_model_info", ofExpected) + ")"},
	).Span(8).Min(0).Max(1).FillOpacity(60).AxisPlacement(common.AxisPlacementHidden))
}
