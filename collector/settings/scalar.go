package settings

import (
	"fmt"
	"math"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Int, Float and Bool may be written in quotes, as templates often leave them.
type (
	// Int is a whole number.
	Int int
	// Float is a finite number.
	Float float64
	// Bool is true or false, in any of YAML's spellings.
	Bool bool
)

// UnmarshalYAML reads decimal digits.
func (i *Int) UnmarshalYAML(n *yaml.Node) error {
	v, err := strconv.Atoi(n.Value)
	*i = Int(v)
	return expect(n, err == nil, "a whole number")
}

// UnmarshalYAML reads a number like 2 or 0.5.
func (f *Float) UnmarshalYAML(n *yaml.Node) error {
	v, err := strconv.ParseFloat(n.Value, 64)
	*f = Float(v)
	return expect(n, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0), "a number")
}

// UnmarshalYAML reads the value as if it had no quotes.
func (b *Bool) UnmarshalYAML(n *yaml.Node) error {
	unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}
	return expect(n, n.Value != "" && unquoted.Decode((*bool)(b)) == nil, "true or false")
}

func expect(n *yaml.Node, ok bool, what string) error {
	if !ok {
		return fmt.Errorf("line %d: expected %s", n.Line, what)
	}
	return nil
}
