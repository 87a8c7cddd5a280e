package main

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext/prng"

	"qosd/ensemble"
	"qosd/internal/fit"
	"qosd/sheet"
)

// repeats is the number of random splits at each share.
const repeats = 5

// shares are the percentages of the rows that train.
func shares() []int { return []int{20, 30, 50, 80} }

// pythonShuffle orders n rows as Python's random.Random(seed).shuffle does, so that the peers get the same splits.
func pythonShuffle(n int, seed uint32) []int {
	random := prng.NewMT19937()
	random.SeedFromKeys([]uint32{seed})
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	for i := n - 1; i > 0; i-- {
		k := n
		for k > i {
			k = int(random.Uint32() >> (32 - bits.Len(uint(i+1))))
		}
		order[i], order[k] = order[k], order[i]
	}
	return order
}

// split is a division of a table, also written to two files.
type split struct {
	train, test         *sheet.Table
	trainPath, testPath string
}

func newSplit(t *sheet.Table, share, seed int, dir string) (s split, err error) {
	order, cut := pythonShuffle(t.Len(), uint32(seed)), t.Len()*share/100
	s.trainPath, s.testPath = filepath.Join(dir, "train.csv"), filepath.Join(dir, "test.csv")
	if s.train, err = writeRows(s.trainPath, t, order[:cut]); err != nil {
		return s, err
	}
	s.test, err = writeRows(s.testPath, t, order[cut:])
	return s, err
}

func writeRows(path string, t *sheet.Table, rows []int) (*sheet.Table, error) {
	var text bytes.Buffer
	w := sheet.NewWriter(&text)
	err := w.Write(t.Names())
	for _, i := range rows {
		err = errors.Join(err, w.Write(t.Row(i)))
	}
	if err := errors.Join(err, w.Flush(), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
		return nil, err
	}
	return sheet.ReadTable(&text)
}

// read returns both parts in numbers.
func (s split) read(c fit.Columns) (*fit.Problem, ensemble.Data, error) {
	p, err := fit.NewProblem(s.train, c)
	if err != nil {
		return nil, ensemble.Data{}, err
	}
	test, _, err := p.Read(s.test)
	if err == nil {
		test.Y, err = column(s.test, c.Target)
	}
	return p, test, err
}

func column(t *sheet.Table, name string) ([]float64, error) {
	c, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	return c.Numbers()
}

func rmse(predictions, y []float64) float64 {
	return floats.Distance(predictions, y, 2) / math.Sqrt(float64(len(y)))
}

func testError(c ensemble.Candidate, test ensemble.Data) float64 {
	predictions := make([]float64, len(test.Y))
	for i, x := range test.X {
		predictions[i] = c.Model()(x, test.Analytical[i])
	}
	return rmse(predictions, test.Y)
}
