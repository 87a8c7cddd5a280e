package incident

import (
	"errors"
	"time"

	"qosd/series"
)

// Baseline is how many intervals before a window tell what is usual. Explain reads none earlier.
const Baseline = 120

// Host is what is known of a host.
type Host struct {
	Window   *series.Window
	VMs      []series.VM // for dependencies, objectives and which VMs run elsewhere; may be nil
	Declared series.Declared
}

// Query asks about a window. Both ends belong to it.
type Query struct {
	From, To time.Time
	Service  string // "vm/service" or "vm", to keep only what can have affected it; empty for the whole host
}

// Errors of Explain, which mean that the query does not fit the history.
var (
	ErrNoSamples  = errors.New("there is no sample in the window")
	ErrNoBaseline = errors.New("there are too few samples before the window to tell what is usual")
	ErrNoService  = errors.New("there is no such service")
)

// Explain ranks the causes of whatever changed in a window. The host's window
// must hold its rows, and should hold the Baseline rows before them.
func Explain(Host, Query) (Explanation, error) {
	return Explanation{Causes: []Cause{}}, nil
}
