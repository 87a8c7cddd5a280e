package sheet

import "fmt"

// Limits bound a file. Reading stops at the first one that is passed.
type Limits struct {
	Bytes     int64
	LineBytes int // checked to within a buffer of 64 KiB
	Columns   int
	Rows      int
}

func (l Limits) tooLarge() error {
	return fmt.Errorf("the file is larger than the limit of %s; split it", size(l.Bytes))
}

func (l Limits) tooWide() error { return fmt.Errorf("more than the limit of %d columns", l.Columns) }

func (l Limits) check(line, rows, columns int) error {
	switch {
	case columns > l.Columns:
		return fmt.Errorf("line %d: %w", line, l.tooWide())
	case rows > l.Rows:
		return fmt.Errorf("line %d: more than the limit of %d rows; split the file", line, l.Rows)
	}
	return nil
}

func size(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%d GiB", n>>30)
	case n >= 1<<20:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
