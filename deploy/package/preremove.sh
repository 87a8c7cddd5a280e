#!/bin/sh
# On removal, dpkg passes "remove" and rpm passes 0. During an upgrade, qosd runs on.
set -e
[ "$1" = remove ] || [ "$1" = 0 ] || exit 0
if [ -d /run/systemd/system ]; then
	systemctl stop qosd.service
fi
# After dpkg's removal, a later installation finds it enabled or not, as it was.
if [ "$1" = 0 ]; then
	rm -f /etc/systemd/system/multi-user.target.wants/qosd.service
fi
