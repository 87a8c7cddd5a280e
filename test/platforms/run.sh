#!/bin/sh
# Runs the tests on other platforms. Arguments go to "go test", for example: -run Xen
set -eu
cd "$(dirname "$0")/../.."
test/rig/install.sh rpm qemu-user-static dbus systemd-container
exec go test -tags e2e -count=1 -timeout 30m -v ./test/platforms "$@"
