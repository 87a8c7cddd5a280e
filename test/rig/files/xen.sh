#!/bin/sh
# Unpacks Debian's Xen, its tools and libvirt's driver for it into directory $1. Nothing is installed.
set -eu
work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get download -qq xen-hypervisor-4.17-amd64 xen-utils-4.17 xen-utils-common xenstore-utils libvirt-daemon-driver-xen \
	libxencall1 libxendevicemodel1 libxenevtchn1 libxenforeignmemory1 libxengnttab1 libxenhypfs1 libxenmisc4.17 \
	libxenstore4 libxentoolcore1 libxentoollog1
mkdir xen
for package in ./*.deb; do dpkg-deb --extract "$package" xen/tools; done
gzip -dc xen/tools/boot/xen-*-amd64.gz >xen/hypervisor
rm -r xen/tools/boot
mv -T xen "$1"
