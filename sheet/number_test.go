package sheet

import (
	"math"
	"testing"
)

// A file's numbers must not depend on the order of its rows.
func FuzzNumbers(f *testing.F) {
	f.Add("1,234", "0,5", true)
	f.Add("1.234", "1 234.5", false)
	f.Add("−1'234.5e3", "n/a", true)
	f.Fuzz(func(t *testing.T, first, second string, semicolons bool) {
		parse := func(texts ...string) (values [2]float64, ok bool) {
			n := Numbers{separator: ','}
			if semicolons {
				n.separator = ';'
			}
			for i, text := range texts {
				if n.Parse(&values[i], Cell{Text: text}) != nil {
					return values, false
				}
			}
			return values, n.Finish() == nil
		}
		same := func(a, b float64) bool { return a == b && !math.IsInf(a, 0) || math.IsNaN(a) && math.IsNaN(b) }
		forward, ok := parse(first, second)
		backward, okBackward := parse(second, first)
		if ok != okBackward || ok && !(same(forward[0], backward[1]) && same(forward[1], backward[0])) {
			t.Errorf("they read as %v (%v), and in the other order as %v (%v)", forward, ok, backward, okBackward)
		}
	})
}
