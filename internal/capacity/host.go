package capacity

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"qosd/queueing"
	"qosd/series"
)

// Host answers questions about one moment. It is immutable and safe for
// concurrent use, and a nil Host knows nothing.
type Host struct {
	guests []guest // sorted by name

	once     sync.Once
	headroom []Headroom
}

// guest is one VM at that moment.
type guest struct {
	series.VM
	services []string
	model    *model // nil while it is still learning
	recent   situation

	// The rest comes from a History, and is zero without one.
	record     *record
	advice     *advice
	from       int64   // the start of the history that counts
	interval   float64 // seconds
	declared   series.Declared
	dependedOn bool
}

func (h *Host) guest(name string) *guest {
	if h == nil {
		return nil
	}
	i, ok := slices.BinarySearchFunc(h.guests, name, func(g guest, name string) int { return strings.Compare(g.Name, name) })
	if !ok {
		return nil
	}
	return &h.guests[i]
}

// Queue returns the model of a VM, or nil if it has none yet.
func (h *Host) Queue(vm string) *queueing.VM {
	if g := h.guest(vm); g != nil && g.model != nil {
		return g.model.VM
	}
	return nil
}

var errNothing = fmt.Errorf("%w: nothing has been measured yet", ErrLearning)

// find returns a VM that has services, or an error that lists those that do.
func (h *Host) find(vm string) (*guest, error) {
	if h == nil {
		return nil, errNothing
	}
	if g := h.guest(vm); g != nil && len(g.services) > 0 {
		return g, nil
	}
	var names []string
	for _, g := range h.guests {
		if len(g.services) > 0 {
			names = append(names, g.Name)
		}
	}
	return nil, fmt.Errorf("VM %q %w; those with a workload or throughput series are: %s", vm, ErrUnknown, list(names))
}

// list quotes the first few names.
func list(names []string) string {
	const most = 8
	if len(names) == 0 {
		return "none"
	}
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
