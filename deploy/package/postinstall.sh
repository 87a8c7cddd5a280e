#!/bin/sh
# dpkg passes "configure" and the version before, if any; rpm passes 1 at first and 2 on an upgrade.
set -e
getent passwd qosd >/dev/null ||
	useradd --system --user-group --home-dir /var/lib/qosd --no-create-home --shell /usr/sbin/nologin qosd
command -v systemctl >/dev/null || exit 0

case "$1:${2:-}" in
configure: | 1:) systemctl enable qosd.service ;;
esac

[ -d /run/systemd/system ] || exit 0
systemctl daemon-reload
if systemctl --quiet is-enabled qosd.service || systemctl --quiet is-active qosd.service; then
	# Debian's wrapper obeys policy-rc.d.
	"$(command -v deb-systemd-invoke || echo systemctl)" restart qosd.service ||
		echo 'qosd did not start: see "journalctl -u qosd"' >&2
fi
