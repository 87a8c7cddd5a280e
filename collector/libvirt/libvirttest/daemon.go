// Package libvirttest is a fake libvirt daemon for tests and benchmarks. It
// serves the caller's counters over libvirt's protocol on a unix socket.
package libvirttest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// State is what the daemon holds at one moment.
type State struct {
	Domains []Domain
	Busy    time.Duration // the CPU time of the host, which has 8 CPUs and uses 16 of 64 GiB
	Xen     bool          // there are no bulk statistics, nor any for the host's CPU; qemu:///system opens too, and has no VMs
	NoBulk  bool          // QEMU, but too old for bulk statistics
	Hung    bool          // no call returns while this is set
}

// Domain is one VM.
type Domain struct {
	Name string
	UUID [16]byte // if zero, made from the name
	ID   int32    // change it to show a restart

	State, Reason int32 // libvirt's numbers; the zero State is running
	Frozen        bool  // calls for its statistics do not return while this is set
	Held          bool  // another job holds it, so its memory and disks are left out
	Vanishing     bool  // it is listed, but every call for it finds it gone

	VCPUs                             int    // 1 if zero
	CapPercent                        uint32 // Xen's
	CPU, Steal, DiskTime              time.Duration
	ProcessCPU                        time.Duration // what the call for one domain gives; CPU if zero
	Memory, Used                      int64         // bytes: granted, 1 GiB if zero; in use, unreported if zero
	Reported                          time.Time     // when the guest reported Used; now if zero
	DiskRead, DiskWrite, NetRx, NetTx int64         // bytes
	SwapIn, SwapOut                   int64         // bytes
	DiskRequests, MajorFaults         int64
	Devices                           string // more children of <devices>; only the disk vda has figures
	XML                               string // more children of <domain>, such as <metadata>
}

// States of a Domain.
const (
	Paused  = 3
	ShutOff = 5
)

// Daemon is a running fake.
type Daemon struct {
	state    func() State
	dir      string
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
	blocked  atomic.Int64
}

// Start serves what state returns, which it calls at least once for each call,
// from several goroutines.
func Start(state func() State) (*Daemon, error) {
	dir, err := os.MkdirTemp("", "virt") // short, as a socket's path must be
	if err != nil {
		return nil, err
	}
	d := &Daemon{state: state, dir: dir}
	return d, d.Resume()
}

// URI is the value for libvirt.uri.
func (d *Daemon) URI() string { return "qemu+unix:///system?socket=" + d.socket() }

// XenURI is that value while the state is Xen's.
func (d *Daemon) XenURI() string { return "xen+unix:///system?socket=" + d.socket() }

func (d *Daemon) socket() string { return filepath.Join(d.dir, "libvirt-sock-ro") }

// Blocked returns how many calls are waiting on a frozen domain or a hung daemon.
func (d *Daemon) Blocked() int { return int(d.blocked.Load()) }

// Stop drops every connection and the socket, as an exit does.
func (d *Daemon) Stop() {
	d.stop()
	d.listener.Close()
	d.running.Wait()
}

// Resume listens again after Stop.
func (d *Daemon) Resume() error {
	listener, err := net.Listen("unix", d.socket())
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	d.listener, d.stop = listener, stop
	d.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			d.running.Go(func() { d.serve(ctx, conn) })
		}
	})
	return nil
}

// Close stops the daemon for good.
func (d *Daemon) Close() {
	d.Stop()
	os.RemoveAll(d.dir)
}

// header follows a packet's length.
type header struct {
	Program, Version, Procedure, Type, Serial, Status uint32
}

const headerSize = 28 // with the length

func (d *Daemon) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var uri []byte
	for {
		var packet struct {
			Length uint32
			Header header
		}
		if binary.Read(conn, binary.BigEndian, &packet) != nil || packet.Length < headerSize {
			return
		}
		arguments := make([]byte, packet.Length-headerSize)
		if _, err := io.ReadFull(conn, arguments); err != nil {
			return
		}
		if packet.Header.Procedure == connectOpen {
			uri = arguments
		}
		c := call{packet.Header.Procedure, arguments, bytes.Contains(uri, []byte("xen:"))}
		// As in libvirtd, a blocked call outlives its connection.
		d.running.Go(func() {
			r := d.answer(ctx, c)
			packet.Length, packet.Header.Type, packet.Header.Status = uint32(headerSize+len(r.body)), 1, r.status
			out, _ := binary.Append(nil, binary.BigEndian, packet) // fixed in size
			if ctx.Err() == nil {
				_, _ = conn.Write(append(out, r.body...)) // the client may have gone
			}
		})
	}
}

func (d *Daemon) answer(ctx context.Context, c call) reply {
	r := d.state().answer(c)
	if r.blocked {
		d.blocked.Add(1)
		defer d.blocked.Add(-1)
	}
	for r.blocked && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
		r = d.state().answer(c)
	}
	return r
}
