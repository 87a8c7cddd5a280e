package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"qosd/internal/client"
	"qosd/store"
)

func exportCommand(cmd *kingpin.CmdClause) action {
	source := declareStoreSource(cmd)
	span := declareSpan(cmd, "")
	return func(ctx context.Context, stdout, _ io.Writer) error {
		if err := span.validate(); err != nil {
			return err
		}
		if source.dir == "" {
			return source.daemon.Export(ctx, stdout, span.from.Time, span.to.Time)
		}
		return source.read(func(st *store.Store) error { return st.Export(ctx, stdout, span.from.Time, span.to.Time) })
	}
}

// storeSource is the running daemon, or a directory if one is given.
type storeSource struct {
	daemon *client.Client
	dir    string
}

func declareStoreSource(cmd *kingpin.CmdClause) *storeSource {
	s := &storeSource{daemon: client.Flags(cmd)}
	cmd.Flag("storage.path", "Read a store that is not in use, instead of asking the daemon.").PlaceHolder("DIR").StringVar(&s.dir)
	return s
}

func (s *storeSource) read(use func(*store.Store) error) error {
	st, err := store.OpenReadOnly(s.dir)
	switch {
	case errors.Is(err, store.ErrInUse):
		return fmt.Errorf("%w; leave out --storage.path to ask the running daemon", err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no store in %s: it has no %s", s.dir, store.FileName)
	case err != nil:
		return err
	}
	defer st.Close()
	return use(st)
}

// span is a stretch of history. A zero time is an open end.
type span struct{ from, to moment }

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

// moment is a time given on the command line.
type moment struct{ time.Time }

func (m *moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			m.Time = t
			return nil
		}
	}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		m.Time = time.Unix(seconds, 0)
		return nil
	}
	age, err := model.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%q is not an age such as 24h, a time such as 2026-01-31T12:00:00Z, a date or Unix seconds", text)
	}
	m.Time = time.Now().Add(-time.Duration(age))
	return nil
}
