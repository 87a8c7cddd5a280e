#!/bin/sh
# Runs libvirtd with its configuration and sockets in directory $1, under the
# host name $2, with the cgroup controllers $3. The caller has given it mount, PID and UTS namespaces of its
# own, so the machine's libvirt is untouched and no guest outlives this script.
set -eu
cd "$1"
hostname "$2"

# The daemon insists on this account even though its guests run as root.
for file in passwd group; do cp /etc/$file $file; done
getent passwd libvirt-qemu >/dev/null || echo 'libvirt-qemu:x:64055:64055::/:/bin/false' >>passwd
getent group libvirt-qemu >/dev/null || echo 'libvirt-qemu:x:64055:' >>group
for file in passwd group; do mount --bind $file /etc/$file; done

mkdir etc drivers
cat >etc/libvirtd.conf <<END
unix_sock_dir = "$1"
unix_sock_rw_perms = "0700"
auth_unix_ro = "none"
auth_unix_rw = "none"
host_uuid = "$(cat /proc/sys/kernel/random/uuid)"
END
cat >etc/qemu.conf <<END
user = "root"
group = "root"
security_driver = "none"
stdio_handler = "file"
cgroup_controllers = [$3]
namespaces = []
dynamic_ownership = 0
END
mkdir -p /etc/libvirt
mount --bind etc /etc/libvirt
for dir in /run /var/lib /var/cache /var/log; do mount -t tmpfs private $dir; done

# With the QEMU driver alone, it makes no network and changes no firewall.
ln -s /usr/lib/*/libvirt/connection-driver/libvirt_driver_qemu.so drivers/

# This shell stays as process 1, to reap the guests.
LIBVIRT_DRIVER_DIR=$1/drivers /usr/sbin/libvirtd &
wait
