# shellcheck shell=sh
# What the checks of the packages share.
set -eu
trap '[ $? = 0 ] || journalctl --no-pager --lines 15 --unit qosd' EXIT

step() { echo "== $(cut -d. -f1 /proc/uptime) s: $*"; }

fail() {
	echo "FAILED: $*"
	exit 1
}

# expect PROPERTY VALUE
expect() {
	got=$(systemctl show --value --property "$1" qosd)
	[ "$got" = "$2" ] || fail "$1 is $got, want $2"
}

# await PATTERN waits for a line of the metrics.
await() {
	for _ in $(seq 120); do
		if busybox wget -qO- http://127.0.0.1:19477/metrics | grep -E "$1" >/dev/null; then return; fi
		sleep 1
	done
	fail "no metric matches $1"
}
