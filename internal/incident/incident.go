// Package incident finds stretches of trouble on a host, ranks their causes and
// puts them into words. It reads measurements and the engine's verdicts, and no
// model. It reads no clock and does no I/O, so a replay finds the same incidents.
package incident

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsoniter "github.com/json-iterator/go"

	"qosd/series"
)

// Incident is a stretch of trouble. Its times are those of samples, and both
// ends belong to it. Once handed on, it is never changed.
type Incident struct {
	ID    string     `json:"id"`    // letters, digits and hyphens; the same after a restart and in a replay
	Start time.Time  `json:"start"` // its first bad interval
	End   *time.Time `json:"end"`   // its last bad interval; nil while it lasts
	Last  time.Time  `json:"last"`  // its latest bad interval so far
	// Flapping says that it had ended, and came back.
	Flapping bool `json:"flapping,omitempty"`

	// Services are those that suffered, as "vm/service", or as "vm" for a VM that has none. They are sorted.
	Services []string `json:"services"`
	// Summary says what went wrong, such as "shop/cart took 347 ms (usually 6 ms)."
	Summary  string    `json:"summary"`
	Symptoms []Symptom `json:"symptoms"` // worst first
	Causes   []Cause   `json:"causes"`   // likeliest first

	Requests float64 `json:"requests_affected"` // that reached a service during its bad intervals, or usually would have
	Failed   float64 `json:"requests_failed"`   // of those
}

// Reason says why a series counts as trouble.
type Reason string

// The reasons.
const (
	Down    Reason = "outage"           // no request succeeds
	Silent  Reason = "no_answer"        // the VM runs, and its endpoint does not answer
	Missed  Reason = "missed_objective" // worse than its objective
	Anomaly Reason = "anomaly"          // worse than load and resources explain
	Starved Reason = "starved"          // the VM waits for CPU, memory or disk
)

// Symptom is one series in trouble. A value that is not known is nil.
type Symptom struct {
	Series    series.Name `json:"series"`
	Reason    Reason      `json:"reason"` // the most severe so far
	Since     time.Time   `json:"since"`
	Last      time.Time   `json:"last"`
	Usual     *float64    `json:"usual"`
	Worst     *float64    `json:"worst"`
	Objective *float64    `json:"objective"`
}

// Open reports whether the incident still lasts.
func (in Incident) Open() bool { return in.End == nil }

func (in Incident) sameAs(other Incident) bool { return in.ID == other.ID }

// Cause returns the likeliest cause, which is zero if there is none.
func (in Incident) Cause() Cause {
	if len(in.Causes) == 0 {
		return Cause{}
	}
	return in.Causes[0]
}

// Overlaps reports whether any of the incident lies in a window. A zero time sets no bound.
func (in Incident) Overlaps(from, to time.Time) bool {
	return (in.Open() || !in.End.Before(from)) && (to.IsZero() || !in.Start.After(to))
}

// Affects reports whether a service, given as "vm/service", or its VM as a whole is part of the incident.
func (in Incident) Affects(service string) bool {
	return in.lists(service) || in.lists(vmOf(service))
}

func (in Incident) lists(service string) bool {
	_, found := slices.BinarySearch(in.Services, service)
	return found
}

// Of returns the open incident that affects a service, given as "vm/service".
func Of(incidents []Incident, service string) (Incident, bool) {
	for _, in := range incidents {
		if in.Open() && in.Affects(service) {
			return in, true
		}
	}
	return Incident{}, false
}

// Update puts later versions of incidents into a list, which it keeps in order of start.
func Update(list []Incident, later ...Incident) []Incident {
	for _, in := range later {
		if i, found := slices.BinarySearchFunc(list, in, byStart); found {
			list[i] = in
		} else {
			list = slices.Insert(list, i, in)
		}
	}
	return list
}

func byStart(a, b Incident) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }

// MaxEncoded is the most bytes that Encode returns. A usual incident takes a twentieth of it.
const MaxEncoded = 64 << 10

// Encode returns the incident as JSON, for the store. If that would be over
// MaxEncoded, the ends of its lists are left out.
func (in Incident) Encode() ([]byte, error) {
	for {
		data, err := json.Marshal(in)
		if err != nil || len(data) <= MaxEncoded {
			return data, err
		}
		switch {
		case len(in.Symptoms) > 1 || len(in.Services) > 1:
			in.Symptoms, in.Services = in.Symptoms[:(len(in.Symptoms)+1)/2], in.Services[:(len(in.Services)+1)/2]
		case len(in.Causes) > 1:
			in.Causes = in.Causes[:1]
		default:
			return nil, fmt.Errorf("incident %s is over the limit of %d bytes", in.ID, MaxEncoded)
		}
	}
}

// Decode reads what Encode wrote. A month may have thousands, for which encoding/json is too slow.
func Decode(data []byte) (Incident, error) {
	var in Incident
	if err := jsoniter.ConfigCompatibleWithStandardLibrary.Unmarshal(data, &in); err != nil {
		return Incident{}, fmt.Errorf("decoding an incident: %w", err)
	}
	if in.ID == "" || in.Start.IsZero() {
		return Incident{}, errors.New("decoding an incident: it has no id or no start")
	}
	return in, nil
}

// List is what qosd incidents prints and the API serves.
type List struct {
	Incidents []Incident `json:"incidents"` // oldest first
}
