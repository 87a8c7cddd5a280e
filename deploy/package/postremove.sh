#!/bin/sh
# Even a purge leaves the history in /var/lib/qosd, and the account that owns it.
set -e
if [ "$1" = purge ]; then
	rm -f /etc/systemd/system/multi-user.target.wants/qosd.service
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
