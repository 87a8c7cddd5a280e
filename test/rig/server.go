package rig

import (
	"context"
	"os"
	"path/filepath"
)

// Server is a guest that runs a program from this machine's /usr.
type Server struct{ *Guest }

// StartServer boots a guest that runs a shell script, and waits until its port
// 8080 answers for the path ready. Its metrics belong on port 8778.
func (h *Host) StartServer(ctx context.Context, d Domain, script, ready string) (Server, error) {
	add := func(root string) error {
		return os.WriteFile(filepath.Join(root, "start"), []byte("#!/bin/sh\n"+script), 0o700)
	}
	g, err := h.boot(ctx, d, image{mib: 768, borrowsUsr: true, add: add})
	if err != nil {
		return Server{}, err
	}
	s := Server{g}
	return s, g.await(ctx, answers(s.URL(ready)))
}

// URL returns the address of a path on the server's port.
func (s Server) URL(path string) string { return "http://" + Address(s.Port) + path }

// Source returns the guest's entry in an agent's configuration.
func (s Server) Source() VM {
	return VM{Name: s.Name, Protocol: Metrics, URL: "http://" + Address(s.MonitorPort) + "/metrics"}
}
