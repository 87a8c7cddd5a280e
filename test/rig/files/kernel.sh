#!/bin/sh
# Puts Debian's kernel, and the modules that the guests load, in directory $1.
set -eu
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

package=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
version=${package#linux-image-}
apt-get download -qq "$package"
dpkg-deb --fsys-tarfile ./*.deb |
	tar x --wildcards './boot/vmlinuz-*' '*virtio*' '*failover*' '*/9p/*' '*/fscache/*' '*/netfs/*' '*/overlayfs/*' '*/modules.*'
/sbin/depmod -b . "$version"

mkdir -p kernel/modules
mv boot/vmlinuz-* kernel/vmlinuz
/sbin/modprobe -d . -S "$version" --show-depends -a virtio_pci virtio_net virtio_balloon 9pnet_virtio 9p overlay |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
	while read -r module; do
		cp "$module" kernel/modules/
		basename "$module" >>kernel/modules/order
	done
mv -T kernel "$1"
