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

// missWithinHour falls back on the horizons for a service whose other series left no room.
const missWithinHour = "qosd_objective_miss_within_hour_probability{SERVICE} or ignoring (qos, horizon) qosd_objective_miss_probability{SERVICE}"

func fleetDashboard() *board {
	d := newDashboard("qosd-fleet", "qosd / Fleet", "Which services are in trouble or soon will be, on every host.").
		WithVariable(several(variable("vm", "VM", inFleet("qosd_anomaly{HOST}"), "domain"))).
		WithVariable(several(variable("service", "Service", inFleet("qosd_anomaly{VM}"), "service_name"))).
		Annotation(incidents(inFleet("VM")))
	fleetFigures(d)
	fleetIncidents(d)
	fleetBudgets(d.WithRow(dashboard.NewRowBuilder("Error budgets")))
	fleetCapacity(d.WithRow(dashboard.NewRowBuilder("Capacity")))
	fleetRankings(d.WithRow(dashboard.NewRowBuilder("Worst first")))
	fleetHistory(d.WithRow(dashboard.NewRowBuilder("Over time")))
	fleetAgents(d.WithRow(dashboard.NewRowBuilder("The agents")))
	return d
}

func fleetFigures(d *board) {
	d.WithPanel(figure("Hosts", "Agents that are sampling.", "none", inFleet("sum(qosd_sample_fresh{HOST})"), "text"))
	d.WithPanel(figure("Open incidents", "Services that suffer together share one.", "none",
		inFleet("sum(qosd_incidents_open{HOST})"), "green", from(1, "red")))
	d.WithPanel(figure("Budgets spent", "Objectives that more requests missed than their error budget allows.", "none",
		inFleet("sum(qosd_error_budget_remaining_ratio{SERVICE} < bool 0)"), "green", from(1, "red")).NoValue("No objectives"))
	d.WithPanel(figure("Objectives at risk", "Services more likely than not to miss an objective within the hour.", "none",
		inFleet("sum(max without (qos, horizon) ("+missWithinHour+") > bool 0.5)"), "green", from(1, "orange")).
		NoValue("No objectives"))
	d.WithPanel(figure("Least headroom", "The multiple of its recent load that the tightest VM can take.", "suffix:×",
		inFleet("min(qosd_domain_headroom_ratio{VM})"), "red", from(1, "orange"), from(1.2, "green")).Decimals(1))
	d.WithPanel(figure("Sources down", "The Sources page of the agent says why.", "none",
		inFleet("sum(1 - qosd_source_up{HOST})"), "green", from(1, "red")))
}

// by begins the labels that a table of services keeps.
const by = "by (instance, domain, service_name"

// Grafana reads a date in milliseconds, and this unit shows it as "in 3 days" or "5 minutes ago".
const (
	fromNow      = "dateTimeFromNow"
	milliseconds = " * 1000"
)

func fleetIncidents(d *board) {
	const columns = "services, reason, cause_domain, cause_kind, next_step"
	d.WithPanel(ranking("Open incidents", "With the likeliest cause. The host's page has the evidence.", "began", fromNow,
		inFleet("max by (instance, id, "+columns+") (qosd_incident_start_timestamp_seconds{HOST} * on (instance, id) group_left ("+columns+") qosd_incident_info"+
			" and on (instance, id) qosd_incident_affected{VM})"+milliseconds), true).Span(24).Height(6).NoValue("None"))
}

func fleetBudgets(d *board) {
	d.WithPanel(ranking("Least left", "Below zero the budget is overspent.", "left", "percentunit",
		inFleet("bottomk(20, min "+by+", qos) (qosd_error_budget_remaining_ratio{SERVICE}))"), false).Span(8).NoValue("No objectives"))
	d.WithPanel(ranking("Burning fastest", "Over the last hour. At 1 a budget lasts for exactly its window.", "burn rate", "suffix:×",
		inFleet("topk(20, max "+by+`, qos) (qosd_error_budget_burn_rate{SERVICE, window="1h"}))`), true).Span(8).NoValue("No objectives"))
	d.WithPanel(ranking("Running out", "If the present burn goes on.", "runs out", fromNow,
		inFleet("bottomk(20, min "+by+", qos) (qosd_error_budget_exhaustion_timestamp_seconds{SERVICE}))"+milliseconds), false).Span(8).NoValue("None"))
}

func fleetCapacity(d *board) {
	d.WithPanel(ranking("Least headroom", "The multiple of the recent load at which an objective is missed or the VM saturates.", "headroom", "suffix:×",
		inFleet("bottomk(20, min "+by+", resource) (qosd_headroom_ratio{SERVICE}))"), false))
	d.WithPanel(ranking("What growth will exhaust", "From the trend and the weekly peak. A row without a domain is the host.", "date", fromNow,
		inFleet("min by (instance, domain, resource) (qosd_domain_exhaustion_timestamp_seconds{VM} or qosd_host_exhaustion_timestamp_seconds{HOST})"+milliseconds),
		false).NoValue("Nothing"))
	resize := func(advised, limit string) string {
		return inFleet("max by (instance, domain) (" + advised + "{VM} - " + limit + "{VM}) != 0")
	}
	d.WithPanel(ranking("vCPUs to add or free", "Advised less present. qosd recommend gives the reasons.", "vCPUs", "none",
		resize("qosd_domain_advised_cpu_cores", "qosd_domain_cpu_limit_cores"), true).NoValue("No change"))
	d.WithPanel(ranking("Memory to add or free", "Advised less present.", "memory", "bytes",
		resize("qosd_domain_advised_memory_bytes", "qosd_domain_memory_limit_bytes"), true).NoValue("No change"))
}

func fleetRankings(d *board) {
	d.WithPanel(ranking("Slower than expected", "Measured response time over what the resources in use explain.", "measured / expected", "suffix:×",
		inFleet("topk(20, max "+by+") (qosd_response_time_seconds{SERVICE} / (qosd_response_time_expected_seconds{SERVICE} > 0)))"), true).Span(8))
	d.WithPanel(ranking("Likely to miss an objective", "At any time within the hour.", "probability", "percentunit",
		inFleet("topk(20, max "+by+", qos) ("+missWithinHour+"))"), true).Span(8))
	d.WithPanel(ranking("Least predictable", "Running SMAPE of the expected response time.", "error", "percentunit",
		inFleet("topk(20, max "+by+`) (qosd_smape_ratio{SERVICE, qos="response_time", answer="expected"}))`), true).Span(8))
}

func fleetHistory(d *board) {
	const expected = `{SERVICE, qos="response_time", answer="expected"}`
	d.WithPanel(chart("Anomalies", "Services that are worse than their load and resources explain.", "none",
		line{"{{instance}}", inFleet("sum by (instance) (qosd_anomaly{SERVICE})")}).Min(0))
	d.WithPanel(chart("Busiest VMs", "CPU in use, as a share of the VM's limit.", "percentunit",
		line{"{{domain}}", inFleet("topk(10, qosd_domain_cpu_cores{VM} / qosd_domain_cpu_limit_cores{VM})")}).Min(0))
	d.WithPanel(chart("Model error", "Mean running SMAPE of response time, beside that of repeating the last value.", "percentunit",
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
