package main

import (
	"errors"
	"net/url"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/web/api"
)

// span is a stretch of history. A zero time is an open end.
type span struct{ from, to timeFlag }

func declareSpan(cmd *kingpin.CmdClause, note string) *span {
	s := &span{}
	cmd.Flag("from", "Start: an age such as 24h or 7d, a time in RFC 3339, a date in UTC, or Unix seconds."+note).PlaceHolder("TIME").SetValue(&s.from)
	cmd.Flag("to", "End, in the same forms.").PlaceHolder("TIME").SetValue(&s.to)
	return s
}

func (s *span) validate() error {
	if !s.to.IsZero() && s.to.Before(s.from.Time) {
		return errors.New("--to is before --from")
	}
	return nil
}

// given reports whether either end is set.
func (s *span) given() bool { return !s.from.IsZero() || !s.to.IsZero() }

// query returns the span as parameters of the daemon's API.
func (s *span) query() url.Values {
	query := url.Values{}
	for name, end := range map[string]timeFlag{"from": s.from, "to": s.to} {
		if !end.IsZero() {
			query.Set(name, end.UTC().Format(time.RFC3339Nano))
		}
	}
	return query
}

// timeFlag is a time given on the command line.
type timeFlag struct{ time.Time }

func (m *timeFlag) Set(text string) (err error) {
	m.Time, err = api.ParseTime(text, time.Now())
	return err
}
