package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"qosd/collector/libvirt"
	"qosd/test/rig"
)

const guests, readings = 6, 200

// benchLibvirt reads one real libvirtd's guests, first without disks and then with one each.
func benchLibvirt(ctx context.Context, _ options) (err error) {
	r, err := rig.New(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	host, err := r.StartHost(ctx, "bench")
	if err != nil {
		return err
	}
	for i := range guests {
		if _, err := host.StartWorker(ctx, rig.Domain{Name: fmt.Sprint("guest", i)}); err != nil {
			return err
		}
	}
	fmt.Printf("\nReading %d guests without disks, CPU for each VM and reading:\n", guests)
	if err := compareReaders(ctx, host.Socket()); err != nil {
		return err
	}
	for i := range guests {
		name := fmt.Sprint("guest", i)
		disk := filepath.Join(r.Dir, name+".raw")
		if err := os.WriteFile(disk, make([]byte, 1<<20), 0o600); err != nil {
			return err
		}
		if _, _, err := runToEnd(ctx, "virsh", "-c", writableURI(host.Socket()), "attach-disk", name, disk, "vda"); err != nil {
			return err
		}
	}
	fmt.Println("With a disk each:")
	return compareReaders(ctx, host.Socket())
}

const socketURI = "qemu+unix:///system?socket="

func writableURI(readOnlySocket string) string {
	return socketURI + strings.TrimSuffix(readOnlySocket, "-ro")
}

// compareReaders runs qosd's source, in this process, and Debian's exporter.
func compareReaders(ctx context.Context, socket string) error {
	libvirtd, err := listenerOf(socket)
	if err != nil {
		return err
	}
	source := libvirt.New(socketURI+socket, 30*time.Second, 5*time.Second)
	defer source.Close()
	// The exporter does not ask for a read-only connection.
	exporter, err := startServer(ctx, "prometheus-libvirt-exporter", "--libvirt.uri="+writableURI(socket))
	if err != nil {
		return err
	}
	defer exporter.stop()
	if err := exporter.awaitMetric(ctx, "libvirt_domain_info_cpu_time"); err != nil {
		return err
	}
	for _, reader := range []struct {
		name string
		pid  int
		read func() error
	}{
		{"qosd", os.Getpid(), func() error { _, err := source.Read(ctx); return err }},
		{"prometheus-libvirt-exporter", exporter.cmd.Process.Pid, func() error { _, err := rig.Get(ctx, exporter.url+"/metrics"); return err }},
	} {
		own, daemon := cpuOf(reader.pid), cpuOf(libvirtd)
		for range readings {
			if err := errors.Join(reader.read(), rig.Sleep(ctx, 20*time.Millisecond)); err != nil {
				return err
			}
		}
		fmt.Printf("%s: %.2f ms, and %.2f ms in libvirtd\n", reader.name,
			milliseconds(cpuOf(reader.pid)-own)/(guests*readings), milliseconds(cpuOf(libvirtd)-daemon)/(guests*readings))
	}
	return nil
}

// listenerOf returns the process that listens on a unix socket.
func listenerOf(socket string) (pid int, err error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: socket}); err != nil {
		return 0, err
	}
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}
