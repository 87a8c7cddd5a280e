// Package config reads the configuration file, and the settings that a VM
// carries in its libvirt metadata. A Config is never changed once loaded.
package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"qosd/collector/settings"
	"qosd/series"
)

// Config is the whole configuration. Load and Parse fill in every default.
type Config struct {
	Interval      time.Duration                 `yaml:"-"`
	Timeout       time.Duration                 `yaml:"-"` // for reading one source
	Storage       Storage                       `yaml:"-"`
	Training      Training                      `yaml:"-"`
	GaugeReadings settings.Int                  `yaml:"gauge_readings"` // an interval
	Libvirt       settings.Libvirt              `yaml:"libvirt"`
	QoS           map[string]Direction          `yaml:"qos"`
	Objectives    Objectives                    `yaml:"objectives"` // of every VM that does not set its own
	ErrorBudget   ErrorBudget                   `yaml:"error_budget"`
	Percentiles   settings.List[Percentile]     `yaml:"percentiles"`
	Services      settings.Services             `yaml:"services"`
	MBeans        settings.List[settings.MBean] `yaml:"mbeans"` // read from every Tomcat
	Credentials   map[string]Credentials        `yaml:"credentials"`
	Discovery     Discovery                     `yaml:"discovery"`
	VMs           map[string]VM                 `yaml:"vms"` // by name or UUID
	Peers         settings.List[settings.Peer]  `yaml:"peers"`
}

// Storage bounds the history on disk.
type Storage struct {
	Retention time.Duration
	MaxSize   Bytes
}

// Training holds the options of the engine.
type Training struct {
	Model   string
	History time.Duration
	Budget  float64 // a multiple of the default
}

// Discovery bounds what a VM's metadata can make qosd do.
type Discovery struct {
	Allow Addresses `yaml:"allow"` // where its endpoints may be
}

const maxFileSize = 1 << 20

// Default returns the configuration of a host that has no file.
func Default() *Config {
	c := unset()
	c.complete("")
	return c
}

// unset returns the defaults that depend on no other setting.
func unset() *Config {
	return &Config{
		Interval:      30 * time.Second,
		GaugeReadings: 5,
		Storage:       Storage{Retention: 30 * 24 * time.Hour, MaxSize: 1 << 30},
		Training:      Training{Model: "auto", History: 24 * time.Hour, Budget: 1},
		Services:      settings.Services{Max: 100},
		Percentiles:   settings.List[Percentile]{series.ResponseTimeP99},
	}
}

// complete fills in the remaining defaults and resolves paths against dir.
func (c *Config) complete(dir string) {
	if c.Timeout == 0 {
		c.Timeout = min(c.Interval*7/10, 5*time.Second)
	}
	for name, credentials := range c.Credentials {
		c.Credentials[name] = credentials.within(dir)
	}
}

// Load reads a file. An empty path gives the defaults. If models are given,
// training.model must be one of them.
func Load(path string, models ...string) (*Config, error) {
	if path == "" {
		return Default(), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	c, err := Parse(text, filepath.Dir(path), models...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads the text of a file. Relative paths in it start from dir.
func Parse(text []byte, dir string, models ...string) (*Config, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	c, at, err := decode(text)
	if err != nil {
		return nil, err
	}
	c.complete(dir)
	if err := c.validate(at, models); err != nil {
		return nil, err
	}
	return c, nil
}

// Declared returns the QoS metrics that the operator adds.
func (c *Config) Declared() series.Declared {
	if len(c.QoS) == 0 {
		return nil
	}
	declared := make(series.Declared, len(c.QoS))
	for metric, direction := range c.QoS {
		if series.Describe(metric).Role != series.QoS {
			declared[metric] = series.Direction(direction)
		}
	}
	return declared
}

// Describe returns the dependencies and objectives that the file gives a VM.
func (c *Config) Describe(vmName string) series.VM {
	return c.Guest(vmName, "", nil).VM
}
