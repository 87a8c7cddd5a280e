#!/bin/sh
# Makes $2/vmlinuz and $2/initrd from the kernel in $1 and the tree $2/root.
set -eu
cp "$1/vmlinuz" "$2"
cd "$2/root"
# Embedding drops the permission to execute.
grep -rlI '^#!' . | xargs chmod +x
cp -r "$1/modules" .
install -D /bin/busybox bin/busybox
find . | cpio --quiet --create --format=newc >../initrd
