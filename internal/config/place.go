package config

import (
	"fmt"
	"strconv"
)

// place is a setting's position in the file, for messages.
type place struct {
	path  string
	line  int
	lines map[string]int // of every path in the file
}

// in returns the place of a key or an index below p. One that the file does not
// spell out keeps p's line.
func (p place) in(key string) place {
	if p.path != "" {
		key = p.path + "." + key
	}
	p.path = key
	if line, ok := p.lines[key]; ok {
		p.line = line
	}
	return p
}

// item returns the place of one of n items. A lone item needs no number.
func (p place) item(i, n int) place {
	if n == 1 {
		return p
	}
	return p.in(strconv.Itoa(i + 1))
}

func (p place) errorf(format string, args ...any) error {
	return p.wrap(fmt.Errorf(format, args...))
}

func (p place) wrap(err error) error {
	switch {
	case err == nil:
		return nil
	case p.path == "":
		return fmt.Errorf("line %d: %w", p.line, err)
	}
	return fmt.Errorf("line %d: %s: %w", p.line, p.path, err)
}
