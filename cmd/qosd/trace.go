package main

import (
	"fmt"
	"io"
	"os"

	"qosd/internal/config"
	"qosd/internal/render"
	"qosd/series"
)

// readTrace reads a trace file, and says on stderr which columns it left out.
func readTrace(path string, stderr io.Writer) (*series.Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	trace, err := series.ReadTrace(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range trace.Notes {
		fmt.Fprintf(stderr, "%s: column %s holds only text and is left out\n", path, render.Text(name))
	}
	return trace, nil
}

// traceConfig loads the configuration for work on a trace. There is none without a path.
func traceConfig(path string) (*config.Config, error) {
	if path == "" {
		return nil, nil
	}
	return loadConfig(path)
}
