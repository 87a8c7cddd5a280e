#!/bin/sh
# Runs in a guest under systemd, as a hypervisor host would: libvirt has systemd make the
# cgroup of a VM with a quota, and the packaged service reads that from inside its sandbox.
. ./helpers.sh

step start libvirtd
for account in messagebus libvirt-qemu; do useradd --system --user-group $account; done
ln -sfn /run /var/run
systemctl start dbus.socket dbus.service systemd-machined
mkdir -p /etc/libvirt /run/inner/drivers
printf 'unix_sock_dir = "/run/inner"\nauth_unix_ro = "none"\nauth_unix_rw = "none"\n' >/etc/libvirt/libvirtd.conf
printf 'user = "root"\ngroup = "root"\nsecurity_driver = "none"\nstdio_handler = "file"\nnamespaces = []\n' >/etc/libvirt/qemu.conf
ln -s /usr/lib/*/libvirt/connection-driver/libvirt_driver_qemu.so /run/inner/drivers
LIBVIRT_DRIVER_DIR=/run/inner/drivers libvirtd --daemon

step start a VM whose firmware is an endless loop
{
	head -c 65520 /dev/zero
	printf '\353\376'
	head -c 14 /dev/zero
} >/run/inner/loop.rom
cat >domain.xml <<END
<domain type="qemu">
  <name>inner-vm</name>
  <memory unit="MiB">16</memory>
  <cputune><quota>5000</quota></cputune>
  <os><type arch="x86_64" machine="pc">hvm</type><loader>/run/inner/loop.rom</loader></os>
  <devices><emulator>/usr/bin/qemu-system-x86_64</emulator><controller type="usb" model="none"/></devices>
</domain>
END
virsh --connect 'qemu+unix:///system?socket=/run/inner/libvirt-sock' create domain.xml
find /sys/fs/cgroup -name vcpu0 >found
grep -q '/machine.slice/machine-qemu.*scope/libvirt/' found || fail "systemd did not make the cgroup: $(cat found)"

step read it
dpkg --install qosd.deb
printf 'interval: 5s\nlibvirt: {uri: "qemu+unix:///system?socket=/run/inner/libvirt-sock-ro"}\n' >/etc/qosd/qosd.yml
systemctl restart qosd
await '^qosd_domain_throttled_cores\{domain="inner-vm".*\} (0\.[5-9]|1)'
await '^qosd_domain_steal_cores\{domain="inner-vm".*\} (0$|0\.[0-3]|.*e-)'
await '^qosd_domain_memory_pressure_ratio\{domain="inner-vm"'
await '^qosd_host_cpu_pressure_ratio'
step finished
