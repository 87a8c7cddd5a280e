package rig

import "context"

// StartLocal runs a server on this machine, in the rig's directory, and waits
// until the URL answers. The caller keeps it to loopback. Close stops it if stop has not.
func (r *Rig) StartLocal(ctx context.Context, name, ready string, argv ...string) (stop func(), err error) {
	p, err := r.start(name, argv...)
	if err != nil {
		return nil, err
	}
	return p.stop, p.await(ctx, answers(ready))
}
