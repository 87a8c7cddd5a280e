package main

import (
	"context"
	"errors"
	"io"

	"github.com/alecthomas/kingpin/v2"
)

func checkCommand(*kingpin.CmdClause) action {
	return func(context.Context, io.Writer, io.Writer) error { return errors.ErrUnsupported }
}
