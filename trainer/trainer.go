// Package trainer holds the learners. Each turns rows of numbers into a Model,
// reads no clock, does no I/O, and gives the same model for the same rows.
package trainer

// Data is a training set. Every value is finite, every row has the same length,
// and rows of a time series are in time order. A learner never changes it.
type Data struct {
	X [][]float64
	Y []float64
}

// Model is a fitted function. It is safe for concurrent use.
type Model interface {
	Predict(x []float64) float64
}

// Learner fits a Model. It must cope with constant and collinear columns, with
// no columns, and with a single row.
type Learner interface {
	Fit(d Data) Model
}
