package libvirt

import (
	"qosd/collector/host"
	"qosd/collector/source"
)

// cgroup follows the kernel's figures for one running domain.
type cgroup struct {
	host.Cgroup
	throttled, memory, io source.Counter
	wasThrottled          bool
}

// waits is the seconds that a domain was kept waiting since the reading before, or NaN.
type waits struct {
	throttled, memory, io float64
	// atQuota says that it was throttled now or in the interval before, so that
	// its quota may just have been set, changed or lifted.
	atQuota bool
}

func (c *cgroup) read(k host.Kernel) waits {
	totals := k.Waits(c.Cgroup)
	w := waits{throttled: c.throttled.Rise(totals.Throttled), memory: c.memory.Rise(totals.Memory), io: c.io.Rise(totals.IO)}
	w.atQuota = c.wasThrottled || w.throttled > 0
	c.wasThrottled = w.throttled > 0
	return w
}
