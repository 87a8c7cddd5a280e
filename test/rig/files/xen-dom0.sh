#!/bin/sh
# Completes Dom0's tree $1 with the kernel in $2, Xen's tools in $3 and the binary $4.
set -eu
cd "$1"
cp -a "$3/tools" xen
cp -r "$2/xen-modules" .
cp "$2/vmlinuz" guest
install "$4" guest/qosd

# The guest only reads its disk, as fast as its cap lets it.
mkdir -p domu/bin domu/dev
cp /bin/busybox domu/bin
cp "$2/xen-guest-modules/xen-blkfront.ko" domu
cat >domu/init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
insmod /xen-blkfront.ko
while :; do :; done &
while sleep 1; do dd if=/dev/xvda of=/dev/null bs=64k count=1 iflag=direct; done
END
chmod +x domu/init
(cd domu && find . | cpio --quiet --create --format=newc) >guest/initrd
rm -r domu
