package fit

import (
	"fmt"
	"strings"

	"qosd/ensemble"
	"qosd/queueing"
	"qosd/sheet"
	"qosd/trainer"
)

// LawSyntax shows how to name each built-in analytical model.
const LawSyntax = "sequencer=RATE_COL,BATCH_COL or scalability=NODES_COL"

// law is a built-in analytical model. Its columns are the first inputs.
type law struct {
	columns   []string
	calibrate func(trainer.Data) calibrated
	model     calibrated
}

// calibrated is a law with its parameters, which String gives.
type calibrated interface {
	trainer.Model
	fmt.Stringer
}

func parseLaw(text string) (*law, error) {
	name, columns, _ := strings.Cut(text, "=")
	l := &law{columns: strings.FieldsFunc(columns, func(r rune) bool { return r == ',' })}
	switch name = sheet.Fold(name); {
	case name == "sequencer" && len(l.columns) == 2:
		l.calibrate = calibrateSequencer
	case name == "scalability" && len(l.columns) == 1:
		l.calibrate = calibrateScalability
	default:
		return nil, fmt.Errorf("--law: %s is not %s", sheet.Quote(text), LawSyntax)
	}
	return l, nil
}

// usable keeps the rows on which the target and the law's columns are positive.
func (l *law) usable(d trainer.Data) trainer.Data {
	var rows []int
	for i, x := range d.X {
		if min(d.Y[i], x[0], x[len(l.columns)-1]) > 0 {
			rows = append(rows, i)
		}
	}
	return d.Rows(rows)
}

// Fit implements trainer.Learner.
func (l *law) Fit(d trainer.Data) trainer.Model {
	if usable := l.usable(d); len(usable.Y) > 0 {
		return l.calibrate(usable)
	}
	return constant(0)
}

// calibrate fits the law. The answer for a held row comes from a calibration
// without it, so that validation does not flatter the law.
func (p *Problem) calibrate() error {
	usable := p.law.usable(trainer.Data{X: p.X, Y: p.Y})
	if len(usable.Y) < minRows {
		return fmt.Errorf("--law: too few rows: %s and %s are positive in %d, and calibration needs at least %d",
			sheet.List(p.law.columns), sheet.Quote(p.Target), len(usable.Y), minRows)
	}
	p.law.model = p.law.calibrate(usable)
	p.notef("%v.", p.law.model)
	s := ensemble.NewStudy(p.Data, validationFor(len(p.Y)))
	held := s.Learn(p.law).Held
	for _, x := range p.X {
		p.Analytical = append(p.Analytical, p.law.model.Predict(x))
	}
	for k, i := range s.HeldRows() {
		p.Analytical[i] = held[k]
	}
	return nil
}

type sequencer struct{ queueing.Sequencer }

func calibrateSequencer(d trainer.Data) calibrated {
	samples := make([]queueing.SequencerSample, len(d.Y))
	for i, x := range d.X {
		samples[i] = queueing.SequencerSample{Rate: x[0], Batch: x[1], Latency: d.Y[i]}
	}
	return sequencer{queueing.CalibrateSequencer(samples)}
}

func (s sequencer) Predict(x []float64) float64 { return s.Latency(x[0], x[1]) }

func (s sequencer) String() string {
	return fmt.Sprintf("Sequencer: first message %.3g s, each further one %.3g s, fill %.3g, network %.3g s, timeout %.3g s",
		s.First, s.Further, s.Fill, s.Network, s.Timeout)
}

// scalability takes every input but the number of nodes as a trait of the workload.
type scalability struct {
	family  *queueing.ScalabilityFamily
	scales  inputScales
	typical queueing.Scalability
}

func calibrateScalability(d trainer.Data) calibrated {
	v := newInputScales(d.X, len(d.X[0]))
	samples := make([]queueing.ScalabilitySample, len(d.Y))
	mean := make([]float64, len(v)-1)
	for i, x := range d.X {
		samples[i] = queueing.ScalabilitySample{Nodes: x[0], Throughput: d.Y[i], Traits: v.apply(x)[1:]}
		for j, trait := range samples[i].Traits {
			mean[j] += trait / float64(len(samples))
		}
	}
	family := queueing.CalibrateScalability(samples)
	return scalability{family, v, family.At(mean)}
}

func (s scalability) Predict(x []float64) float64 {
	return s.family.At(s.scales.apply(x)[1:]).Throughput(x[0])
}

func (s scalability) String() string {
	return fmt.Sprintf("Scalability law at the mean of the other inputs: one node %.4g, contention %.3g, coherency %.3g",
		s.typical.Single, s.typical.Contention, s.typical.Coherency)
}
