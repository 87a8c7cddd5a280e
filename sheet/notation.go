package sheet

// notation learns which of two ways of writing a file follows, such as
// decimal points or decimal commas, from the cells that can be read only one way.
type notation struct {
	proof          [2]Cell // the first cell that can be read only that way
	firstAmbiguous Cell    // the first whose value depends on the way
	ambiguous      []alternative
}

// alternative is the value of a cell if the file follows the second way.
type alternative struct {
	dst   *float64
	value float64
}

// reading is the value of a cell under one notation, if it has one.
type reading struct {
	value float64
	ok    bool
}

func (c *notation) proven(way int) bool { return c.proof[way].Text != "" }

// unsettled reports whether some value depends on a way that no cell has shown.
func (c *notation) unsettled() bool { return len(c.ambiguous) > 0 }

// store sets *dst from a cell that has at least one reading. While the
// notation is unknown it uses the first, and corrects that when a later cell
// proves the second. If the cell contradicts an earlier one, it returns that one.
func (c *notation) store(dst *float64, cell Cell, readings [2]reading) (earlier Cell, ok bool) {
	way := 0
	switch {
	case readings[0] == readings[1]:
	case readings[0].ok != readings[1].ok:
		if readings[1].ok {
			way = 1
		}
		if c.proven(1 - way) {
			return c.proof[1-way], false
		}
		c.prove(way, cell)
	case c.proven(1):
		way = 1
	case !c.proven(0):
		if !c.unsettled() {
			c.firstAmbiguous = cell
		}
		c.ambiguous = append(c.ambiguous, alternative{dst, readings[1].value})
	}
	*dst = readings[way].value
	return Cell{}, true
}

func (c *notation) prove(way int, cell Cell) {
	if c.proven(way) {
		return
	}
	if way == 1 {
		for _, a := range c.ambiguous {
			*a.dst = a.value
		}
	}
	c.proof[way], c.ambiguous = cell, nil
}
