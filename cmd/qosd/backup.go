package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/alecthomas/kingpin/v2"

	"qosd/store"
)

func backupCommand(cmd *kingpin.CmdClause) action {
	source := declareStoreSource(cmd)
	path := cmd.Arg("file", "File to create. To restore it, copy it to "+store.FileName+" in a storage directory.").Required().String()
	return func(ctx context.Context, _, _ io.Writer) error {
		return createBackup(*path, func(w io.Writer) error {
			if source.dir == "" {
				return source.daemon.Backup(ctx, w)
			}
			return source.read(func(st *store.Store) error { return st.Backup(w) })
		})
	}
}

// createBackup gives the file its name only once it is whole and checked, and
// never replaces one: that could be the last good backup, or the store itself.
func createBackup(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; name a new file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := store.Check(file.Name()); err != nil {
		return fmt.Errorf("the copy is not kept, as it is %w", err)
	}
	return os.Rename(file.Name(), path)
}
