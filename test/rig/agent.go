package rig

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"qosd/series"
)

// Agent is one qosd daemon.
type Agent struct {
	Name     string
	Binary   string
	Address  string // where it listens
	Interval time.Duration
	Host     *Host
	VM       VM       // may be zero
	Peers    []string // the addresses of other agents
}

// VM is the entry of a guest in an agent's configuration.
type VM struct {
	Name         string
	Protocol     Protocol
	URL          string
	PasswordFile string        // may be empty
	DependsOn    string        // may be empty
	Objective    time.Duration // for response time; may be zero
}

// StartAgent starts a daemon and waits until it is ready. Close stops it if stop has not.
func (r *Rig) StartAgent(ctx context.Context, a Agent) (stop func(), err error) {
	config := filepath.Join(r.Dir, "qosd-"+a.Name+".yml")
	if err := render(config, "qosd.yml.tmpl", a); err != nil {
		return nil, err
	}
	return r.serve(ctx, a, "run", "--config.file", config)
}

// StartDemo is StartAgent for "qosd demo". It uses only the agent's name, binary and address.
func (r *Rig) StartDemo(ctx context.Context, a Agent) (stop func(), err error) {
	return r.serve(ctx, a, "demo")
}

func (r *Rig) serve(ctx context.Context, a Agent, args ...string) (stop func(), err error) {
	name := "qosd-" + a.Name
	args = append(args, "--storage.path", filepath.Join(r.Dir, name), "--web.listen-address", a.Address)
	p, err := r.start(name, append([]string{a.Binary}, args...)...)
	if err != nil {
		return nil, err
	}
	return p.stop, p.await(ctx, answers(a.URL()+"/-/ready"))
}

// URL returns the root of the agent's HTTP interface.
func (a Agent) URL() string { return "http://" + a.Address }

// Export returns what the agent has stored so far, as "qosd export" prints it.
func (a Agent) Export(ctx context.Context) (string, error) {
	text, err := Run(ctx, "", a.Binary, "export", "--url", a.URL())
	return text + "\n", err
}

// History is Export, parsed.
func (a Agent) History(ctx context.Context) (*series.Trace, error) {
	text, err := a.Export(ctx)
	if err != nil {
		return nil, err
	}
	return series.ReadTrace(strings.NewReader(text))
}
