#!/bin/sh
# Installs those of the rig's Debian packages, and of any named as arguments,
# that are missing, and a JDK from conda-forge. No service is started, now or at the next boot.
set -eu
set -- "$@" libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients qemu-system-x86 \
	tomcat10-common libjolokia-core-java tomcat-jakartaee-migration openjdk-17-jdk-headless \
	prometheus prometheus-libvirt-exporter prometheus-node-exporter victoria-metrics \
	caddy etcd-server haproxy systemd busybox-static cpio kmod xz-utils git

missing=
for package; do
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done

# Virtual threads need a newer Java than Debian's.
jdk=$(dirname "$0")/../../.cache/jdk-25
[ -x "$jdk/bin/java" ] ||
	micromamba create --quiet --yes --prefix "$(realpath -m "$jdk")" --override-channels --channel conda-forge openjdk=25

# The guests' kernel is downloaded too, which needs current lists.
if [ -n "$missing" ] || [ ! -d "$(dirname "$0")/../../.cache/downloads" ]; then
	apt-get update -qq
fi
[ -n "$missing" ] || exit 0

policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null

# These would start after a reboot, and some would listen on every address.
for package in $missing; do
	case $package in
	prometheus* | victoria-metrics | caddy | etcd-server | haproxy) systemctl --quiet disable "${package%-server}.service" ;;
	esac
done
