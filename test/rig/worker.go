package rig

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// Worker is a small guest that uses its CPU on request: a database or a neighbour.
type Worker struct{ *Guest }

// StartWorker boots a worker and waits until it answers.
func (h *Host) StartWorker(ctx context.Context, d Domain) (Worker, error) {
	return h.startWorker(ctx, d, false)
}

// StartWorkerWithDisk boots a worker that reads its disk once for each request, and swaps to it. It cannot migrate.
func (h *Host) StartWorkerWithDisk(ctx context.Context, d Domain) (Worker, error) {
	return h.startWorker(ctx, d, true)
}

func (h *Host) startWorker(ctx context.Context, d Domain, disk bool) (Worker, error) {
	g, err := h.boot(ctx, d, image{kind: "worker", mib: 192, disk: disk})
	if err != nil {
		return Worker{}, err
	}
	w := Worker{g}
	return w, g.await(ctx, answers(w.BurnURL(0)))
}

// Burn keeps the worker's CPU busy for d, which is less than a minute.
func (w Worker) Burn(ctx context.Context, d time.Duration) error {
	_, err := Get(ctx, w.BurnURL(d))
	return err
}

// BurnURL is what Burn requests.
func (w Worker) BurnURL(d time.Duration) string {
	return fmt.Sprintf("http://%s/cgi-bin/burn?%d", Address(w.Port), d.Microseconds())
}

// Swap makes a worker with a disk fill more memory than it has, read that back, and free it.
func (w Worker) Swap(ctx context.Context) error {
	_, err := Get(ctx, "http://"+Address(w.Port)+"/cgi-bin/swap")
	return err
}

// LimitDisk allows the worker's disk so many requests a second, or any number if that is zero.
func (w Worker) LimitDisk(ctx context.Context, requests int) error {
	_, err := w.host.virsh(ctx, "blkdeviotune", w.Name, "vda", "--live", "--total-iops-sec", strconv.Itoa(requests))
	return err
}
