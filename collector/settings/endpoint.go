// Package settings holds what the collector is told about a host and its guests.
package settings

// Requests names the metric that measures an endpoint's requests, in place of
// those that would be recognised. What it leaves unset is recognised as usual.
type Requests struct {
	From         Selector `yaml:"from"` // a histogram, a summary or a counter
	Service      string   `yaml:"service"`
	ServiceLabel string   `yaml:"service_label"`
	Failed       Matchers `yaml:"failed"` // the lines that count failures
	Scale        float64  `yaml:"scale"`  // seconds in the unit of From
}
