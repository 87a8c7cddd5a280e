package series

import (
	"cmp"
	"math"
	"strings"
)

// Descriptor is all that qosd knows about a metric. The models, the commands
// and the page read it, so none of them needs to know a metric by its name.
type Descriptor struct {
	Name  string
	Title string // in lower case, to fit into a sentence
	Role  Role
	Unit  Unit

	Direction Direction // the way that is worse
	Scale     Scale     // on which changes are compared
	// A change matters if it is by at least LeastRatio and by at least LeastChange, which is in the metric's unit.
	LeastRatio, LeastChange float64

	Basis    Basis   // how a QoS is computed from requests
	Quantile float64 // of a percentile, such as 0.99

	Resource Resource // that a primitive measures
	// Symptom says that slowness itself raises the metric, so that it never explains slowness.
	Symptom bool
	// Wait says that the metric measures waiting for its resource, and not use of it.
	Wait bool
}

// Role says what a metric is to the models, and so when they may read it.
type Role uint8

// The roles. To explain interval t, a model may read Control and Limit series
// up to t, and Load and QoS series up to t-1.
const (
	Control Role = iota // a measured demand
	Limit               // what is provisioned
	Load                // arrivals
	QoS                 // what is predicted
	Derived             // computed from a QoS counter, so exported but never an input
)

// Direction says which way a metric is worse.
type Direction uint8

// The directions.
const (
	HigherIsWorse Direction = iota
	LowerIsWorse
)

// Sign is 1 if higher is worse, and -1 if lower is.
func (d Direction) Sign() float64 {
	if d == LowerIsWorse {
		return -1
	}
	return 1
}

// Unit is what a metric's values count.
type Unit string

// The units.
const (
	NoUnit         Unit = "" // a count, or a unit that only the operator knows
	Seconds        Unit = "seconds"
	Ratio          Unit = "ratio" // 0 to 1
	PerSecond      Unit = "per_second"
	Cores          Unit = "cores"
	Bytes          Unit = "bytes"
	BytesPerSecond Unit = "bytes_per_second"
)

// Scale says whether changes of a metric compare as ratios or as differences.
type Scale uint8

// The scales.
const (
	Logarithmic Scale = iota
	Linear
)

// Basis says how a QoS is computed from the requests of an interval, and so how much of it is chance.
type Basis uint8

// The bases.
const (
	NotFromRequests Basis = iota
	TimeOfRequests        // their mean time, or a percentile
	RateOfRequests        // their number, a second
	ShareOfRequests       // the share that succeeded
)

// Resource is a kind of thing that a service can run short of.
type Resource string

// The resources.
const (
	NoResource      Resource = ""
	CPUResource     Resource = "cpu"
	MemoryResource  Resource = "memory"
	DiskResource    Resource = "disk"
	NetworkResource Resource = "network"
	PoolResource    Resource = "pool"
)

// LimitSuffix turns the name of a demand into the name of its limit.
const LimitSuffix = "_limit"

// usualRatio is the least change that matters for most metrics.
const usualRatio = 1.3

// Declared holds the QoS metrics that the operator adds to those built in. It may be nil.
type Declared map[string]Direction

// Describe returns a metric's descriptor. One that is neither built in nor
// declared is a limit if it ends in LimitSuffix, and otherwise a demand.
func (d Declared) Describe(metric string) Descriptor {
	if m := d.builtIn(metric); m != nil {
		return *m
	}
	direction, declared := d[metric]
	m := Descriptor{Name: metric, Title: strings.ReplaceAll(metric, "_", " "), LeastRatio: usualRatio}
	if declared {
		// The operator chose to watch it, and it may be a share near 1, so a tenth matters.
		m.Role, m.Direction, m.LeastRatio = QoS, direction, 1.1
	} else if strings.HasPrefix(metric, slowerThanPrefix) {
		m.Role, m.Unit = Derived, Ratio
	} else if demand, ok := strings.CutSuffix(metric, LimitSuffix); ok {
		of := cmp.Or(builtIn[demand], &Descriptor{})
		m.Role, m.Direction, m.Unit, m.Resource, m.LeastRatio = Limit, LowerIsWorse, of.Unit, of.Resource, 1.05
		if of.Title != "" {
			m.Title = of.Title + " limit"
		}
	}
	return m
}

// Describe returns the descriptor of a metric where no QoS is declared.
func Describe(metric string) Descriptor { return Declared(nil).Describe(metric) }

// Shared is Describe for a descriptor that is kept for each of many series. The caller must not change it.
func (d Declared) Shared(metric string) *Descriptor {
	if m := d.builtIn(metric); m != nil {
		return m
	}
	return new(d.Describe(metric))
}

// builtIn returns nil for a metric that qosd does not know, and for a demand that is declared a QoS.
func (d Declared) builtIn(metric string) *Descriptor {
	m := builtIn[metric]
	if _, declared := d[metric]; declared && m != nil && m.Role == Control {
		return nil
	}
	return m
}

// Role returns the role in a metric's descriptor.
func (d Declared) Role(metric string) Role { return d.Describe(metric).Role }

// Direction returns the direction in a metric's descriptor.
func (d Declared) Direction(metric string) Direction { return d.Describe(metric).Direction }

// Matters reports whether a value is worse than another by enough for anyone to care.
func (m Descriptor) Matters(value, usual float64) bool {
	worse := (value - usual) * m.Direction.Sign()
	return worse > 0 && worse >= m.LeastChange && worse >= (m.LeastRatio-1)*min(math.Abs(value), math.Abs(usual))
}

// builtIn is never changed.
var builtIn = func() map[string]*Descriptor {
	byName := map[string]*Descriptor{}
	for _, m := range BuiltIn() {
		byName[m.Name] = &m
	}
	return byName
}()
