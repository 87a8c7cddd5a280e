package series

// Metrics of a service.
const (
	ResponseTime    = "response_time" // mean
	ResponseTimeP50 = "response_time_p50"
	ResponseTimeP90 = "response_time_p90"
	ResponseTimeP95 = "response_time_p95"
	ResponseTimeP99 = "response_time_p99"
	Throughput      = "throughput"   // completed requests
	Availability    = "availability" // the share of requests that succeeded
	Workload        = "workload"     // arrivals
)

// serviceMetrics are in the order in which they are shown.
func serviceMetrics() []Descriptor {
	time := func(name, title string, quantile float64) Descriptor {
		return Descriptor{
			Name: name, Title: title, Role: QoS, Unit: Seconds,
			LeastRatio: usualRatio, LeastChange: 0.002, Basis: TimeOfRequests, Quantile: quantile,
		}
	}
	all := []Descriptor{
		time(ResponseTime, "response time", 0),
		time(ResponseTimeP50, "p50 response time", 0.5),
		time(ResponseTimeP90, "p90 response time", 0.9),
		time(ResponseTimeP95, "p95 response time", 0.95),
		time(ResponseTimeP99, "p99 response time", 0.99),
		{Name: Throughput, Title: "throughput", Role: QoS, Unit: PerSecond, Direction: LowerIsWorse, LeastRatio: usualRatio, Basis: RateOfRequests},
		{
			Name: Availability, Title: "availability", Role: QoS, Unit: Ratio, Direction: LowerIsWorse,
			Scale: Linear, LeastRatio: 1, LeastChange: 0.02, Basis: ShareOfRequests,
		},
		{Name: Workload, Title: "load", Role: Load, Unit: PerSecond, LeastRatio: usualRatio, Basis: RateOfRequests},
	}
	for _, m := range all {
		if m.Quantile > 0 {
			m.Name, m.Title, m.Role, m.Quantile = AtLeast(m.Name), "lower bound of "+m.Title, Derived, 0
			all = append(all, m)
		}
	}
	return all
}

// AtLeast names the metric that stands in for a percentile that lies past a
// histogram's top bucket. Its value is that bucket's bound, which the percentile exceeds.
func AtLeast(percentile string) string { return percentile + "_at_least" }

// BuiltIn returns the descriptors of all the metrics that qosd knows by name, but for the limits.
func BuiltIn() []Descriptor { return append(serviceMetrics(), resourceMetrics()...) }

// BuiltInQoS returns the QoS that need not be declared, in the order in which they are shown.
func BuiltInQoS() (all []Descriptor) {
	for _, m := range serviceMetrics() {
		if m.Role == QoS {
			all = append(all, m)
		}
	}
	return all
}

// Percentiles returns the percentiles of response time, lowest first.
func Percentiles() (all []Descriptor) {
	for _, m := range serviceMetrics() {
		if m.Quantile > 0 {
			all = append(all, m)
		}
	}
	return all
}
