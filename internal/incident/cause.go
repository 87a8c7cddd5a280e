package incident

import (
	"time"

	"qosd/series"
)

// Kind is a kind of fault.
type Kind string

// The kinds.
const (
	Load       Kind = "load"       // more requests arrived
	CPU        Kind = "cpu"        // the VM used more CPU than its load calls for, or waited for the host's
	Memory     Kind = "memory"     // it ran short of memory, or used far more
	Disk       Kind = "disk"       // its disk was slow, or far busier
	Network    Kind = "network"    // the way to it was slow, or far busier
	Pool       Kind = "pool"       // it ran out of threads or connections
	Limit      Kind = "limit"      // a limit was lowered, or a cap held it back
	Neighbour  Kind = "neighbour"  // it took a shared resource from other VMs
	Dependency Kind = "dependency" // it slowed or failed, and those that call it did too
	Outage     Kind = "outage"     // it stopped serving or answering
	Service    Kind = "service"    // a change inside the service or behind it, which no series shows
)

// Cause is a VM that may be at fault, which need not be one that suffers.
type Cause struct {
	VM       string      `json:"vm"`
	Kind     Kind        `json:"kind"`
	Series   series.Name `json:"series"`    // the one that shows the fault best
	Text     string      `json:"text"`      // the evidence and a next step; it holds names that guests chose
	NextStep string      `json:"next_step"` // the end of Text, on its own
	Evidence []Evidence  `json:"evidence"`  // the series that Text rests on, Series first
	Score    float64     `json:"score"`     // its share of the evidence for all causes, 0 to 1; not a probability
}

// Evidence is a series during the trouble and before it. A value that is not known is nil.
type Evidence struct {
	Series series.Name `json:"series"`
	Value  *float64    `json:"value"`
	Usual  *float64    `json:"usual"`
}

// Explanation is what qosd explain prints and the API serves.
type Explanation struct {
	Summary string  `json:"summary"` // what went wrong in the window, or that nothing did
	Causes  []Cause `json:"causes"`  // likeliest first
	// Trouble is how bad the worst of it was, about the logarithm of how many times slower; 0 if nothing was clearly worse.
	Trouble float64 `json:"trouble"`
	// From and To are the part of the window that the answer is about: its worst stretch.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}
