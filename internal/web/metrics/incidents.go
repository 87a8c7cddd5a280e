package metrics

import (
	"fmt"
	"math"
	"strings"

	"qosd/internal/incident"
)

// incidents exports the open ones. The labels leave out the sentences that hold
// figures, as those would make a new series of every interval.
func (b *builder) incidents() {
	open := 0
	for _, in := range b.snapshot.Incidents {
		if !in.Open() {
			continue
		}
		open++
		l, cause := b.with(nil, "id", in.ID), in.Cause()
		b.add(family{"incident_start_timestamp_seconds", "When an open incident began."}, l, timestamp(in.Start))
		b.add(family{"incident_requests_affected", "Requests that an open incident has affected so far."}, l, in.Requests)
		b.add(family{"incident_info", "Who suffers from an open incident, how, and its likeliest cause."},
			b.with(l, "services", sufferers(in), "reason", reason(in),
				"cause_domain", cause.VM, "cause_kind", string(cause.Kind), "cause_series", string(cause.Series), "next_step", cause.NextStep), 1)
		if len(cause.Evidence) > 0 {
			b.add(family{"incident_cause_value", "The cause_series of an open incident during it, in its own unit."}, l, valueOf(cause.Evidence[0].Value))
			b.add(family{"incident_cause_usual_value", "The cause_series of an open incident before it, in its own unit."}, l, valueOf(cause.Evidence[0].Usual))
		}
	}
	b.add(family{"incidents_open", "Incidents that still last."}, nil, float64(open))
}

func sufferers(in incident.Incident) string {
	const most = 3
	named := strings.Join(in.Services[:min(most, len(in.Services))], ", ")
	if len(in.Services) > most {
		return fmt.Sprintf("%s and %d more", named, len(in.Services)-most)
	}
	return named
}

func reason(in incident.Incident) string {
	if len(in.Symptoms) == 0 {
		return ""
	}
	return string(in.Symptoms[0].Reason)
}

func valueOf(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}
