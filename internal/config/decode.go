package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"qosd/collector/settings"
)

// maxKeys bounds one group of settings, whose keys the decoder compares pair by pair.
const maxKeys = 20_000

// file is a Config as it is written. It points to those of the Config's fields
// that are written as another type.
type file struct {
	Config   `yaml:",inline"`
	Interval *settings.Duration `yaml:"interval"`
	Timeout  *settings.Duration `yaml:"timeout"`
	Storage  struct {
		Retention *settings.Duration `yaml:"retention"`
		MaxSize   *Bytes             `yaml:"max_size"`
	} `yaml:"storage"`
	Training struct {
		Model   *string            `yaml:"model"`
		History *settings.Duration `yaml:"history"`
		Budget  *settings.Float    `yaml:"budget"`
	} `yaml:"training"`
}

// decode reads the text over the defaults, and returns where each setting is.
func decode(text []byte) (*Config, place, error) {
	top, err := locate(text)
	if err != nil {
		return nil, top, err
	}
	f := &file{Config: *unset()}
	c := &f.Config
	f.Interval, f.Timeout = (*settings.Duration)(&c.Interval), (*settings.Duration)(&c.Timeout)
	f.Storage.Retention, f.Storage.MaxSize = (*settings.Duration)(&c.Storage.Retention), &c.Storage.MaxSize
	f.Training.Model, f.Training.History = &c.Training.Model, (*settings.Duration)(&c.Training.History)
	f.Training.Budget = (*settings.Float)(&c.Training.Budget)

	documents := yaml.NewDecoder(bytes.NewReader(text))
	documents.KnownFields(true)
	for err == nil { // all but one are empty
		err = documents.Decode(f)
	}
	if errors.Is(err, io.EOF) {
		return c, top, nil
	}
	return nil, top, plain(err)
}

// locate checks the syntax, and finds the line of every setting.
func locate(text []byte) (place, error) {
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
		if err := top.note(root, 0); err != nil {
			return top, err
		}
	}
}

// note records the lines of the settings below a node, as deep as any lies.
func (p place) note(n *yaml.Node, depth int) (err error) {
	const deepest = 10
	if len(n.Content) > 2*maxKeys {
		return p.errorf("more than the limit of %d entries", maxKeys)
	}
	below := func(at place, line int, child *yaml.Node) {
		if at.line = line; depth >= deepest || len(at.path) > 1024 {
			at = p
		}
		p.lines[at.path], err = at.line, errors.Join(err, at.note(child, depth+1))
	}
	if n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			below(p.in(pair[0].Value), pair[0].Line, pair[1])
		}
		return err
	}
	for i, item := range n.Content {
		below(p.item(i, len(n.Content)), item.Line, item)
	}
	return err
}

var (
	unknownKey = regexp.MustCompile(`(?s)field (.*) not found in type .*`)
	wrongType  = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+).*`)
)

// plain words the decoder's first error without Go's types, and without a value, which may be a secret.
func plain(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = list.Errors[0]
	}
	if m := wrongType.FindStringSubmatch(message); m != nil {
		expected := `settings, each as "key: value"`
		if m[1] == "string" {
			expected = "a single value"
		}
		message = strings.Replace(message, m[0], "expected "+expected, 1)
	}
	return errors.New(unknownKey.ReplaceAllString(message, "$1: unknown setting"))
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
