//go:build e2e

package e2e

import "testing"

func (w *world) testRules(t *testing.T)      {}
func (w *world) testDashboards(t *testing.T) {}
