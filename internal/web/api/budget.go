package api

import (
	"slices"
	"time"

	"qosd/internal/slo"
)

// Budget is an slo.Budget.
type Budget struct {
	Metric    string            `json:"metric"`
	Threshold Number            `json:"threshold"`
	Target    Number            `json:"target"` // the share of requests that must be good
	Window    float64           `json:"window_seconds"`
	Since     time.Time         `json:"since"` // the start of what was counted
	Requests  Number            `json:"requests"`
	Bad       Number            `json:"bad"`
	Allowed   Number            `json:"allowed"`
	Remaining Number            `json:"remaining"` // 1 if untouched, and negative once overspent
	RunsOut   time.Time         `json:"runs_out,omitzero"`
	BurnRates map[string]Number `json:"burn_rates"` // by window, such as "1h"
	Burn      slo.Burn          `json:"burn,omitempty"`
	AtRisk    bool              `json:"at_risk"`
}

func newBudget(b slo.Budget) Budget {
	rates := make(map[string]Number, len(b.BurnRates))
	for i, window := range slo.BurnWindows() {
		rates[Horizon(window)] = Number(Round(b.BurnRates[i], 4))
	}
	return Budget{
		Metric: b.Name.Metric(), Threshold: Number(b.Threshold), Target: Number(b.Target), Window: b.Window.Seconds(), Since: b.Since.UTC(),
		Requests: Number(b.Requests), Bad: Number(b.Bad), Allowed: Number(b.Allowed()), Remaining: Number(b.Remaining),
		RunsOut: b.RunsOut.UTC(), BurnRates: rates, Burn: b.Burn, AtRisk: b.AtRisk(),
	}
}

// mostUrgent returns the budget to show of a service's, or nil if it has none.
func mostUrgent(budgets []slo.Budget) *Budget {
	if atRisk := slices.DeleteFunc(slices.Clone(budgets), func(b slo.Budget) bool { return !b.AtRisk() }); len(atRisk) > 0 {
		budgets = atRisk
	}
	if len(budgets) == 0 {
		return nil
	}
	return new(newBudget(slices.MinFunc(budgets, slo.ByUrgency)))
}

// ServiceBudget is a Budget among those of all services.
type ServiceBudget struct {
	Service string `json:"service"` // "vm/service"
	Budget
}

// NewBudgets lists every error budget of a host.
func NewBudgets(budgets []slo.Budget) []ServiceBudget {
	return each(budgets, func(b slo.Budget) ServiceBudget { return ServiceBudget{b.Name.Owner(), newBudget(b)} })
}
