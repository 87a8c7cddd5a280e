// Package host reads what the Linux kernel tells any user about waiting: the
// pressure stall figures, and the time for which a VM's cgroup was throttled.
//
// Every figure is a total in seconds, and NaN where the kernel does not have it.
package host

import (
	"io/fs"
	"math"
	"strconv"
	"strings"
)

// Kernel reads /proc and /sys below the root of a file system.
type Kernel struct{ Root fs.FS }

// Stalls is the time in which at least one task waited for a resource.
type Stalls struct{ CPU, Memory, IO float64 }

// Stalls returns the figures of the whole host.
func (k Kernel) Stalls() Stalls {
	return Stalls{k.stalled("proc/pressure/cpu"), k.stalled("proc/pressure/memory"), k.stalled("proc/pressure/io")}
}

// stalled reads a pressure file, whose first line is "some avg10=... total=MICROSECONDS".
func (k Kernel) stalled(path string) float64 { return numberAfter(k.read(path), " total=") / 1e6 }

// read returns nothing for a file that is absent or refused.
func (k Kernel) read(path string) string {
	text, _ := fs.ReadFile(k.Root, path)
	return string(text)
}

// numberAfter returns the rest of the first line that holds key.
func numberAfter(text, key string) float64 {
	_, rest, _ := strings.Cut(text, key)
	rest, _, _ = strings.Cut(rest, "\n")
	n, err := strconv.ParseUint(rest, 10, 64)
	if err != nil {
		return math.NaN()
	}
	return float64(n)
}
