package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// inFleet fills in the selectors of a query: {HOST}, {VM} and {SERVICE}.
func inFleet(expr string) string {
	const onVM = onHost + `, domain=~"$vm"`
	return strings.NewReplacer("HOST", onHost, "VM", onVM, "SERVICE", onVM+`, service_name=~"$service"`).Replace(expr)
}

func fleetDashboard() *board {
	d := newDashboard("qosd-fleet", "qosd / Fleet", "Which services are in trouble or soon will be, on every host.").
		WithVariable(several(variable("vm", "VM", inFleet("qosd_anomaly{HOST}"), "domain"))).
		WithVariable(several(variable("service", "Service", inFleet("qosd_anomaly{VM}"), "service_name")))
	fleetFigures(d)
	fleetRankings(d.WithRow(dashboard.NewRowBuilder("Worst first")))
	fleetHistory(d.WithRow(dashboard.NewRowBuilder("Over time")))
	fleetAgents(d.WithRow(dashboard.NewRowBuilder("The agents")))
	return d
}

func fleetFigures(d *board) {
	d.WithPanel(figure("Hosts", "Agents that are sampling.", "none", inFleet("sum(qosd_sample_fresh{HOST})"), "text"))
	d.WithPanel(figure("Services", "Services that are modelled.", "none", inFleet("count(qosd_anomaly{SERVICE})"), "text"))
	d.WithPanel(figure("Anomalies", "Services that are worse than their load and resources explain.", "none",
		inFleet("sum(qosd_anomaly{SERVICE})"), "green", from(1, "red")))
	d.WithPanel(figure("Objectives at risk", "Services more likely than not to miss an objective within the hour.", "none",
		inFleet("sum(max without (horizon, qos) (qosd_objective_miss_probability{SERVICE}) > bool 0.5)"), "green", from(1, "orange")).
		NoValue("No objectives"))
	d.WithPanel(figure("Least headroom", "The multiple of its recent load that the tightest VM can take.", "suffix:×",
		inFleet("min(qosd_domain_headroom_ratio{VM})"), "red", from(1, "orange"), from(1.2, "green")).Decimals(1))
	d.WithPanel(figure("Sources down", "The Sources page of the agent says why.", "none",
		inFleet("sum(1 - qosd_source_up{HOST})"), "green", from(1, "red")))
}

func fleetRankings(d *board) {
	const by = "by (instance, domain, service_name"
	d.WithPanel(ranking("Slower than expected", "Measured response time over what the resources in use explain.", "measured / expected", "suffix:×",
		inFleet("topk(20, max "+by+") (qosd_response_time_seconds{SERVICE} / (qosd_response_time_expected_seconds{SERVICE} > 0)))"), true))
	d.WithPanel(ranking("Likely to miss an objective", "The highest probability at any horizon up to an hour.", "probability", "percentunit",
		inFleet("topk(20, max "+by+", qos) (qosd_objective_miss_probability{SERVICE}))"), true))
	d.WithPanel(ranking("Least headroom", "The multiple of the recent load at which an objective is missed or the VM saturates.", "headroom", "suffix:×",
		inFleet("bottomk(20, min "+by+", resource) (qosd_headroom_ratio{SERVICE}))"), false))
	d.WithPanel(ranking("Least predictable", "Running SMAPE of the expected response time.", "error", "percentunit",
		inFleet("topk(20, max "+by+`) (qosd_smape_ratio{SERVICE, qos="response_time", answer="expected"}))`), true))
}

func fleetHistory(d *board) {
	const expected = `{SERVICE, qos="response_time", answer="expected"}`
	d.WithPanel(chart("Anomalies", "Services that are worse than their load and resources explain.", "none",
		line{"{{instance}}", inFleet("sum by (instance) (qosd_anomaly{SERVICE})")}).Min(0))
	d.WithPanel(chart("Busiest VMs", "CPU in use, as a share of the VM's limit.", "percentunit",
		line{"{{domain}}", inFleet("topk(10, qosd_domain_cpu_cores{VM} / qosd_domain_cpu_limit_cores{VM})")}).Min(0))
	d.WithPanel(chart("Error", "Mean running SMAPE of response time, beside that of repeating the last value.", "percentunit",
		line{"qosd", inFleet("avg(qosd_smape_ratio" + expected + ")")},
		line{"last value", inFleet("avg(qosd_last_value_smape_ratio" + expected + ")")}).Min(0))
	d.WithPanel(chart("Answering models", "Services, by the model with the most weight in their expected response time.", "none",
		line{"{{model}}", inFleet("count by (model) (qosd_model_info" + expected + ")")}).Min(0))
}

func fleetAgents(d *board) {
	d.WithPanel(chart("Training lag", "How long the most overdue model has waited.", "s",
		line{"{{instance}}", inFleet("qosd_training_lag_seconds{HOST}")}).Span(8).Min(0))
	d.WithPanel(chart("CPU of qosd", "As a share of one core.", "percentunit",
		line{"{{instance}}", inFleet("rate(process_cpu_seconds_total{HOST}[$__rate_interval]) and on (job, instance) qosd_build_info")}).Span(8).Min(0))
	d.WithPanel(chart("Memory of qosd", "Resident memory.", "bytes",
		line{"{{instance}}", inFleet("process_resident_memory_bytes{HOST} and on (job, instance) qosd_build_info")}).Span(8).Min(0))
}
