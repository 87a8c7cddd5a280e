package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/alecthomas/kingpin/v2"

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
