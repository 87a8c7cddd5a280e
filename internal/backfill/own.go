package backfill

import (
	"qosd/internal/web/metrics"
	"qosd/series"
)

// ownVM reads back what a daemon exported of its VMs and their services.
func ownVM(b builder) (queries []query) {
	const throughput = "qosd_throughput_requests_per_second"
	services := b.keeping("service_name")
	for _, m := range metrics.Measured() {
		switch d := series.Describe(m.Metric); {
		case m.Of == metrics.OfHost:
		case m.Of == metrics.OfVM:
			queries = append(queries, ownPrimitive(b, m))
		case d.Basis == series.TimeOfRequests || d.Basis == series.ShareOfRequests:
			queries = append(queries, queryFor(m.Metric, services.weighted(m.Family, throughput)))
		default:
			queries = append(queries, queryFor(m.Metric, services.mean(m.Family)))
		}
		if m.Objective != "" {
			queries = append(queries, queryFor(objectiveOf+m.Metric, services.last(m.Objective)))
		}
	}
	return append(queries,
		query{expression: services.keeping("qos").mean("qosd_declared_qos"), metricLabel: "qos"},
		query{expression: services.keeping("primitive").mean("qosd_service_primitive"), metricLabel: "primitive"},
		query{expression: b.keeping("primitive").mean("qosd_domain_primitive"), metricLabel: "primitive"},
		queryFor(answered, b.aggregate("min", over("max_over_time", b.with(`domain!=""`, `kind!="libvirt"`).selector("qosd_source_up"), max(b.step, b.scrape*3/2)))))
}

func ownHost(b builder) (queries []query) {
	for _, m := range metrics.Measured() {
		if m.Of == metrics.OfHost {
			queries = append(queries, ownPrimitive(b, m))
		}
	}
	return queries
}

func ownPrimitive(b builder, m metrics.Measurement) query {
	if role := series.Describe(m.Metric).Role; role == series.Limit || m.Metric == series.PinGroup {
		return queryFor(m.Metric, b.last(m.Family))
	}
	return queryFor(m.Metric, b.mean(m.Family))
}
