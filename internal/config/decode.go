package config

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth  = 16      // of merges; the types bound all other nesting
	maxValues = 200_000 // with every alias expanded
)

// decoder fills a Config from YAML nodes. Unlike the library's own, it names
// settings rather than Go types, and takes the short forms: a lone item for a
// list, and a lone value for the field tagged "short".
type decoder struct{ values int }

func decode(text []byte, c *Config) (place, error) {
	top := place{line: 1, lines: map[string]int{}}
	documents, found := yaml.NewDecoder(bytes.NewReader(text)), false
	for {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return top, nil
		} else if err != nil {
			return top, syntaxError(text, err)
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if top.line = root.Line; found {
			return top, top.errorf("a second document starts here; remove the --- above it")
		}
		found = true
		if err := new(decoder).value(root, reflect.ValueOf(c).Elem(), top); err != nil {
			return top, err
		}
	}
}

// syntaxError names the causes that the library's messages hide most often.
func syntaxError(text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for i, line := range strings.Split(string(text), "\n") {
		switch line, _, _ := strings.Cut(strings.TrimLeft(line, " "), "#"); {
		case strings.HasPrefix(line, "\t") && strings.TrimSpace(line) != "":
			return fmt.Errorf("line %d: indented with a tab; YAML needs spaces", i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("line %d: has a no-break space, as from a web page; type a plain one", i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d: remove the Markdown fence", i+1)
		}
	}
	if strings.Contains(message, "UTF-8") {
		return fmt.Errorf("%s; save the file as UTF-8", message)
	}
	return fmt.Errorf("not valid YAML: %s", message)
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, at place) error {
	if d.values++; d.values > maxValues {
		return at.errorf("the file has more than %d values", maxValues)
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	isList := v.Kind() == reflect.Slice
	isGroup := !isText && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map)
	switch {
	case n.Tag == "!!null" && (isList || isGroup):
		return nil
	case n.Tag == "!!null":
		return at.errorf("the value is missing")
	case isList:
		return d.list(n, v, at)
	case isGroup:
		return d.group(n, v, at)
	case n.Kind != yaml.ScalarNode:
		return at.errorf("expected a single value")
	}
	return at.wrap(scalar(n, v))
}

func scalar(n *yaml.Node, v reflect.Value) (err error) {
	text := strings.TrimSpace(n.Value)
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = parseDuration(text)
		return err
	case *int:
		if *target, err = strconv.Atoi(text); err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
	case *float64:
		if *target, err = strconv.ParseFloat(text, 64); err != nil || *target-*target != 0 {
			return fmt.Errorf("%q is not a number like 2 or 0.5", text)
		}
	case *bool:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(target) != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
	default:
		v.SetString(text)
	}
	return nil
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, at place) error {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		here := at.item(i, len(items))
		if len(items) > 1 {
			here.line, at.lines[here.path] = item.Line, item.Line
		}
		if err := d.value(item, v.Index(i), here); err != nil {
			return err
		}
	}
	return nil
}

// group fills a struct or a map.
func (d *decoder) group(n *yaml.Node, v reflect.Value, at place) error {
	if short, ok := shortField(v); ok && n.Kind == yaml.ScalarNode {
		return d.value(n, short, at)
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	return d.pairs(n, v, at, map[string]bool{}, 0)
}

// pairs sets the keys of a mapping that are not yet done, and then those of
// the mappings that it merges with <<.
func (d *decoder) pairs(n *yaml.Node, v reflect.Value, at place, done map[string]bool, depth int) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind != yaml.MappingNode {
		return at.errorf("expected settings, each as \"key: value\"")
	}
	if d.values += 1 + len(n.Content)/2; depth > maxDepth || d.values > maxValues {
		return at.errorf("the file has more than %d values or %d levels", maxValues, maxDepth)
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		here := at.in(key.Value)
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case done[key.Value] && depth == 0:
			first := here.line
			here.line = key.Line
			return here.errorf("already set on line %d", first)
		case !done[key.Value]:
			done[key.Value], here.line, at.lines[here.path] = true, key.Line, key.Line
			if err := d.set(key.Value, value, v, here); err != nil {
				return err
			}
		}
	}
	for _, m := range merged {
		if err := d.pairs(m, v, at, done, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) set(key string, n *yaml.Node, v reflect.Value, at place) error {
	if v.Kind() == reflect.Map {
		element := reflect.New(v.Type().Elem()).Elem()
		if err := d.value(n, element, at); err != nil {
			return err
		}
		if key == "" {
			return at.errorf("a name is missing")
		}
		v.SetMapIndex(reflect.ValueOf(key), element)
		return nil
	}
	var known []string
	for _, field := range reflect.VisibleFields(v.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" {
			if name == key {
				return d.value(n, v.FieldByIndex(field.Index), at)
			}
			known = append(known, name)
		}
	}
	return at.errorf("unknown setting; here you can set %s", strings.Join(known, ", "))
}

func shortField(v reflect.Value) (reflect.Value, bool) {
	if v.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(v.Type()) {
			if strings.HasSuffix(field.Tag.Get("yaml"), ",short") {
				return v.FieldByIndex(field.Index), true
			}
		}
	}
	return v, false
}
