package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Domain says what a guest is called and where it runs.
type Domain struct {
	Name   string
	Cores  string // the host's cores that it is pinned to, such as "1"; empty for any
	VCPUs  int    // 1 if zero
	Weight int    // its claim to a contended core, against the other guests'; 1 if zero, and at most 100
}

// Guest is a running VM.
type Guest struct {
	Domain
	Forwards

	host  *Host
	image image
	uuid  string
}

// Forwards are the loopback ports that lead to a guest while it is on one host.
type Forwards struct {
	Port        int // to its port 8080
	MonitorPort int // to its port 8778
}

// Forwards reserves ports for a guest.
func (r *Rig) Forwards() (Forwards, error) {
	port, err1 := r.Port()
	monitor, err2 := r.Port()
	return Forwards{Port: port, MonitorPort: monitor}, errors.Join(err1, err2)
}

func (h *Host) boot(ctx context.Context, d Domain, img image) (*Guest, error) {
	uuid, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return nil, err
	}
	g := &Guest{Domain: d, host: h, image: img, uuid: strings.TrimSpace(string(uuid))}
	if g.Forwards, err = h.rig.Forwards(); err != nil {
		return nil, err
	}
	if err := h.rig.build(ctx, img, g.dir()); err != nil {
		return nil, err
	}
	return g, g.create(ctx)
}

func (g *Guest) create(ctx context.Context) error {
	definition, err := g.define(g.host, g.Forwards)
	if err == nil {
		_, err = g.host.virsh(ctx, "create", definition)
	}
	return err
}

func (g *Guest) dir() string { return filepath.Join(g.host.rig.Dir, "guest-"+g.Name) }

func (g *Guest) console() string { return g.host.rig.log("console-" + g.Name) }

// define writes the guest's XML, and returns its path.
func (g *Guest) define(on *Host, f Forwards) (string, error) {
	path := filepath.Join(g.dir(), "domain.xml")
	return path, render(path, "domain.xml.tmpl", struct {
		Domain
		Forwards
		UUID, Dir, Console, Partition string
		MiB                           int
		BorrowsUsr, Disk              bool
	}{g.Domain, f, g.uuid, g.dir(), g.console(), on.partition, g.image.mib, g.image.borrowsUsr, g.image.disk})
}

// await is Await, but gives up at once if the guest stops, and quotes its console.
func (g *Guest) await(ctx context.Context, check func(context.Context) error) error {
	err := Await(ctx, func(ctx context.Context) error {
		_, gone := g.host.virsh(ctx, "domid", g.Name)
		err := check(ctx)
		if err != nil && gone != nil {
			return errFinal
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("guest %s: %w\n%s", g.Name, err, tail(g.console()))
	}
	return nil
}

// CPUTime returns what the guest's QEMU process has used so far, as virsh tells it.
func (g *Guest) CPUTime(ctx context.Context) (time.Duration, error) {
	stats, err := g.host.virsh(ctx, "domstats", "--cpu-total", g.Name)
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`cpu\.time=(\d+)`).FindStringSubmatch(stats)
	if match == nil {
		return 0, fmt.Errorf("no cpu.time in %q", stats)
	}
	ns, err := strconv.ParseInt(match[1], 10, 64)
	return time.Duration(ns), err
}

// Migrate moves the guest to another host while it runs. The old ports stay
// in use until it has arrived, so it needs new ones.
func (g *Guest) Migrate(ctx context.Context, to *Host, f Forwards) error {
	definition, err := g.define(to, f)
	if err != nil {
		return err
	}
	port, err := to.rig.Port()
	if err != nil {
		return err
	}
	_, err = g.host.virsh(ctx, "migrate", "--live", "--xml", definition,
		"--listen-address", "127.0.0.1", "--migrateuri", "tcp://"+Address(port), g.Name, to.uri())
	if err == nil {
		g.host, g.Forwards = to, f
	}
	return err
}

// Stop pulls the guest's plug.
func (g *Guest) Stop(ctx context.Context) error {
	_, err := g.host.virsh(ctx, "destroy", g.Name)
	return err
}

// SetQuota caps each vCPU at a share of a core, or lifts the cap if that is zero. The host must have cgroups.
func (g *Guest) SetQuota(ctx context.Context, cores float64) error {
	const period = 100_000 // microseconds
	_, err := g.host.virsh(ctx, "schedinfo", g.Name, "--live", "--set", fmt.Sprint("vcpu_quota=", cmp.Or(int(cores*period), -1)))
	return err
}

// Resize boots the guest afresh with other vCPUs, on any of the host's cores, and waits until a URL answers.
func (g *Guest) Resize(ctx context.Context, vCPUs int, ready string) error {
	if err := g.Stop(ctx); err != nil {
		return err
	}
	g.VCPUs, g.Cores = vCPUs, ""
	if err := g.create(ctx); err != nil {
		return err
	}
	return g.await(ctx, answers(ready))
}

// Pin moves the guest to some of the host's cores, or frees it if that is empty.
func (g *Guest) Pin(ctx context.Context, cores string) error {
	_, errVCPU := g.host.virsh(ctx, "vcpupin", g.Name, "--live", "--vcpu", "0", "--cpulist", cmp.Or(cores, "r"))
	_, errRest := g.host.virsh(ctx, "emulatorpin", g.Name, "--live", "--cpulist", cmp.Or(cores, "r"))
	return errors.Join(errVCPU, errRest)
}

// SetPaused suspends or resumes the guest.
func (g *Guest) SetPaused(ctx context.Context, paused bool) error {
	command := "resume"
	if paused {
		command = "suspend"
	}
	_, err := g.host.virsh(ctx, command, g.Name)
	return err
}
