package collector

import (
	"log/slog"

	"qosd/series"
)

// healthLog logs when a source's health changes, and not every interval. A new
// wording is no change, or a guest could fill the log.
type healthLog struct {
	logger *slog.Logger
	last   map[[3]string]condition
}

type condition struct{ down, incomplete bool }

func (j *healthLog) changes(sources []series.Source) {
	now := make(map[[3]string]condition, len(sources))
	for _, s := range sources {
		key, c := [3]string{s.Kind, s.VM, s.Name}, condition{down: !s.Up, incomplete: s.Problem != ""}
		if now[key] = c; c == j.last[key] {
			continue
		}
		logger := j.logger.With("kind", s.Kind, "vm", s.VM, "name", s.Name)
		switch {
		case c.down:
			logger.Warn("Source is down", "problem", s.Problem, "advice", s.Advice)
		case c.incomplete:
			logger.Info("Source is incomplete", "problem", s.Problem, "advice", s.Advice)
		default:
			logger.Info("Source has recovered")
		}
	}
	j.last = now
}

func (j *healthLog) gap(t tick) {
	if t.step != 0 {
		j.logger.Warn("The clock stepped; leaving a gap", "by", t.step)
	} else {
		j.logger.Warn("Sampling was held up; leaving a gap")
	}
}
