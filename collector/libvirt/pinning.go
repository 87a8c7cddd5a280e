package libvirt

import (
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"qosd/series"
)

// maxCPUs is more host CPUs than Linux supports.
const maxCPUs = 1 << 14

// cpuSet holds host CPUs, a bit for each. Nil stands for any CPU.
type cpuSet = *big.Int

// parseCPUSet reads libvirt's notation, such as "0-3,^2,8". It returns nil for anything else.
func parseCPUSet(text string) cpuSet {
	set := new(big.Int)
	for item := range strings.SplitSeq(text, ",") {
		item, excluded := strings.CutPrefix(strings.TrimSpace(item), "^")
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first > last || last >= maxCPUs {
			return nil
		}
		run := new(big.Int).Lsh(big.NewInt(1), uint(last+1))
		run.Sub(run, new(big.Int).Lsh(big.NewInt(1), uint(first)))
		if excluded {
			set.AndNot(set, run)
		} else {
			set.Or(set, run)
		}
	}
	return set
}

// pinnedTo returns the host CPUs on which the vCPUs may run, or nil if one of them may run anywhere.
func (d definition) pinnedTo() cpuSet {
	var sets []string
	for _, pin := range d.CPUTune.Pins {
		sets = append(sets, pin.CPUSet)
	}
	if len(sets) < d.vcpusOnline() {
		sets = append(sets, d.VCPU.CPUSet)
	}
	all := new(big.Int)
	for _, text := range sets {
		set := parseCPUSet(text)
		if set == nil {
			return nil
		}
		all.Or(all, set)
	}
	if all.Sign() == 0 {
		return nil
	}
	return all
}

func overlap(a, b cpuSet) bool { return new(big.Int).And(a, b).Sign() != 0 }

// setPinning gives each pinned domain its number of CPUs and its group. Domains
// whose CPUs overlap, directly or through others, form a group, which is known by its lowest CPU.
func setPinning(domains []Domain) {
	var groups []cpuSet
	for _, d := range domains {
		if d.pinned == nil {
			continue
		}
		joined := new(big.Int).Set(d.pinned)
		groups = append(slices.DeleteFunc(groups, func(group cpuSet) bool {
			if !overlap(group, d.pinned) {
				return false
			}
			joined.Or(joined, group)
			return true
		}), joined)
	}
	for _, d := range domains {
		if d.pinned == nil {
			continue
		}
		count := 0
		for _, word := range d.pinned.Bits() {
			count += bits.OnesCount(uint(word))
		}
		group := groups[slices.IndexFunc(groups, func(group cpuSet) bool { return overlap(group, d.pinned) })]
		d.Values.Set(series.PinnedCPUs, float64(count))
		d.Values.Set(series.PinGroup, float64(group.TrailingZeroBits()))
	}
}
