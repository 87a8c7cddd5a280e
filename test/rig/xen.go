package rig

import (
	"context"
	"fmt"
	"path/filepath"
)

// StartXen boots Xen under QEMU, with a qosd binary in Dom0, and waits until
// that is ready. Beside Dom0 runs the guest "busy", which has 256 MiB, reads its
// disk, and uses all of its cap of 0.3 cores.
func (r *Rig) StartXen(ctx context.Context, binary string) (Agent, error) {
	kernel, err := r.downloaded(ctx, "kernel")
	if err != nil {
		return Agent{}, err
	}
	xen, err := r.downloaded(ctx, "xen")
	if err != nil {
		return Agent{}, err
	}
	port, err := r.Port()
	if err != nil {
		return Agent{}, err
	}
	a, dir := Agent{Name: "xen", Binary: binary, Address: Address(port)}, filepath.Join(r.Dir, "xen")
	add := func(root string) error { return runScript(ctx, "xen-dom0.sh", root, kernel, xen, binary) }
	if err := r.build(ctx, image{kind: "xen", add: add}, dir); err != nil {
		return a, err
	}
	// libvirt cannot describe a multiboot kernel's modules, so QEMU is started directly.
	p, err := r.start("console-xen", "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere", "-m", "2048", "-smp", "2",
		"-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-kernel", filepath.Join(xen, "hypervisor"),
		"-append", "console=com1 com1=115200 loglvl=warning dom0_mem=1024M,max:1024M dom0_max_vcpus=1 spec-ctrl=no xpti=no",
		"-initrd", fmt.Sprintf("%[1]s/vmlinuz console=hvc0 quiet panic=-1 mitigations=off,%[1]s/initrd", dir),
		"-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap",
		"-netdev", "user,id=n0,ipv6=off,restrict=on,hostfwd=tcp:"+a.Address+"-:8080", "-device", "virtio-net-pci,netdev=n0,romfile=")
	if err != nil {
		return a, err
	}
	return a, p.await(ctx, answers(a.URL()+"/-/ready"))
}
