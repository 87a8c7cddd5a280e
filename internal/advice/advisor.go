// Package advice answers operators' questions from the queueing model: what-if,
// headroom and sizing. It reads no clock and does no I/O.
package advice

import (
	"qosd/queueing"
	"qosd/series"
)

// Advisor keeps a calibrated model of each VM. It is not safe for concurrent use.
type Advisor struct{}

// NewAdvisor returns an advisor that has seen nothing.
func NewAdvisor() *Advisor { return &Advisor{} }

// Update recalibrates the models that are most overdue, and returns the host as
// of the window's last row. The descriptions in vms may be partial or absent.
func (a *Advisor) Update(_ *series.Window, _ []series.VM) *Host { return &Host{} }

// Host answers questions about one moment. It is immutable and safe for
// concurrent use, and a nil Host knows nothing.
type Host struct{}

// Queue returns the model of a VM, or nil if it has none yet.
func (h *Host) Queue(_ string) *queueing.VM { return nil }

// WhatIf predicts a service at another load or with other limits.
func (h *Host) WhatIf(_ Question) (Answer, error) { return Answer{}, ErrLearning }

// Curve predicts a service over a range of loads, with the question's limits.
func (h *Host) Curve(_ Question) (Curve, error) { return Curve{}, ErrLearning }

// Headroom lists each VM, followed by its services, in order of name. The
// caller must not change the result.
func (h *Host) Headroom() []Headroom { return nil }

// Recommend sizes one VM, or every VM that has services if vm is empty.
func (h *Host) Recommend(_ string) ([]Recommendation, error) { return nil, ErrLearning }
