package queueing

import "math"

// maxSteal bounds the seconds waited for each second of CPU.
const maxSteal = 9

// StealShare returns the seconds that a VM lost to the host for each second of
// CPU that it used, given the cores used and waited for, and its limit (zero if unknown).
//
// The kernel counts the time that a VM's own cap holds it back as steal too, and
// older history and other collectors pass that on. The cap already accounts for
// that time, so a capped VM loses only what idle vCPU time cannot absorb. A VM is
// capped if its limit is not whole, or if its vCPUs were busy for clearly longer than the limit.
func StealShare(cpu, steal, limit float64) float64 {
	const overhead = 1.25 // the hypervisor's own threads count as the VM's CPU
	if !(cpu > 0 && steal > 0) {
		return 0
	}
	share := steal / cpu
	if limit > 0 {
		vCPUs := math.Ceil(max(limit, (min(cpu, limit)+steal)/overhead))
		share = max(0, (1+share)*limit/vCPUs-1)
	}
	return min(share, maxSteal)
}
