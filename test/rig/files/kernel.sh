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
	tar x --wildcards './boot/vmlinuz-*' '*virtio*' '*failover*' '*/9p/*' '*/fscache/*' '*/netfs/*' '*/overlayfs/*' \
		'*/xen*.ko' '*/loop.ko' '*/modules.*'
/sbin/depmod -b . "$version"

# collect DIRECTORY MODULE... copies modules and those that they need, and lists the order to load them in.
collect() {
	dir=kernel/$1
	shift
	mkdir -p "$dir"
	/sbin/modprobe -d . -S "$version" --show-depends -a "$@" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			cp "$module" "$dir"
			basename "$module" >>"$dir/order"
		done
}

collect modules virtio_pci virtio_net virtio_blk virtio_balloon 9pnet_virtio 9p overlay
collect xen-modules xenfs xen-evtchn xen-gntdev xen-gntalloc xen-blkback loop
collect xen-guest-modules xen-blkfront
mv boot/vmlinuz-* kernel/vmlinuz
mv -T kernel "$1"
