package series

import "strings"

// Role says what a metric is to the models, and so when they may read it.
type Role uint8

// The roles. To explain interval t, a model may read Control and Limit series
// up to t, and Load and QoS series up to t-1.
const (
	Control Role = iota // a measured demand
	Limit               // what is provisioned
	Load                // arrivals
	QoS                 // what is predicted
	Derived             // computed from a QoS counter, so exported but never an input
)

// Direction says which way a QoS is worse.
type Direction uint8

// The directions.
const (
	HigherIsWorse Direction = iota
	LowerIsWorse
)

// Declared holds the QoS metrics that the operator adds to the built-in three.
// It may be nil.
type Declared map[string]Direction

// Role classifies a metric. One that it does not know is a control primitive.
func (d Declared) Role(metric string) Role {
	switch metric {
	case ResponseTime, Throughput, Availability:
		return QoS
	case Workload:
		return Load
	case QueueWait:
		return Derived
	}
	if _, ok := d[metric]; ok {
		return QoS
	}
	if strings.HasSuffix(metric, LimitSuffix) {
		return Limit
	}
	return Control
}

// Direction returns the bad direction of a QoS metric.
func (d Declared) Direction(metric string) Direction {
	if metric == Throughput || metric == Availability {
		return LowerIsWorse
	}
	return d[metric]
}
