#!/bin/sh
# Records an experiment with bin/qosd. Arguments go to the program: see -help.
set -eu
cd "$(dirname "$0")/../.."
test/rig/install.sh caddy etcd-server
go build -o .cache/testbed ./test/testbed
exec .cache/testbed "$@"
