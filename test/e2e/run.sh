#!/bin/sh
# Runs the end-to-end tests. Arguments go to "go test", for example: -run /Migration
set -eu
cd "$(dirname "$0")/../.."
test/rig/install.sh
exec go test -tags e2e -count=1 -timeout 40m -v ./test/e2e "$@"
