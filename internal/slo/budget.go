// Package slo keeps an error budget for each objective of each service: how
// many requests may miss the objective over a window, and how many have. It
// reads no clock and does no I/O, so a replay gives the same budgets.
package slo

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"qosd/series"
)

// Budget is the error budget of one objective after one interval. An unknown number is NaN.
type Budget struct {
	Name      series.Name // the QoS that the objective is for
	Threshold float64     // the worst acceptable value, in the QoS's unit
	Target    float64     // the share of requests that must be good, such as 0.99

	Window time.Duration
	Since  time.Time // the start of what was counted, which is later than that of the window while history is short

	Requests, Bad float64 // in the window
	// Remaining is the share of the budget that is left: 1 if no request was bad, and negative once it is overspent.
	Remaining float64
	// RunsOut is when nothing will be left if the present burn goes on. It is
	// zero if the budget will last, and if it is spent already.
	RunsOut time.Time

	// BurnRates has the rate over each of BurnWindows. At 1, the budget lasts for exactly its window.
	BurnRates [burnWindows]float64
	Burn      Burn

	BadTotal float64 // since this process began to count, for a Prometheus counter
}

// The positions in BurnWindows.
const (
	fiveMinutes = iota
	halfHour
	oneHour
	sixHours
	threeDays
	burnWindows
)

// BurnWindows returns the periods over which burn rates are taken, shortest first.
func BurnWindows() [burnWindows]time.Duration {
	return [...]time.Duration{5 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 72 * time.Hour}
}

// Burn says which burn-rate alert holds.
type Burn string

// The burns. Their conditions are those of deploy/prometheus/alerts.yml.
const (
	NotBurning Burn = ""
	SlowBurn   Burn = "slow"   // over 1 for three days and for six hours
	MediumBurn Burn = "medium" // over 6 for six hours and for half an hour
	FastBurn   Burn = "fast"   // over 14.4 for an hour and for five minutes
)

// burnRule holds when the rate is exceeded over both windows. The long one
// shows that the burn matters, and the short one that it still goes on.
type burnRule struct {
	burn        Burn
	rate        float64
	long, short int
}

// burnRules are the Site Reliability Workbook's ("Alerting on SLOs"), most urgent first.
func burnRules() [3]burnRule {
	return [...]burnRule{{FastBurn, 14.4, oneHour, fiveMinutes}, {MediumBurn, 6, sixHours, halfHour}, {SlowBurn, 1, threeDays, sixHours}}
}

// fewestBad is how many bad requests a burn needs. In a quiet service a single one exceeds any rate.
const fewestBad = 5

// Spent reports whether more requests were bad than the budget allows.
func (b Budget) Spent() bool { return b.Remaining < 0 }

// Allowed returns how many of the window's requests may be bad.
func (b Budget) Allowed() float64 { return (1 - b.Target) * b.Requests }

// AtRisk reports whether the budget is burning, will run out, or has been spent by more than a few requests.
func (b Budget) AtRisk() bool {
	return b.Burn != NotBurning || !b.RunsOut.IsZero() || b.Spent() && b.Bad >= fewestBad
}

// ByUrgency orders budgets by how fast they burn, and then by how little is left.
func ByUrgency(a, b Budget) int {
	order := []Burn{FastBurn, MediumBurn, SlowBurn, NotBurning}
	return cmp.Or(slices.Index(order, a.Burn)-slices.Index(order, b.Burn), cmp.Compare(a.Remaining, b.Remaining))
}

// Of returns the budgets of one service, given as "vm/service", from a list that is sorted by name.
func Of(budgets []Budget, service string) (own []Budget) {
	prefix := series.Name(service + "/")
	i, _ := slices.BinarySearchFunc(budgets, prefix, func(b Budget, name series.Name) int { return cmp.Compare(b.Name, name) })
	for _, b := range budgets[i:] {
		if !strings.HasPrefix(string(b.Name), string(prefix)) {
			break
		}
		if b.Name.Owner() == service {
			own = append(own, b)
		}
	}
	return own
}
